"""The query analyser, which forecasts the result of each bid for each share of the day."""

from dataclasses import dataclass

import numpy as np

from bidhall.ad_auctions import ADS, PRODUCTS, QUERIES
from bidhall.ad_auctions.formulas import click_probability
from bidhall_agents.ad_auctions.estimators.beliefs import Beliefs
from bidhall_agents.ad_auctions.estimators.calibration import forecast_errors
from bidhall_agents.ad_auctions.estimators.parameters import get_no_sale_probabilities
from bidhall_agents.ad_auctions.estimators.population import (
    TARGETING_EXPONENTS,
    count_searches,
    count_shopper_searches,
)
from bidhall_agents.ad_auctions.estimators.report_arrays import Flags
from bidhall_agents.ad_auctions.planners import Menu
from bidhall_agents.ad_auctions.value import Floats

BID_COUNT, PERIOD_COUNT, SCENARIO_COUNT = 14, 5, 16
"""The numbers of candidate bids per query, equal periods per day, and samples of rivals' bids and limits."""
_ROWS = np.arange(len(QUERIES))
_SEARCH_FACTORS = np.resize([0.7, 1.1, 1.3, 0.9], SCENARIO_COUNT)
"""Each scenario's searches, as a multiple of the estimate."""
_PERIOD_MIDPOINTS = (np.arange(PERIOD_COUNT) + 0.5) / PERIOD_COUNT


@dataclass(frozen=True)
class QueryOptions:
    """A `Menu`, with the offer that implements each option. Arrays are by query and option."""

    menu: Menu
    bids: Floats
    shares: Floats
    """The share of the day for which the option is active."""
    budgets: Floats
    """The option's maximum cost. Its spend limit is this plus one bid."""
    clicks: Floats
    ads: list[str]


class QueryAnalyser:
    """Simulates each bid against scenarios: samples of the rivals' bids and limits from `beliefs`.

    An all-day option may spend `slack` times its mean cost without a limit. With `noise`, the forecasts are
    multiplied by `forecast_errors`.
    """

    def __init__(
        self, beliefs: Beliefs, *, targeted: bool = True, slack: float = 1.3, noise: float = 0.0
    ) -> None:
        self._beliefs, self._slack, self._noise = beliefs, slack, noise
        self._setup = setup = beliefs.setup
        self._rng = np.random.default_rng(setup.seed)
        self._targeting = setup.rules.targeting_bonus ** TARGETING_EXPONENTS[: len(ADS) if targeted else 1]
        self._rates = np.array([[setup.conversion_rate(q, p) for p in PRODUCTS] for q in QUERIES])
        self._revenues = np.array([setup.revenue_per_sale(product) for product in PRODUCTS])

    def compute_options(self, day: int, bids: Floats | None = None) -> QueryOptions:
        """Return the options on `day` for `bids`, by query and bid. By default, candidates are generated."""
        effects, continuations = self._beliefs.parameters.parameters()
        ads, top_clicks, conversion, click_value = self._choose_ads(day, effects)
        rival_bids, is_active = self._sample_scenarios(day)
        reserves = self._beliefs.observer.reserves.estimate_bids()
        bids = _choose_candidate_bids(rival_bids, reserves[0], click_value) if bids is None else bids
        click_errors, price_errors, conversion_errors = forecast_errors(self._rng, self._noise)
        outcomes = self._simulate_auctions(bids, rival_bids, is_active, reserves, effects, continuations)
        outcomes *= (top_clicks[:, None] * click_errors * _SEARCH_FACTORS / PERIOD_COUNT)[:, None, :, None]
        outcomes[1] *= price_errors[..., None, None]

        # A limit caps the scenarios that would cost more, and does not affect those that cost less.
        clicks, cost = outcomes.mean(axis=3).cumsum(axis=3)
        budgets = cost * np.append(np.ones(PERIOD_COUNT - 1), self._slack)
        expected = np.minimum((outcomes[1] @ np.ones(PERIOD_COUNT))[..., None], budgets[:, :, None]).mean(
            axis=2
        )
        clicks = _flatten_options(clicks * expected / (cost + 1e-9))
        menu = Menu(
            clicks * conversion[:, None] * conversion_errors,
            clicks * click_value[:, None] * conversion_errors,
            _flatten_options(expected),
        )
        amounts, shares = np.broadcast_arrays(bids[..., None], np.arange(1, PERIOD_COUNT + 1) / PERIOD_COUNT)
        return QueryOptions(
            menu, _flatten_options(amounts), _flatten_options(shares), _flatten_options(budgets), clicks, ads
        )

    def forecast_market_sizes(self, days: range) -> Floats:
        """Return the sales, by day in `days` and query, if every searcher clicked this seat's ad."""
        users, rules = self._beliefs.users, self._setup.rules
        return np.array(
            [(count_shopper_searches(rules, users.users(day)) * self._rates).sum(axis=1) for day in days]
        )

    def _choose_ads(self, day: int, effects: Floats) -> tuple[list[str], Floats, Floats, Floats]:
        """Return each query's ad, its clicks in the top slot, and the demand and revenue of one click."""
        users = self._beliefs.users.users(day)
        sales = count_shopper_searches(self._setup.rules, users) * self._rates
        per_click = np.stack([count_searches(users) + 1e-9, sales, sales * self._revenues], axis=2)
        totals = click_probability(effects[:, None, None], self._targeting) @ per_click
        clicks, _, revenue = totals.transpose(2, 0, 1)
        # After its price and the capacity that it uses, a click's profit is about a fifth of its value.
        best = (revenue - 0.8 * clicks * revenue[:, :1] / clicks[:, :1]).argmax(axis=1)
        clicks, demand, revenue = totals[_ROWS, best].T
        return [ADS[ad] for ad in best], clicks, demand / clicks, revenue / clicks

    def _simulate_auctions(
        self,
        bids: Floats,
        rival_bids: Floats,
        is_active: Flags,
        reserves: Floats,
        effects: Floats,
        continuations: Floats,
    ) -> Floats:
        """Return the clicks and the cost per top-slot click, by query, bid, scenario and period."""
        rules = self._setup.rules
        regular, promoted = reserves[:, :, None, None, None]
        # These arrays are by query, scenario, number of higher bids, and period.
        padding = np.zeros_like(is_active[:, :, :1])
        slots = np.concatenate([padding, is_active], axis=2).cumsum(axis=2)
        prices = np.concatenate([rival_bids[..., None] * is_active, padding + regular], axis=2)
        prices = np.maximum.accumulate(prices[:, :, ::-1], axis=2)[:, :, ::-1]
        continue_probabilities = continuations * get_no_sale_probabilities(
            rules, self._beliefs.ads.ads()
        ).mean(axis=1)
        slot_indices = np.arange(self._setup.seats)
        read_rates = (continue_probabilities[:, None] ** slot_indices * (slot_indices < rules.slots))[
            _ROWS[:, None, None, None], slots
        ]

        # Add the cases of a bid below the reserve and of a bid that can be promoted.
        regular_click_rate = click_probability(effects, rules.targeting_bonus)[:, None, None, None]
        is_promoted_slot = slots < self._setup.promoted_slots
        promoted_rates = read_rates * np.where(
            is_promoted_slot,
            click_probability(regular_click_rate, promotion=rules.promotion_bonus) / regular_click_rate,
            1,
        )
        promoted_prices = np.maximum(prices, is_promoted_slot * promoted)
        tables = np.array(
            [
                [0 * read_rates, read_rates, promoted_rates],
                [0 * read_rates, read_rates * prices, promoted_rates * promoted_prices],
            ]
        )
        reserves_met = (bids >= reserves[..., None]).sum(axis=0)[..., None]
        higher_bid_counts = (rival_bids.transpose(2, 0, 1)[:, :, None] > bids[..., None]).sum(axis=0)
        cells = np.ravel_multi_index(
            (reserves_met, _ROWS[:, None, None], np.arange(SCENARIO_COUNT), higher_bid_counts),
            tables.shape[1:5],
        )
        return np.asarray(tables.reshape(2, -1, PERIOD_COUNT).take(cells, axis=1))

    def _sample_scenarios(self, day: int) -> tuple[Floats, Flags]:
        """Return the rivals' bids in descending order, and whether each rival is active in each period."""
        is_rival = np.arange(self._setup.seats) != self._setup.seat
        bids = self._beliefs.bids.samples(day, SCENARIO_COUNT)[..., is_rival]
        stays = self._beliefs.limits.samples(day, SCENARIO_COUNT)[..., is_rival]
        order = _ROWS[:, None, None], np.arange(SCENARIO_COUNT)[:, None], (-bids).argsort(axis=2)
        return bids[order], stays[order][..., None] > _PERIOD_MIDPOINTS


def _choose_candidate_bids(rival_bids: Floats, reserves: Floats, click_value: Floats) -> Floats:
    """Return the reserve, and evenly spaced quantiles of the rivals' bids between it and `click_value`."""
    sorted_bids = np.sort(rival_bids.reshape(len(QUERIES), -1), axis=1)
    first, end = (
        (sorted_bids < bound[:, None]).sum(axis=1, keepdims=True) for bound in (reserves, click_value)
    )
    indices = (
        (first + (end - 1 - first) * np.linspace(0, 1, BID_COUNT))
        .astype(int)
        .clip(0, sorted_bids.shape[1] - 1)
    )
    bids = np.minimum(sorted_bids[_ROWS[:, None], indices], click_value[:, None])
    bids[:, 0] = 0
    return np.asarray(np.maximum(bids, reserves[:, None]) * 1.01)


def _flatten_options(values: Floats) -> Floats:
    """Reshape `values` from (query, bid, period) to (query, option), and prepend option 0 for no bid."""
    return np.hstack([np.zeros((len(QUERIES), 1)), values.reshape(len(QUERIES), -1)])
