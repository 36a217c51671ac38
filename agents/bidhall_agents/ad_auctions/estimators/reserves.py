"""An estimator of the hidden reserves, each expressed as this seat's minimum bid that meets it."""

import numpy as np

from bidhall.ad_auctions import QUERIES, Setup
from bidhall.ad_auctions.formulas import weight
from bidhall_agents.ad_auctions.estimators.positions import Ranking
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.value import LEVELS, Floats

_GRID_SIZE = 24
_SAME_LEVEL = (LEVELS[:, None] == LEVELS).astype(float)


class Reserves:
    """Bounds each query's reserves between the bids that missed them and the prices that met them.

    The queries of a level share their reserves, so each bound also informs the others, to the extent that
    this seat's hidden weights are similar. Arrays are by reserve (regular, then promoted) and query.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        rules = setup.rules
        regular_low, regular_high = np.array(rules.reserve_ranges)[LEVELS].T
        promoted_high = np.maximum(
            np.minimum(regular_high + rules.promoted_reserve_margin, rules.promoted_reserve_cap), regular_high
        )
        min_weight, max_weight = weight(np.array(rules.effect_ranges)[LEVELS].T, setup.squashing)
        self._grid = (
            np.linspace([regular_low, regular_low], [regular_high, promoted_high], _GRID_SIZE, axis=2)
            * (2 / (min_weight + max_weight))[:, None]
        )
        self._deviation = (
            self._grid * ((max_weight - min_weight) / (max_weight + min_weight))[:, None] * 0.6 + 1e-3
        )
        self._low, self._high = np.zeros((2, len(QUERIES))), np.full((2, len(QUERIES)), np.inf)

    def observe(self, report_arrays: ReportArrays, ranking: Ranking) -> None:
        setup, price = self._setup, report_arrays.price
        shown, promoted = report_arrays.impressions > 0, report_arrays.promoted_impressions
        own_rank = ranking.ranks[:, setup.seat, None]
        shown_count = report_arrays.shown.sum(axis=1)
        is_last = ((ranking.ranks <= own_rank).sum(axis=1) == shown_count) & (shown_count < setup.rules.slots)
        paid_reserve = np.where(is_last & (promoted == 0), price, 0.0)
        missed = [~shown & ranking.vacant, (report_arrays.position <= setup.promoted_slots) & (promoted == 0)]
        always_promoted = np.where(promoted == report_arrays.impressions, price, np.nan)
        met = np.where([shown, promoted > 0], np.fmin([price, always_promoted], report_arrays.bid), np.inf)
        self._high = np.minimum(self._high, met)
        self._low = np.maximum(self._low, report_arrays.bid * missed)
        self._low[0] = np.fmax(self._low[0], paid_reserve)
        self._low = np.minimum(self._low, self._high)

    def estimate_bids(self) -> Floats:
        """Return the estimated minimum bids, by reserve and query."""
        outside = np.maximum(self._low[..., None] - self._grid, self._grid - self._high[..., None])
        cost = _SAME_LEVEL @ np.minimum((np.maximum(outside, 0) / self._deviation) ** 2 / 2, 8.0)
        probabilities = np.exp(cost.min(axis=2, keepdims=True) - cost)
        pooled = (probabilities * self._grid).sum(axis=2) / probabilities.sum(axis=2)
        # A bid that missed the reserve is too low, so keep a margin above it.
        estimates = np.minimum(np.maximum(pooled, self._low * 1.03), self._high)
        return np.maximum.accumulate(estimates)
