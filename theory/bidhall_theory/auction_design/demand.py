"""Discrete demand curves, the common form in which samples and distributions are optimized."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Demand(NamedTuple):
    """Ascending `prices`, and the probability that a bidder's value is at least each price."""

    prices: Floats
    probabilities: Floats

    @classmethod
    def of(cls, samples: ArrayLike) -> "Demand":
        """Return the empirical demand curve of `samples`."""
        prices, counts = np.unique(np.asarray(samples, float), return_counts=True)
        return cls(prices, np.cumsum(counts[::-1])[::-1] / counts.sum())

    @property
    def revenues(self) -> Floats:
        """The expected revenue of each price from a single bidder."""
        return self.prices * self.probabilities

    def get_probabilities(self, prices: Floats) -> Floats:
        """Return the sale probability at each of `prices`."""
        return np.append(self.probabilities, 0.0)[np.searchsorted(self.prices, prices)]

    def truncate_tail(self, min_probability: float) -> "Demand":
        """Return a copy without the prices whose sale probability is below `min_probability`.

        The lowest price is always kept.
        """
        kept_count = max(1, np.count_nonzero(self.probabilities >= min_probability))
        return Demand(self.prices[:kept_count], self.probabilities[:kept_count])
