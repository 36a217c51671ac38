"""Features of each rival's activity over all queries, which indicate the phase of its sales cycle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import ADS, GENERIC, QUERIES, Setup
from bidhall_agents.ad_auctions.champion.feature_history import FeatureHistory, pack_features
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.value import LEVELS, ClickValues, Floats

_ACTIVITY_FEATURE_COUNT = 10
RIVAL_FEATURE_COUNT = FeatureHistory.SUMMARY_COUNT * _ACTIVITY_FEATURE_COUNT


def compute_reciprocal_positions(positions: Floats) -> Floats:
    """Return `1 / positions`, with 0 where the position is NaN."""
    return np.asarray(np.fmax(1 / positions, 0))


class RivalTracker:
    """Tracks the rivals by game, query and seat. The columns of this seat and of inactive seats are 0."""

    def __init__(self, setups: Sequence[Setup], values: Sequence[ClickValues]) -> None:
        game_count, seat_count = len(setups), setups[0].seats
        self._activity = FeatureHistory((game_count, seat_count, _ACTIVITY_FEATURE_COUNT))
        self._presence = FeatureHistory((game_count, len(QUERIES), seat_count))
        self._is_specialty_ad = np.array(
            [[ad.startswith(setup.manufacturer) for ad in ADS] for setup in setups]
        )
        has_top_revenue = np.array([[value.revenue >= value.revenue.max() - 1e-6] for value in values])
        self._top_revenue_weights = has_top_revenue / has_top_revenue.sum(axis=-1, keepdims=True)

    def observe(self, report_arrays: ReportArrays, positions: Floats, shown: NDArray[np.bool_]) -> None:
        reciprocal_positions, sampled = compute_reciprocal_positions(positions), positions > 0
        shows_specialty_ad = (
            shown & self._is_specialty_ad[np.arange(len(positions))[:, None, None], report_arrays.ads]
        )
        activity = pack_features(
            shown.mean(axis=1) * 2,
            sampled.mean(axis=1) * 3,
            (shown & ~sampled).mean(axis=1) * 4,  # a probe of one or two clicks
            (positions == 1).mean(axis=1) * 6,
            (positions > np.floor(positions)).mean(axis=1) * 4,
            reciprocal_positions[:, LEVELS < 2].mean(axis=1) * 4,
            reciprocal_positions[:, LEVELS == 2].mean(axis=1) * 4,
            (self._top_revenue_weights @ reciprocal_positions)[:, 0] * 3,
            shows_specialty_ad[:, LEVELS < 2].mean(axis=1) * 2,
            (shown & (report_arrays.ads == ADS.index(GENERIC))).mean(axis=1),
        )
        self._activity.add_day(report_arrays.day, activity)
        self._presence.add_day(report_arrays.day, reciprocal_positions.astype(np.float32))

    def build_inputs(self, day: int, delay: int) -> tuple[Any, Any]:
        """Return each seat's activity features for `day`, and `NetworkInputs.presence`."""
        presence = np.concatenate(self._presence.get_summaries(day, delay), axis=-1)
        activity = np.concatenate(self._activity.get_summaries(day, delay), axis=-1)
        return activity, presence.reshape(len(activity), -1, activity.shape[1])
