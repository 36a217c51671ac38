"""An auction as a weighted set-packing problem: its constraint matrix and its LP relaxation."""

import math
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.sparse import csc_array

from bidhall.winner_determination import Auction
from bidhall_theory.winner_determination.dominance import find_positive_bids, find_undominated_bids

Floats = NDArray[np.float64]
MAX_PRICE_BITS = 14
"""Solver tolerances are absolute, so prices in any unit are scaled to just below 2^14."""
OPTIMALITY_TOLERANCE = 1e-10
"""An allocation is optimal if no other exceeds its revenue by more than this fraction."""


class Relaxation(NamedTuple):
    """The optimal solution of the linear program (LP) in which bids may be accepted fractionally."""

    bound: float
    """Its revenue, which is an upper bound on the revenue of any allocation."""
    fractions: Floats
    """The accepted fraction of each bid."""
    duals: Floats
    """The dual price of each row's good. They sum to `bound`, and no bid exceeds its goods' total."""
    reduced_costs: Floats
    """Each bid's total dual price minus its price. Accepting the bid lowers `bound` by that amount."""
    iteration_count: int


class SolverResult(NamedTuple):
    """A solver's allocation for a `SetPacking`."""

    winners: list[int]
    optimal: bool = False
    """Whether the solver proved that no allocation has a higher revenue."""
    bound: float = math.inf
    """A proved upper bound on the revenue."""


class SetPacking:
    """The solvers' input: the bids of `auction` with positive prices, renumbered from 0.

    If `prune` is true, dominated bids are removed as well.
    """

    def __init__(self, auction: Auction, prune: bool = True) -> None:
        self.original_indices = (
            find_undominated_bids(auction.bids) if prune else find_positive_bids(auction.bids)
        )
        """Each bid's index in the original auction."""
        bids = tuple(auction.bids[index] for index in self.original_indices)
        self.auction = Auction(auction.goods, bids, auction.dummies)
        self.prices: Floats = np.array([bid.price for bid in bids], float)
        self.price_scale = math.ldexp(1, MAX_PRICE_BITS - math.frexp(self.prices.max(initial=1e-300))[1])
        self.bundle_sizes = np.array([len(bid.goods) for bid in bids], np.int32)
        goods, rows = np.unique(list(chain.from_iterable(bid.goods for bid in bids)), return_inverse=True)
        offsets = np.concatenate([[0], self.bundle_sizes.cumsum()]).astype(np.int32)
        self.matrix = csc_array((np.ones(len(rows)), rows.astype(np.int32), offsets), (len(goods), len(bids)))
        """The constraint matrix, with one column per bid and one row per good that is in any bid."""

    def __len__(self) -> int:
        return len(self.original_indices)

    def group_bids_by_good(self) -> list[NDArray[np.int32]]:
        """Return, for each row of the matrix, the indices of the bids that contain its good."""
        rows = self.matrix.tocsr()
        return np.split(rows.indices, rows.indptr[1:-1])

    def allocate_greedily(self, *sort_keys: NDArray[np.generic]) -> list[int]:
        """Accept each non-conflicting bid, in descending order of `sort_keys` and then of price / √size.

        Without `sort_keys`, the revenue is at least 1/√goods of the optimum.
        """
        order = np.lexsort((self.prices / np.sqrt(self.bundle_sizes), *reversed(sort_keys)))[::-1]
        return self.auction.pack(order.tolist())

    @cached_property
    def relaxation(self) -> Relaxation:
        """The LP relaxation, solved without a time limit."""
        relaxation = self.solve_relaxation(math.inf)
        assert relaxation, "the empty allocation is feasible, and the revenue is bounded"
        return relaxation

    def solve_relaxation(self, time_limit: float) -> Relaxation | None:
        """Return the LP relaxation, or None if solving it takes longer than `time_limit` seconds."""
        if not self:
            return Relaxation(0.0, self.prices, self.prices, self.prices, 0)
        options = {"presolve": False, "time_limit": max(time_limit, 0.0)}
        scale, supply = self.price_scale, np.ones(self.matrix.shape[0])
        result = linprog(-self.prices * scale, self.matrix, supply, method="highs-ds", options=options)
        if not result.success:
            return None
        duals, reduced_costs = -result.ineqlin.marginals / scale, result.lower.marginals / scale
        return Relaxation(-result.fun / scale, result.x, duals, reduced_costs, result.nit)
