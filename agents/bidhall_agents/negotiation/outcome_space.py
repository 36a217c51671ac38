"""All outcomes of a scenario, ranked by one seat's utility."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate
from math import prod
from operator import getitem, neg

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bidhall.negotiation import Outcome, Setup
from bidhall_theory.pareto import UTILITY_DECIMALS, Floats

Ranks = int | slice | NDArray[np.intp]


class OutcomeSpace:
    """Converts between outcomes and their ranks. Rank 0 is the best outcome for this seat.

    An outcome's *index* is its position in `Setup.outcomes()`. A value's *flat index* is its position in
    the concatenation of all issues' values.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.issue_sizes = [len(issue.values) for issue in setup.issues]
        self.issue_offsets = [0, *accumulate(self.issue_sizes[:-1])]
        """The flat index of each issue's first value."""
        utilities = _sum_combinations([issue.weight * np.array(issue.utilities) for issue in setup.issues])
        fixed_point_utilities = (utilities * 10**UTILITY_DECIMALS).round().astype(np.int64)
        outcome_count = len(utilities)
        indices = np.arange(outcome_count)
        # Each key includes its index, so the fast unstable sort breaks ties identically on every processor.
        sorted_keys = np.sort(indices - fixed_point_utilities * outcome_count)
        negated_utilities, self._index_by_rank = np.divmod(sorted_keys, outcome_count)
        self._rank_by_index = np.empty(outcome_count, np.intp)
        self._rank_by_index[self._index_by_rank] = indices
        self.utilities = array("d", (-negated_utilities / 10**UTILITY_DECIMALS).tobytes())
        """The utility at each rank, in descending order."""
        self._strides = [prod(self.issue_sizes[index + 1 :]) for index in range(len(self.issue_sizes))]
        self._index_terms = [
            {value: index * stride for index, value in enumerate(issue.values)}
            for issue, stride in zip(setup.issues, self._strides, strict=True)
        ]
        self._outcome_cache: dict[int, Outcome] = {}

    def __len__(self) -> int:
        return len(self.utilities)

    def count_at_least(self, min_utility: float) -> int:
        """Return the number of outcomes with a utility of `min_utility` or more, and at least 1."""
        return bisect_right(self.utilities, -min_utility, key=neg) or 1

    def get_rank(self, outcome: Outcome) -> int:
        """Return the rank of `outcome`."""
        return self._rank_by_index.item(sum(map(getitem, self._index_terms, outcome)))

    def get_outcome(self, rank: int) -> Outcome:
        """Return the outcome at `rank`."""
        if (outcome := self._outcome_cache.get(rank)) is None:
            index = self._index_by_rank.item(rank)
            dimensions = zip(self.setup.issues, self._strides, self.issue_sizes, strict=True)
            outcome = tuple([issue.values[index // stride % size] for issue, stride, size in dimensions])
            self._outcome_cache[rank] = outcome
        return outcome

    @cached_property
    def flat_indices(self) -> NDArray[np.uint16]:
        """The flat indices of the outcomes' values, with one row per rank and one column per issue."""
        dimensions = zip(self.issue_offsets, self._strides, self.issue_sizes, strict=True)
        return np.column_stack(
            [
                (offset + self._index_by_rank // stride % size).astype(np.uint16)
                for offset, stride, size in dimensions
            ]
        )


def _sum_combinations(terms: Sequence[ArrayLike]) -> Floats:
    """Return the sum of each tuple in the Cartesian product of `terms`."""
    return reduce(lambda sums, values: np.add.outer(sums, values).ravel(), terms, np.zeros(1))
