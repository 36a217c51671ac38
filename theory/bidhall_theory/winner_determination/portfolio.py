"""The algorithm portfolio: a short search that solves most auctions, then solvers chosen by forecast."""

from collections.abc import Iterator, Mapping
from time import monotonic

from bidhall_theory.winner_determination.features import compute_features
from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.packing import SetPacking, SolverResult
from bidhall_theory.winner_determination.solvers import (
    BRANCH_AND_BOUND,
    EXACT_SOLVERS,
    round_relaxation,
    run_probe,
)

PORTFOLIO = "portfolio"
SEARCH_TIMEOUT_FACTOR = 4
"""The maximum time for branch and bound, as a multiple of the fallback solver's predicted time."""


def plan_schedule(predicted_seconds: Mapping[str, float]) -> tuple[float, str]:
    """Return the timeout of branch and bound in seconds, and the fallback solver that runs after it.

    Branch and bound always has a timeout, because its worst case is far slower than any other solver's.
    It gets some time even if `predicted_seconds` ranks it a close second, because the other solvers' times
    are underestimated on large dense auctions.
    """
    other_solvers = (solver for solver in EXACT_SOLVERS if solver != BRANCH_AND_BOUND)
    fallback_solver = min(other_solvers, key=predicted_seconds.__getitem__)
    fallback_seconds = predicted_seconds[fallback_solver]
    search_weight = min(fallback_seconds / predicted_seconds[BRANCH_AND_BOUND], 1) ** 2
    return SEARCH_TIMEOUT_FACTOR * search_weight * fallback_seconds, fallback_solver


def run_portfolio(
    packing: SetPacking, time_limit: float, forecast: Forecast
) -> Iterator[tuple[str, SolverResult]]:
    """Yield each solver's name and result on `packing`, until one is optimal or `time_limit` seconds pass."""
    deadline = monotonic() + time_limit
    if not (relaxation := packing.solve_relaxation(time_limit)):
        return
    rounded_result = round_relaxation(packing, relaxation)
    yield "lp-rounding", rounded_result
    if rounded_result.optimal:
        return
    search = run_probe(packing, relaxation)
    if search.is_finished:
        yield BRANCH_AND_BOUND, search.get_result()
        return
    search_timeout, fallback_solver = plan_schedule(forecast.seconds(compute_features(packing, search)))
    search.run_until(min(monotonic() + search_timeout, deadline))
    yield BRANCH_AND_BOUND, search.get_result()
    if not search.is_finished and (remaining_seconds := deadline - monotonic()) > 0:
        yield fallback_solver, EXACT_SOLVERS[fallback_solver](packing, remaining_seconds)
