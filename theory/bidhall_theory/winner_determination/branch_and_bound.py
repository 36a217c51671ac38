"""Depth-first branch and bound over the bids, which solves only one LP, at the root.

The bound is a feasible dual solution: a price for each good, such that no bid exceeds the total of its goods.
The total price of the unsold goods then bounds the remaining revenue. Each node starts from the LP's dual
prices, and lowers them as bids are pruned.
"""

from time import monotonic
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.jit import FunctionT, compile_cached, mark_compilable
from bidhall_theory.winner_determination.packing import (
    OPTIMALITY_TOLERANCE,
    Floats,
    Relaxation,
    SetPacking,
    SolverResult,
)

Ints = NDArray[np.int64]
STEPS_PER_CLOCK_CHECK = 2_000_000
"""This many steps take a few milliseconds. A step visits one good of one bid."""
REPRICING_PASSES = 3


def _mark_inline(function: FunctionT) -> FunctionT:
    return mark_compilable(function, forceinline=True)


class _SearchTree(NamedTuple):
    """The problem, and the path from the root to the current node."""

    prices: Floats
    bundle_offsets: NDArray[np.int32]
    bundle_goods: NDArray[np.uint32]
    """Unsigned, so that the compiled code omits the check for negative indices."""
    root_duals: Floats
    """Each good's dual price at the root, which is above 0."""
    is_sold: NDArray[np.bool_]
    bids: Ints
    """All bid indices, ordered so that the candidates at any depth are a prefix."""
    candidate_counts: Ints
    """At each depth, the number of bids that are neither pruned nor branched on."""
    accepted_bids: Ints
    """At each depth, the bid that was accepted to reach the next depth."""
    revenues: Floats
    """At each depth, the total price of the bids accepted above it."""
    incumbent: NDArray[np.bool_]
    """For each bid, whether it wins in the best allocation so far."""


class BranchAndBoundSearch:
    """A resumable search of `packing`, whose initial incumbent is the allocation `winners`."""

    def __init__(self, packing: SetPacking, relaxation: Relaxation, winners: list[int]) -> None:
        good_count, bid_count = packing.matrix.shape
        self._tree = _SearchTree(
            prices=packing.prices * packing.price_scale,
            bundle_offsets=packing.matrix.indptr,
            bundle_goods=packing.matrix.indices.astype(np.uint32),
            root_duals=(relaxation.duals * packing.price_scale).clip(1e-12),
            is_sold=np.zeros(good_count, bool),
            bids=np.arange(bid_count, dtype=np.int64),
            candidate_counts=np.full(bid_count + 1, bid_count, np.int64),
            accepted_bids=np.zeros(bid_count + 1, np.int64),
            revenues=np.zeros(bid_count + 1),
            incumbent=np.zeros(bid_count, bool),
        )
        self._tree.incumbent[winners] = True
        self._depth = 0
        self.relaxation = relaxation
        self.node_count = 0

    @property
    def is_finished(self) -> bool:
        """Whether the incumbent is proved optimal."""
        return self._depth < 0

    @property
    def undecided_count(self) -> int:
        """The number of bids that the root has neither pruned nor branched on."""
        return int(self._tree.candidate_counts[0])

    def get_result(self) -> SolverResult:
        """Return the best allocation so far."""
        winners = np.flatnonzero(self._tree.incumbent).tolist()
        return SolverResult(winners, self.is_finished, self.relaxation.bound)

    def run_steps(self, step_count: int) -> None:
        """Search for about `step_count` steps. Unlike a time limit, this is deterministic on any machine."""
        self._depth, node_count = _search_tree(self._tree, self._depth, step_count)
        self.node_count += node_count

    def run_until(self, deadline: float) -> None:
        """Search until the end, or until `time.monotonic()` reaches `deadline`."""
        while not self.is_finished and monotonic() < deadline:
            self.run_steps(STEPS_PER_CLOCK_CHECK)


@compile_cached
def _search_tree(tree: _SearchTree, depth: int, step_budget: int) -> tuple[int, int]:
    """Search from `depth`. Return the depth reached, which is -1 at the end, and the number of nodes."""
    best_revenue, node_count = 0.0, 0
    for bid in range(len(tree.prices)):
        best_revenue += tree.incumbent[bid] * tree.prices[bid]
    duals = np.empty_like(tree.root_duals)
    factors, demand = np.empty_like(duals), np.empty_like(duals)
    while depth >= 0 and step_budget > 0:
        node_count += 1
        if tree.revenues[depth] > best_revenue:
            best_revenue = tree.revenues[depth]
            tree.incumbent.fill(False)
            for ancestor_depth in range(depth):
                tree.incumbent[tree.accepted_bids[ancestor_depth]] = True
        required_gain = best_revenue * (1 + OPTIMALITY_TOLERANCE) - tree.revenues[depth]
        step_budget -= _prune_candidates(tree, depth, required_gain, duals, factors, demand)
        if tree.candidate_counts[depth]:
            _accept_bid(tree, depth, _select_branching_index(tree, depth, duals, demand))
            depth += 1
        elif (depth := depth - 1) >= 0:
            for good in _get_bundle(tree, tree.accepted_bids[depth]):
                tree.is_sold[good] = False
    return depth, node_count


@_mark_inline
def _get_bundle(tree: _SearchTree, bid: int) -> NDArray[np.uint32]:
    return tree.bundle_goods[tree.bundle_offsets[bid] : tree.bundle_offsets[bid + 1]]


@_mark_inline
def _prune_candidates(
    tree: _SearchTree, depth: int, required_gain: float, duals: Floats, factors: Floats, demand: Floats
) -> int:
    """Remove the candidates that cannot lead to more than `required_gain`, and return the step count.

    On return, `duals` holds each good's price, and `demand` the number of candidates that contain it.
    `factors` is a work buffer.
    """
    bound, step_count = 0.0, 0
    for good in range(len(duals)):
        duals[good] = 0.0 if tree.is_sold[good] else tree.root_duals[good]
        bound += duals[good]
    for _ in range(REPRICING_PASSES):
        factors[:], demand[:], kept_count = 0.0, 0.0, 0
        for index in range(tree.candidate_counts[depth]):
            bid, cost = tree.bids[index], 0.0
            for good in _get_bundle(tree, bid):
                cost += duals[good]
            step_count += 4 + len(_get_bundle(tree, bid))
            if bound - cost + tree.prices[bid] > required_gain:
                tree.bids[index], tree.bids[kept_count] = tree.bids[kept_count], bid
                kept_count += 1
                price_ratio = tree.prices[bid] / cost
                for good in _get_bundle(tree, bid):
                    factors[good] = max(factors[good], price_ratio)
                    demand[good] += 1
        # Scaling each good by the largest price ratio among its bids keeps the dual solution feasible.
        bound = 0.0
        for good in range(len(duals)):
            duals[good] *= factors[good]
            bound += duals[good]
        step_count += len(duals)
        tree.candidate_counts[depth] = kept_count if bound > required_gain else 0
        if not tree.candidate_counts[depth]:
            break
    return step_count


@_mark_inline
def _select_branching_index(tree: _SearchTree, depth: int, duals: Floats, demand: Floats) -> int:
    """Return the index in `tree.bids` of the candidate to branch on.

    The score favors a bid whose price is near its dual cost, and whose goods are expensive and uncontested.
    """
    best_index, best_score = 0, 0.0
    for index in range(tree.candidate_counts[depth]):
        bid, cost, scarcity = tree.bids[index], 0.0, 0.0
        for good in _get_bundle(tree, bid):
            cost += duals[good]
            scarcity += duals[good] / demand[good]
        score = scarcity * (tree.prices[bid] / cost) ** 8
        if score > best_score:
            best_index = index
            best_score = score
    return best_index


@_mark_inline
def _accept_bid(tree: _SearchTree, depth: int, index: int) -> None:
    """Remove the candidate at `index` from `depth`, and create the child node in which it is accepted."""
    bid, last_index = tree.bids[index], tree.candidate_counts[depth] - 1
    tree.bids[index], tree.bids[last_index] = tree.bids[last_index], bid
    tree.candidate_counts[depth], tree.accepted_bids[depth] = last_index, bid
    for good in _get_bundle(tree, bid):
        tree.is_sold[good] = True
    kept_count = 0
    for other_index in range(last_index):
        for good in _get_bundle(tree, tree.bids[other_index]):
            if tree.is_sold[good]:
                break
        else:
            tree.bids[other_index], tree.bids[kept_count] = tree.bids[kept_count], tree.bids[other_index]
            kept_count += 1
    tree.candidate_counts[depth + 1] = kept_count
    tree.revenues[depth + 1] = tree.revenues[depth] + tree.prices[bid]
