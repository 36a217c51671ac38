"""Grouped means and confidence intervals. NaN means that there are too few values for an estimate."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

CONFIDENCE = 0.95


class Groups:
    """A partition of values into `group_count` groups. `index` holds the group of each value."""

    def __init__(self, index: Ints, group_count: int) -> None:
        self.index = index
        self.sizes = np.bincount(index, minlength=group_count)

    def select_values(self, mask: NDArray[np.bool_]) -> "Groups":
        """Return the partition of only the values for which `mask` is true."""
        return Groups(self.index[mask], len(self.sizes))

    def sum_values(self, values: Floats) -> Floats:
        """Return each group's sum of `values` along the first axis."""
        width, group_count = math.prod(values.shape[1:]), len(self.sizes)
        bins = self.index[:, None] * width + np.arange(width)
        sums = np.bincount(bins.ravel(), values.ravel(), group_count * width)
        return sums.astype(float).reshape(group_count, *values.shape[1:])

    def compute_means(self, values: Floats) -> Floats:
        """Return each group's mean of the finite `values`."""
        is_finite = np.isfinite(values)
        sums = self.sum_values(np.where(is_finite, values, 0))
        return compute_ratio(sums, self.sum_values(is_finite.astype(float)))

    def remove_means(self, values: Floats) -> Floats:
        """Return each of `values` minus its group's mean."""
        return values - self.compute_means(values)[self.index]

    def compute_variance_of_means(self, values: Floats) -> Floats:
        """Return the squared standard error of each group's mean of `values`."""
        return compute_ratio(self.sum_values(self.remove_means(values) ** 2), self.sizes * (self.sizes - 1.0))


def compute_margin(variances: Floats, sizes: Ints, comparison_count: int = 1) -> Floats:
    """Return the half-widths of Student's t intervals for means of `sizes` values with these `variances`.

    With a `comparison_count` above 1, that many intervals hold simultaneously (the Bonferroni correction).
    """
    from scipy.special import stdtrit

    tail_probability = (1 - CONFIDENCE) / 2 / comparison_count
    return np.asarray(stdtrit(sizes - 1, 1 - tail_probability) * np.sqrt(variances))


def compute_ratio(numerators: Floats, denominators: Floats) -> Floats:
    """Return `numerators / denominators`, with NaN where a denominator is not positive."""
    quotients = np.full(numerators.shape, np.nan)
    return np.asarray(np.divide(numerators, denominators, out=quotients, where=denominators > 0))
