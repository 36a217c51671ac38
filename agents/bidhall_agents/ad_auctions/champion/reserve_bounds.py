"""Bounds on each query's minimum bid: the lowest bid that is shown. The champion bids relative to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bidhall.ad_auctions import Setup
from bidhall.ad_auctions.formulas import weight
from bidhall_agents.ad_auctions.champion.feature_history import pack_features
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.value import LEVELS, Floats, compute_base_click_values

_ESTIMATE_RANGE = 0.14, 0.75
"""The estimate's range, as shares of the base click value.

Below it, rivals set the price, not the reserve.
"""


class ReserveBounds:
    """Tracks the lowest price that met each reserve and the highest bid that missed it, by game and query."""

    FEATURE_COUNT = 7

    def __init__(self, setups: Sequence[Setup]) -> None:
        self._click_value = np.array([compute_base_click_values(setup.rules) for setup in setups])
        self._slots = np.array([[setup.rules.slots] for setup in setups])
        self._promoted_slots = np.array([[setup.promoted_slots] for setup in setups])
        self._prior = np.array([_compute_prior_bids(setup) for setup in setups])
        self._regular_high, self._promoted_high = np.full((2, *self._click_value.shape), np.inf)
        self._regular_low, self._promoted_low = np.zeros((2, *self._click_value.shape))
        self.bids: Floats = self._estimate_bids()
        """The current estimates of the minimum bids, clipped to `_ESTIMATE_RANGE`."""

    def observe(self, report_arrays: ReportArrays, shown_rival_counts: Any) -> None:
        shown, promoted = report_arrays.impressions > 0, report_arrays.promoted_impressions
        price = np.where(shown, np.fmin(report_arrays.price, report_arrays.bid), np.inf)
        self._regular_high = np.minimum(self._regular_high, price)
        self._regular_low = np.maximum(
            self._regular_low, report_arrays.bid * (~shown & (shown_rival_counts < self._slots))
        )
        self._promoted_high = np.minimum(
            self._promoted_high, np.where(promoted == report_arrays.impressions, price, np.inf)
        )
        missed_promotion = (promoted == 0) & (report_arrays.position <= self._promoted_slots)
        self._promoted_low = np.maximum(self._promoted_low, report_arrays.bid * missed_promotion)
        self.bids = self._estimate_bids()

    def scale_bids(self, bids: Floats) -> Floats:
        """Return `bids` on the network's scale, which is 0 at the minimum bid and most precise around it."""
        return np.asarray(np.arcsinh(8 * np.log((bids / self.bids).clip(0.3, 8))) / 2)

    def compute_features(self) -> Floats:
        known = self._promoted_high < np.inf
        return pack_features(
            3 * np.log(self.bids / self._click_value / 0.33),
            self._regular_high < np.inf,
            (self._regular_low > 0) * (1 + self.scale_bids(self._regular_low)),
            (self._regular_high < np.inf) * np.log((self._regular_high / self._prior).clip(0.3, 5)),
            known,
            known * self.scale_bids(self._promoted_high),
            (self._promoted_low > 0) * (0.5 + self.scale_bids(self._promoted_low)),
        )

    def _estimate_bids(self) -> Floats:
        estimate = np.where(
            self._regular_high < np.inf, self._regular_high, np.maximum(self._prior, 1.08 * self._regular_low)
        )
        return np.asarray((estimate / self._click_value).clip(*_ESTIMATE_RANGE) * self._click_value)


def _compute_prior_bids(setup: Setup) -> Floats:
    reserves, effects = np.mean([setup.rules.reserve_ranges, setup.rules.effect_ranges], axis=2)
    return np.asarray((reserves / weight(effects, setup.squashing))[LEVELS] + 1e-6)
