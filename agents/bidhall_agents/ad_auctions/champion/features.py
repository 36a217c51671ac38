"""The champion's input features, computed from one seat's own bids and reports.

The first axis of every array is the game. The agent plays one game, and training plays a batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import QUERIES, Setup
from bidhall.ad_auctions.validation import MAX_LIMIT
from bidhall_agents.ad_auctions.champion.feature_history import CYCLE_DAYS, FeatureHistory, pack_features
from bidhall_agents.ad_auctions.champion.reserve_bounds import ReserveBounds
from bidhall_agents.ad_auctions.champion.rivals import RivalTracker, compute_reciprocal_positions
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.value import LEVELS, ClickValues, Floats

_REPORT_FEATURE_COUNT = 26
_CALENDAR_FEATURE_COUNT = CYCLE_DAYS + 5
_SEAT_FEATURE_COUNT = 11
_STATIC_QUERY_FEATURE_COUNT = 9
SALES_FEATURE_COUNT = 5
DAY_FEATURE_COUNT = _SEAT_FEATURE_COUNT + _CALENDAR_FEATURE_COUNT
QUERY_FEATURE_COUNT = (
    FeatureHistory.SUMMARY_COUNT * _REPORT_FEATURE_COUNT
    + ReserveBounds.FEATURE_COUNT
    + 3
    + _STATIC_QUERY_FEATURE_COUNT
    + DAY_FEATURE_COUNT
)
_TOP_RIVAL_COUNT = 3
"""The number of top-ranked rivals on a query whose positions are separate features."""


class NetworkInputs(NamedTuple):
    """The network's inputs for one day."""

    queries: Any
    """By query and feature."""
    rivals: Any
    """By seat and feature."""
    presence: Any
    """By query and history summary, and then by seat: the rival's reciprocal position."""
    day: Any
    """By feature: the calendar, and the seat's setup."""
    sales: Any
    """By feature: the seat's recent sales."""


class Offers(NamedTuple):
    """Bids and spend limits, by game and query."""

    bids: Floats
    limits: Floats


def get_batch_shape(setup: Setup) -> tuple[int, int, int, int]:
    """Return the values of `setup` that must be equal for all games in a batch."""
    return setup.seats, setup.days, setup.rules.report_delay, setup.rules.capacity_window


class FeatureExtractor:
    """Accumulates one seat's observations in each game of a batch."""

    def __init__(self, setups: Sequence[Setup]) -> None:
        values = [ClickValues(setup) for setup in setups]
        self.ads = [value.ads for value in values]
        self.reserves = ReserveBounds(setups)
        _, self._days, self._delay, self._window = get_batch_shape(setups[0])
        self._daily_capacity = np.array([setup.capacity / self._window for setup in setups])
        self._daily_revenue = self._daily_capacity * [
            max(setup.rules.specialty_revenue, 0.01) for setup in setups
        ]
        self._sales: dict[int, Floats] = {}
        self._search_scale = np.array([[setup.rules.users / 20] for setup in setups])
        self._conversion = np.array([value.base_conversion for value in values])
        self._click_rate = np.array([value.click_rate for value in values])
        self._is_rival = np.array([[np.arange(setup.seats) != setup.seat] for setup in setups])
        self._rivals = RivalTracker(setups, values)
        self._reports = FeatureHistory((len(setups), len(QUERIES), _REPORT_FEATURE_COUNT))
        self._top_slot_clicks = np.zeros((2, len(setups), len(QUERIES)))
        self._seat_features = np.array([_compute_seat_features(setup) for setup in setups])
        self._query_features = np.array(list(map(_compute_query_features, setups, values)))
        self._previous_offers = np.zeros((len(setups), len(QUERIES), 2))

    def build_offers(self, log_bid: Floats, log_budget: Floats) -> Offers:
        """Convert a `Decision`'s `log_bid` and `log_budget` to money, and keep them for tomorrow's inputs."""
        bids = self.reserves.bids * np.exp(log_bid)
        budgets = self._daily_revenue[:, None] * np.exp(log_budget)
        clicks = np.log1p(100 * budgets / bids / self._search_scale) / 2
        self._previous_offers = np.stack([self.reserves.scale_bids(bids), clicks], axis=-1)
        # A seat drops out once its bid reaches its remaining budget, so the limit includes one more bid.
        return Offers(bids, (budgets + 1.01 * bids).clip(max=MAX_LIMIT))

    def observe(self, report_arrays: ReportArrays) -> None:
        """Update the features with one day's `report_arrays`."""
        shown = report_arrays.shown & self._is_rival
        rival_positions = np.where(self._is_rival, report_arrays.positions, np.nan)
        self.reserves.observe(report_arrays, shown.sum(axis=-1))
        self._rivals.observe(report_arrays, rival_positions, shown)
        self._sales[report_arrays.day] = report_arrays.conversions.sum(axis=-1) / self._daily_capacity - 1
        is_unpromoted_top = (report_arrays.position == 1) & (report_arrays.promoted_impressions == 0)
        self._top_slot_clicks += is_unpromoted_top * np.array(
            [report_arrays.clicks, report_arrays.impressions * self._click_rate]
        )
        self._reports.add_day(
            report_arrays.day,
            pack_features(
                *self._compute_own_features(report_arrays),
                *self._compute_rival_features(report_arrays, rival_positions, shown),
            ),
        )

    def build_inputs(self, day: int) -> NetworkInputs:
        """Return the network's inputs for `day`."""
        days_left = self._days - 1 - day
        time_features = (
            days_left == 0,
            days_left == 1,
            days_left < CYCLE_DAYS,
            10 / (10 + days_left),
            5 / (5 + day),
        )
        calendar = np.broadcast_to(
            [*(np.arange(CYCLE_DAYS) == days_left % CYCLE_DAYS), *time_features],
            (len(self.ads), _CALENDAR_FEATURE_COUNT),
        )
        day_features = np.concatenate([self._seat_features, calendar], axis=-1, dtype=np.float32)
        clicks, expected = self._top_slot_clicks
        parts: tuple[Any, ...] = (
            *self._reports.get_summaries(day, self._delay),
            self.reserves.compute_features(),
            (5 * (clicks - expected) / (expected + 50))[..., None],
            self._previous_offers,
            self._query_features,
            day_features[:, None].repeat(len(QUERIES), axis=1),
        )
        queries = np.concatenate(parts, axis=-1, dtype=np.float32)
        activity, presence = self._rivals.build_inputs(day, self._delay)
        rivals = np.concatenate([activity, day_features[:, None].repeat(activity.shape[1], axis=1)], axis=-1)
        return NetworkInputs(queries, rivals, presence, day_features, self._compute_sales_features(day))

    def _compute_sales_features(self, day: int) -> Floats:
        """Return the recent reported sales above an even pace, and their sum in the window of `day`."""
        report_day, zeros = day - self._delay, 0 * self._daily_capacity
        latest = [self._sales.get(report_day - age, zeros) for age in range(SALES_FEATURE_COUNT - 1)]
        window_sales = (
            self._sales.get(earlier_day, zeros)
            for earlier_day in range(day - self._window + 1, report_day + 1)
        )
        return np.asarray(5 * np.tanh(pack_features(*latest, sum(window_sales, zeros)) / 5))

    def _compute_own_features(self, report_arrays: ReportArrays) -> list[Any]:
        """Return the features of the seat's own offers and results."""
        impressions, clicks, limited = report_arrays.impressions, report_arrays.clicks, report_arrays.limited
        shown, clicked = impressions > 0, clicks > 0
        bid = self.reserves.scale_bids(report_arrays.bid)
        price = np.where(clicked, self.reserves.scale_bids(report_arrays.price), 0)
        expected = clicks * self._conversion
        return [
            np.ones_like(bid),
            bid,
            price,
            clicked * (bid - price),
            clicked & (np.abs(price) < 0.01),
            shown,
            np.nan_to_num(report_arrays.position) / 2,
            2 * compute_reciprocal_positions(report_arrays.position),
            report_arrays.promoted_impressions / (impressions + 1e-9),
            np.log1p(100 * clicks / self._search_scale) / 2,
            3 * clicks / (impressions + 10),
            limited,
            limited * np.log1p(10 * impressions / self._search_scale) / 2,
            (shown & ~limited) * self._scale_search_count(impressions),
            5 * (report_arrays.conversions - expected) / (expected + 10),
        ]

    def _compute_rival_features(
        self, report_arrays: ReportArrays, rival_positions: Floats, shown: NDArray[np.bool_]
    ) -> list[Any]:
        """Return the features of the rivals' positions."""
        padded = np.concatenate(
            [rival_positions, np.full((*rival_positions.shape[:2], _TOP_RIVAL_COUNT), np.nan)], axis=-1
        )
        top_positions = np.sort(padded, axis=-1)[..., :_TOP_RIVAL_COUNT].transpose(2, 0, 1)
        # The next rival moves up when this seat reaches a limit, so its mean position gives the cutoff.
        position_gaps = rival_positions - np.floor(report_arrays.position + 0.01)[..., None]
        active_share = np.fmax.reduce(
            np.where((position_gaps > 0.15) & (position_gaps <= 1), position_gaps, np.nan), axis=-1, initial=0
        )
        active_share = np.where(report_arrays.limited, active_share, 0) * (report_arrays.clicks > 3)
        return [
            *(2 * compute_reciprocal_positions(top_positions)),
            # a fractional position means that a seat dropped out
            *(top_positions > np.floor(top_positions)),
            shown.sum(axis=-1) / 3,
            (rival_positions > 0).sum(axis=-1) / 2,
            (rival_positions < report_arrays.position[..., None]).sum(axis=-1) / 2,
            active_share,
            (active_share > 0) * self._scale_search_count(report_arrays.impressions / (active_share + 1e-9)),
        ]

    def _scale_search_count(self, searches: Floats) -> Floats:
        return np.asarray(np.log((searches / self._search_scale).clip(0.05, 50)))


def _compute_seat_features(setup: Setup) -> list[float]:
    rules = setup.rules
    relative_capacity = setup.capacity / rules.capacity_window / rules.users / 0.009
    return [
        2 * setup.squashing - 1.5,
        setup.promoted_slots,
        rules.gatherers_buy,
        rules.position_sample == 0,
        np.clip(setup.seats / 4 - 2, -2, 1),
        3 * np.log(np.clip(relative_capacity, 0.3, 3)),
        2 * np.clip(setup.capacity * (1 - rules.discount_rate), 0.6, 4) - 3.6,
        min(rules.capacity_window, 8) / 2 - 2.5,
        min(rules.report_delay, 3) - 2,
        min(rules.slots, 6) / 3 - 5 / 3,
        np.clip(rules.specialty_revenue / max(rules.revenue, 1e-9), 1, 2) - 1.4,
    ]


def _compute_query_features(setup: Setup, values: ClickValues) -> Floats:
    manufacturers, components = np.array([query.split(":") for query in QUERIES]).T
    return pack_features(
        *np.eye(3)[:, LEVELS],
        manufacturers == setup.manufacturer,
        manufacturers == "*",
        components == setup.component,
        components == "*",
        (manufacturers == setup.manufacturer) & (components == setup.component),
        np.clip(4 * values.revenue / max(values.revenue.max(), 1e-9) - 3.4, -1, 1),
    )
