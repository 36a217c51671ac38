"""The Pareto front of two additive utility functions, and the bargaining solutions on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
UTILITY_DECIMALS = 12
"""Utilities are compared to this many decimals, so that rounding errors add no point to a front."""


def find_pareto_indices(points: Floats) -> NDArray[np.intp]:
    """Return the indices of the non-dominated rows of the n × 2 array `points`.

    The first column ascends along the result. Of several equal rows, one is kept.
    """
    first, second = np.round(points, UTILITY_DECIMALS).T
    order = np.lexsort((-second, -first))
    running_max = np.maximum.accumulate(second[order])
    return order[np.concatenate(([True], running_max[1:] > running_max[:-1]))][::-1]


@dataclass(frozen=True)
class ParetoFront:
    """The outcomes that cannot be improved for one side without a loss to the other."""

    utilities: Floats
    """One row per point and one column per side, in ascending order of the first side's utility."""
    value_indices: NDArray[np.intp]
    """One row per point, with the index of its value for each issue."""

    @classmethod
    def from_utilities(cls, first: Sequence[ArrayLike], second: Sequence[ArrayLike]) -> "ParetoFront":
        """Compute the front from the weighted utilities `first` and `second`, by issue and value.

        A dominated partial outcome stays dominated whatever the remaining values are. Issues are therefore
        added one at a time, and the outcomes are never enumerated.
        """
        utilities, value_indices = np.zeros((1, 2)), np.zeros((1, 0), np.intp)
        for issue_columns in zip(first, second, strict=True):
            issue_utilities = np.column_stack(issue_columns)
            sums = (utilities[:, None] + issue_utilities).reshape(-1, 2)
            front_indices = find_pareto_indices(sums)
            previous_rows, new_column = np.divmod(front_indices, len(issue_utilities))
            utilities = sums[front_indices]
            value_indices = np.column_stack((value_indices[previous_rows], new_column))
        return cls(utilities, value_indices)

    def find_nash_index(self, reservations: Sequence[float] = (0.0, 0.0)) -> int:
        """Return the row with the largest product of gains over `reservations`.

        If no row has a gain for both sides, return the row whose larger loss is smallest.
        """
        gains = self.utilities - reservations
        min_gains = gains.min(axis=1)
        return int(np.where(min_gains > 0, gains.prod(axis=1), min_gains).argmax())

    def find_kalai_index(self) -> int:
        """Return the row with the smallest difference between the two utilities."""
        return int(np.ptp(self.utilities, axis=1).argmin())

    def find_max_welfare_index(self) -> int:
        """Return the row with the largest sum of the two utilities."""
        return int(self.utilities.sum(axis=1).argmax())

    def compute_distance(self, point: Sequence[float]) -> float:
        """Return the Euclidean distance from the utility pair `point` to the nearest point of the front."""
        return round(float(np.linalg.norm(self.utilities - point, axis=1).min()), UTILITY_DECIMALS)
