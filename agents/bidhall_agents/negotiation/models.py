"""Opponent models, which estimate the opponent's utility function from its offers."""

from abc import ABC, abstractmethod

import numpy as np

from bidhall_agents.negotiation.outcome_space import OutcomeSpace, Ranks
from bidhall_theory.pareto import Floats

_EPSILON = 1e-9


class OpponentModel(ABC):
    """A linear additive utility that is estimated from how often each value is offered.

    Subclasses implement `fit_weighted_utilities`.
    """

    def __init__(self, space: OutcomeSpace) -> None:
        self.space = space
        self.issue_sizes, self.issue_offsets = np.array(space.issue_sizes), np.array(space.issue_offsets)
        self.offer_counts = np.zeros(sum(space.issue_sizes))
        """The number of received offers that contain each value, by flat index."""
        self._weighted_utilities: Floats | None = np.zeros_like(self.offer_counts)

    def observe_offer(self, rank: int) -> None:
        """Count the values of the outcome at `rank`, which the opponent has offered."""
        self.offer_counts[self.space.flat_indices[rank]] += 1
        self._weighted_utilities = None

    @abstractmethod
    def fit_weighted_utilities(self) -> Floats:
        """Return each value's contribution to the opponent's utility, by flat index.

        This is called only after at least one offer has been observed.
        """

    def estimate_utilities(self, ranks: Ranks) -> Floats:
        """Return the opponent's estimated utility, from 0 to 1, for each outcome in `ranks`."""
        if self._weighted_utilities is None:
            self._weighted_utilities = self.fit_weighted_utilities()
        estimates: Floats = self._weighted_utilities.take(self.space.flat_indices[ranks]).sum(axis=-1)
        return estimates


class FrequencyModel(OpponentModel):
    """Rates a value by its offer count, and weights an issue by the standard deviation of its counts."""

    def fit_weighted_utilities(self) -> Floats:
        counts, offsets = self.offer_counts, self.issue_offsets
        sums, square_sums = np.add.reduceat(counts, offsets), np.add.reduceat(counts**2, offsets)
        deviations = np.sqrt(square_sums * self.issue_sizes - sums**2) / self.issue_sizes
        scales = deviations / (deviations.sum() + _EPSILON) / np.maximum.reduceat(counts, offsets)
        weighted_utilities: Floats = counts * scales.repeat(self.issue_sizes)
        return weighted_utilities


class LogFrequencyModel(OpponentModel):
    """Rates a value by the logarithm of its count among the distinct offers.

    Among the outcomes above a threshold, the ratio of two values' frequencies is approximately exponential
    in their utility difference. The logarithm therefore estimates the issue weights as well.
    """

    def __init__(self, space: OutcomeSpace) -> None:
        super().__init__(space)
        self.observed_ranks: set[int] = set()

    def observe_offer(self, rank: int) -> None:
        if rank not in self.observed_ranks:
            self.observed_ranks.add(rank)
            super().observe_offer(rank)

    def fit_weighted_utilities(self) -> Floats:
        log_counts = np.log(self.offer_counts + 0.1)
        log_counts -= np.minimum.reduceat(log_counts, self.issue_offsets).repeat(self.issue_sizes)
        max_total = np.maximum.reduceat(log_counts, self.issue_offsets).sum()
        weighted_utilities: Floats = log_counts / (max_total + _EPSILON)
        return weighted_utilities


MODELS: dict[str, type[OpponentModel]] = {"frequency": FrequencyModel, "log-frequency": LogFrequencyModel}
