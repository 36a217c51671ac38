"""The winner-determination algorithms: three heuristics and four exact solvers."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import milp

from bidhall.winner_determination import Auction, Bid
from bidhall_theory.winner_determination.packing import (
    OPTIMALITY_TOLERANCE,
    Relaxation,
    SetPacking,
    SolverResult,
)

if TYPE_CHECKING:
    from bidhall_theory.winner_determination.branch_and_bound import BranchAndBoundSearch

DEFAULT_MOVE_COUNT = 5000
PROBE_STEPS = 4_000_000
"""This many steps take about 10 ms."""
BRANCH_AND_BOUND = "branch-and-bound"

Solver = Callable[[SetPacking, float], SolverResult]
"""Takes the problem and a time limit in seconds."""


def solve_greedy(packing: SetPacking, time_limit: float) -> SolverResult:
    """Accept the bids of `packing` in descending order of price / √size. `time_limit` is unused."""
    winners = packing.allocate_greedily()
    return SolverResult(winners, len(winners) == len(packing))


def solve_lp_rounding(packing: SetPacking, time_limit: float) -> SolverResult:
    """Round the LP relaxation, or return the greedy allocation if the LP exceeds `time_limit` seconds."""
    relaxation = packing.solve_relaxation(time_limit)
    return round_relaxation(packing, relaxation) if relaxation else solve_greedy(packing, 0)


def round_relaxation(packing: SetPacking, relaxation: Relaxation) -> SolverResult:
    """Accept bids by descending fraction in `relaxation`, and then by ascending reduced cost.

    The result is proved optimal if its revenue reaches the LP bound.
    """
    winners = packing.allocate_greedily(relaxation.fractions.round(6), -relaxation.reduced_costs)
    is_optimal = packing.auction.revenue(winners) >= relaxation.bound * (1 - OPTIMALITY_TOLERANCE)
    return SolverResult(winners, is_optimal, relaxation.bound)


def solve_local_search(
    packing: SetPacking, time_limit: float, move_count: int = DEFAULT_MOVE_COUNT, seed: int = 0
) -> SolverResult:
    """Run tabu search from the greedy allocation, for `move_count` moves or `time_limit` seconds.

    A move accepts the bid with the highest ratio of gain to price. The winners that conflict with it are
    removed, and become tabu for a random number of moves.
    """
    deadline = monotonic() + time_limit
    if (initial_result := solve_greedy(packing, 0)).optimal:
        return initial_result
    prices, matrix, bids_by_good = packing.prices, packing.matrix, packing.group_bids_by_good()
    gains = prices.copy()  # each bid's price, minus the prices of the winners that conflict with it
    is_winner = np.zeros(len(packing), bool)
    tabu_until = np.zeros(len(packing))

    @lru_cache(2**24 // len(packing))
    def find_conflicts(bid: int) -> NDArray[np.intp]:
        is_conflicting = np.zeros(len(packing), bool)
        for good in matrix.indices[matrix.indptr[bid] : matrix.indptr[bid + 1]]:
            is_conflicting[bids_by_good[good]] = True
        return is_conflicting.nonzero()[0]

    def accept_bid(bid: int, tabu_end: int) -> None:
        conflicts = find_conflicts(bid)
        for removed_bid in conflicts[is_winner[conflicts]].tolist():
            gains[find_conflicts(removed_bid)] += prices[removed_bid]
            is_winner[removed_bid], tabu_until[removed_bid] = False, tabu_end
        gains[conflicts] -= prices[bid]
        is_winner[bid], tabu_until[bid] = True, math.inf

    for bid in initial_result.winners:
        accept_bid(bid, 0)
    rng = np.random.default_rng(seed)
    incumbent, best_revenue = is_winner.copy(), prices @ is_winner
    for move in range(move_count):
        if monotonic() > deadline:
            break
        sample = rng.random()
        # 2% of the moves are random, to escape local optima that the tabu list alone does not.
        scores = rng.random(len(packing)) if sample < 0.02 else gains / prices
        accept_bid(int(np.where(tabu_until > move, -math.inf, scores).argmax()), move + 5 + int(20 * sample))
        if (revenue := prices @ is_winner) > best_revenue:
            incumbent, best_revenue = is_winner.copy(), revenue
    return SolverResult(packing.allocate_greedily(incumbent))


def run_probe(packing: SetPacking, relaxation: Relaxation) -> "BranchAndBoundSearch":
    """Run `PROBE_STEPS` of branch and bound, from the better of the greedy and the rounded allocation."""
    # Imported here because it imports numba, which is slow to load.
    from bidhall_theory.winner_determination.branch_and_bound import BranchAndBoundSearch

    allocations = round_relaxation(packing, relaxation).winners, packing.allocate_greedily()
    search = BranchAndBoundSearch(packing, relaxation, max(allocations, key=packing.auction.revenue))
    search.run_steps(PROBE_STEPS)
    return search


def solve_branch_and_bound(packing: SetPacking, time_limit: float) -> SolverResult:
    """Run depth-first branch and bound on `packing`, for up to `time_limit` seconds."""
    deadline = monotonic() + time_limit
    if not (relaxation := packing.solve_relaxation(time_limit)):
        return SolverResult([])
    search = run_probe(packing, relaxation)
    search.run_until(deadline)
    return search.get_result()


def solve_highs(packing: SetPacking, time_limit: float, presolve: bool = True) -> SolverResult:
    """Run HiGHS's branch and cut on `packing`, for up to `time_limit` seconds."""
    result = milp(
        -packing.prices * packing.price_scale,
        integrality=1,
        bounds=(0, 1),
        constraints=(packing.matrix, -math.inf, 1),
        options={"presolve": presolve, "time_limit": max(time_limit, 0.0), "mip_rel_gap": 0},
    )
    if result.x is None:
        return SolverResult([])
    winners = np.flatnonzero(result.x > 0.5).tolist()
    return SolverResult(winners, result.success, -result.mip_dual_bound / packing.price_scale)


def solve_cp_sat(packing: SetPacking, time_limit: float) -> SolverResult:
    """Run OR-Tools' CP-SAT on `packing`, on one thread and for up to `time_limit` seconds."""
    deadline = monotonic() + time_limit
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    variables = [model.new_bool_var("") for _ in range(len(packing))]
    for bids in packing.group_bids_by_good():
        model.add_at_most_one([variables[bid] for bid in bids.tolist()])
    scale = packing.price_scale * 2**22  # CP-SAT requires integer coefficients
    coefficients = np.rint(packing.prices * scale).astype(np.int64).tolist()
    model.maximize(cp_model.LinearExpr.weighted_sum(variables, coefficients))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    solver.parameters.max_time_in_seconds = max(deadline - monotonic(), 0.0)
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return SolverResult([])
    winners = np.flatnonzero(list(solver.response_proto.solution)).tolist()
    return SolverResult(winners, status == cp_model.OPTIMAL, solver.best_objective_bound / scale)


EXACT_SOLVERS: dict[str, Solver] = {
    "highs": solve_highs,
    "highs-no-presolve": partial(solve_highs, presolve=False),
    "cp-sat": solve_cp_sat,
    BRANCH_AND_BOUND: solve_branch_and_bound,
}
HEURISTIC_SOLVERS: dict[str, Solver] = {
    "greedy": solve_greedy,
    "lp-rounding": solve_lp_rounding,
    "local-search": solve_local_search,
}


@cache
def load_solver(solver: str) -> None:
    """Import or compile what `solver` needs, so that this time does not count toward a time limit."""
    if solver == "cp-sat":
        import_module("ortools.sat.python.cp_model")
    elif solver == BRANCH_AND_BOUND:
        solve_branch_and_bound(SetPacking(Auction(1, (Bid(1.0, (0,)),))), math.inf)
