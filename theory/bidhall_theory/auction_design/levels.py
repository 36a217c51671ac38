"""Optimization of t-level auctions, whose scores take few distinct values and so are easy to learn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bidhall.auction_design import Auction, Curve
from bidhall_theory.auction_design.demand import Demand, Floats
from bidhall_theory.auction_design.myerson import MAX_STEPS, iron_demand

MAX_PASSES = 40
VertexIndices = NDArray[np.intp]
"""For each bidder, the hull vertex at which each level starts, followed by the vertex count."""


def optimize_levels(demands: Sequence[Demand], level_count: int) -> Auction:
    """Return a locally optimal auction for `demands`, with the scores 0 to `level_count` − 1.

    The search starts from Myerson's auction with its virtual values rounded down. It then optimizes one
    bidder's thresholds at a time, with the others' fixed, until no bidder's thresholds change.
    """
    search = _ThresholdSearch(demands, min(level_count, MAX_STEPS))
    for _ in range(MAX_PASSES):
        previous_vertices = search.vertices.copy()
        for bidder in range(len(demands)):
            search.optimize_thresholds(bidder)
        if np.array_equal(previous_vertices, search.vertices):
            break
    return search.build_auction()


class _ThresholdSearch:
    """Coordinate ascent on the bidders' level thresholds."""

    def __init__(self, demands: Sequence[Demand], level_count: int) -> None:
        self.hulls = [iron_demand(demand) for demand in demands]
        self.cdfs = [np.append(1 - hull.demand.probabilities, 1.0) for hull in self.hulls]
        self.revenues = [np.append(hull.demand.revenues, 0.0) for hull in self.hulls]
        thresholds = np.append(self._compute_initial_thresholds(level_count), np.inf)
        self.vertices: VertexIndices = np.array(
            [np.searchsorted(hull.virtual_values, thresholds) for hull in self.hulls]
        )
        # Steps are ordered by level, then from the last bidder to the first, which wins ties.
        bidder_count = len(demands)
        self.levels_below = (
            np.arange(level_count * bidder_count + 1) + np.arange(bidder_count)[:, None]
        ) // bidder_count

    def optimize_thresholds(self, bidder: int) -> None:
        """Start each of `bidder`'s levels where its virtual value exceeds that of the rivals it displaces."""
        cdfs, revenues = self._select_vertices(self.cdfs), self._select_vertices(self.revenues)
        masses = np.diff(cdfs)
        means = np.divide(-np.diff(revenues), masses, out=np.zeros(masses.shape), where=masses > 0)
        win_probabilities = np.delete(np.take_along_axis(cdfs, self.levels_below, 1), bidder, 0).prod(axis=0)
        displaced_values = np.append(0.0, np.cumsum(means[::-1].T.ravel() * np.diff(win_probabilities)))
        own_steps = slice(len(self.hulls) - 1 - bidder, -1, len(self.hulls))
        probability_gains = np.diff(win_probabilities[own_steps], prepend=0.0)
        cost = np.diff(displaced_values[own_steps], prepend=0.0)
        is_effective = probability_gains > 1e-15
        starts = self.vertices[bidder, :-1]
        starts[is_effective] = np.searchsorted(
            self.hulls[bidder].virtual_values, cost[is_effective] / probability_gains[is_effective]
        )
        starts.sort()

    def build_auction(self) -> Auction:
        curves = []
        for hull, vertices in zip(self.hulls, self.vertices, strict=True):
            used_levels = np.flatnonzero(np.diff(vertices))
            steps = Curve.steps(
                hull.demand.prices[vertices[used_levels]].tolist(), used_levels.astype(float).tolist()
            )
            curves.append(steps if len(used_levels) else Curve([(0.0, -1.0)], slope=0.0))
        return Auction(curves)

    def _compute_initial_thresholds(self, level_count: int) -> Floats:
        """Return `level_count` equally spaced quantiles of the winner's virtual value."""
        values = np.unique(np.concatenate([hull.virtual_values for hull in self.hulls]))
        pairs = zip(self.hulls, self.cdfs, strict=True)
        winner_cdf = np.prod(
            [cdf[np.searchsorted(hull.virtual_values, values)] for hull, cdf in pairs], axis=0
        )
        target_probabilities = np.linspace(winner_cdf[0], 1, level_count, endpoint=False)
        return values[np.minimum(np.searchsorted(winner_cdf, target_probabilities), len(values) - 1)]

    def _select_vertices(self, columns: Sequence[Floats]) -> Floats:
        return np.array([column[vertices] for column, vertices in zip(columns, self.vertices, strict=True)])
