"""Solving an auction with any solver, within a time limit."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic

from msgspec import Struct

from bidhall.errors import RulesError, brief, suggest_name
from bidhall.winner_determination import Auction
from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.packing import SetPacking, SolverResult
from bidhall_theory.winner_determination.portfolio import PORTFOLIO, run_portfolio
from bidhall_theory.winner_determination.solvers import (
    BRANCH_AND_BOUND,
    EXACT_SOLVERS,
    HEURISTIC_SOLVERS,
    load_solver,
    solve_greedy,
)

SOLVERS = (PORTFOLIO, *EXACT_SOLVERS, *HEURISTIC_SOLVERS)
GRACE_SECONDS = 0.5
"""How long `solve` waits for a solver's result after the time limit."""
_MAX_TIMEOUT_SECONDS = 1e6
"""A longer time limit is treated as none, because Windows limits the timeout of a wait."""
_executor = ThreadPoolExecutor(64, "bidhall-solver")


class Solution(Struct, frozen=True):
    """The winners of an auction."""

    winners: list[int]
    """Indices into `auction.bids`."""
    revenue: float
    optimal: bool
    """Whether the solver proved that no allocation has a higher revenue."""
    bound: float | None
    """An upper bound on the revenue, if the solver proved one."""
    solver: str
    """The solver that found the winners, or that proved them optimal."""


def solve(
    auction: Auction, solver: str = PORTFOLIO, seconds: float = math.inf, forecast: Forecast | None = None
) -> Solution:
    """Return the best allocation of `auction` that `solver` finds within `seconds`.

    Its revenue is at least that of the greedy allocation. The portfolio chooses among the exact solvers with
    `forecast`, or with the built-in model. Raise `RulesError` if `solver` or `seconds` is invalid.
    """
    if solver not in SOLVERS:
        raise RulesError(f"there is no solver {brief(solver)}; {suggest_name(solver, SOLVERS)}")
    if not seconds > 0:
        raise RulesError(f"seconds must be above 0, not {brief(seconds)}")
    has_time_limit = seconds < _MAX_TIMEOUT_SECONDS
    if has_time_limit:
        load_solver(BRANCH_AND_BOUND if solver == PORTFOLIO else solver)
    deadline = monotonic() + seconds
    packing = SetPacking(auction, prune=solver != "greedy")  # the greedy order skips dominated bids anyway
    pending_results = _iter_results(solver, packing, deadline, forecast or Forecast.load())
    results = [next(pending_results)]
    if has_time_limit:
        # HiGHS's presolve can exceed its time limit by seconds. Its thread then finishes in the background.
        with suppress(TimeoutError):
            future = _executor.submit(results.extend, pending_results)
            future.result(max(deadline - monotonic(), 0) + GRACE_SECONDS)
    else:
        results.extend(pending_results)
    return _build_solution(packing, results.copy())


def _iter_results(
    solver: str, packing: SetPacking, deadline: float, forecast: Forecast
) -> Iterator[tuple[str, SolverResult]]:
    """Yield the greedy result and then the results of `solver`, each with its solver's name."""
    greedy_result = solve_greedy(packing, 0)
    yield "greedy", greedy_result
    if greedy_result.optimal or solver == "greedy":
        return
    if solver == PORTFOLIO:
        yield from run_portfolio(packing, deadline - monotonic(), forecast)
    else:
        yield solver, (EXACT_SOLVERS | HEURISTIC_SOLVERS)[solver](packing, deadline - monotonic())


def _build_solution(packing: SetPacking, results: list[tuple[str, SolverResult]]) -> Solution:
    """Combine the best allocation and the tightest bound in `results`."""
    best_solver, best_result = max(
        reversed(results), key=lambda pair: packing.auction.revenue(pair[1].winners)
    )
    revenue = packing.auction.revenue(best_result.winners)
    winners = sorted(packing.original_indices[index] for index in best_result.winners)
    last_solver, last_result = results[-1]
    if last_result.optimal:
        return Solution(winners, revenue, True, revenue, last_solver)
    bound = max(min(result.bound for _, result in results), revenue)
    return Solution(winners, revenue, False, bound if bound < math.inf else None, best_solver)
