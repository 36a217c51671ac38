"""The worker jobs that compute an auction's features and measure solver times, in CPU seconds."""

import math
from collections.abc import Sequence
from functools import cache
from time import monotonic, thread_time
from typing import NamedTuple

from bidhall_theory.winner_determination.features import compute_features
from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.generation import AuctionSpec
from bidhall_theory.winner_determination.packing import SetPacking, SolverResult
from bidhall_theory.winner_determination.portfolio import run_portfolio
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS, Solver, run_probe


class FeatureMeasurement(NamedTuple):
    """An auction's features, and the CPU seconds that computing them took."""

    bid_count: int
    features: dict[str, float]
    seconds: float
    proof_seconds: float
    """The part of `seconds` after which the probe had proved optimality, or infinity if it did not."""


class TimedAuction(NamedTuple):
    """All measurements of one auction."""

    spec: AuctionSpec
    measurement: FeatureMeasurement
    solver_seconds: Sequence[float]
    """In the order of `EXACT_SOLVERS`."""


def measure_features(spec: AuctionSpec) -> FeatureMeasurement:
    """Compute the features of the auction that `spec` generates, and time that computation."""
    packing = _prepare_packing(spec)
    start_time = thread_time()
    probe = run_probe(packing, packing.relaxation)
    proof_seconds = thread_time() - start_time if probe.is_finished else math.inf
    features = compute_features(packing, probe)
    return FeatureMeasurement(len(packing), features, thread_time() - start_time, proof_seconds)


def time_exact_solvers(cap: float, spec: AuctionSpec) -> list[float]:
    """Return each exact solver's CPU seconds to prove optimality on `spec`, censored at `cap`."""
    packing = _prepare_packing(spec)
    return [measure_cpu_seconds(solver, packing, cap) for solver in EXACT_SOLVERS.values()]


def time_portfolio(forecast: Forecast, spec: AuctionSpec) -> float:
    """Return the portfolio's CPU seconds on `spec`, censored at `forecast.cap`."""

    def solve_portfolio(packing: SetPacking, time_limit: float) -> SolverResult:
        results = [result for _, result in run_portfolio(packing, time_limit, forecast)]
        return results[-1] if results else SolverResult([])

    return measure_cpu_seconds(solve_portfolio, _prepare_packing(spec), forecast.cap)


class _LoadEstimator:
    """Exponentially decayed sums of recent wall-clock and CPU time, whose ratio is the machine's load."""

    wall_seconds = cpu_seconds = 1.0

    def record_run(self, wall_seconds: float, cpu_seconds: float) -> None:
        decay = math.exp(-cpu_seconds / 3)
        self.wall_seconds = decay * self.wall_seconds + wall_seconds
        self.cpu_seconds = decay * self.cpu_seconds + cpu_seconds


_load_estimator = _LoadEstimator()


def measure_cpu_seconds(solver: Solver, packing: SetPacking, cap: float) -> float:
    """Return the CPU seconds that `solver` needs to prove optimality on `packing`, censored at `cap`.

    A solver's time limit is in wall-clock time, so it is scaled by the machine's load. A run that reaches
    that limit before it has used `cap` CPU seconds is repeated with a longer limit.
    """
    time_limit = 1.15 * cap * _load_estimator.wall_seconds / _load_estimator.cpu_seconds
    while True:
        wall_start, cpu_start = monotonic(), thread_time()
        is_optimal = solver(packing, time_limit).optimal
        wall_seconds, cpu_seconds = monotonic() - wall_start, thread_time() - cpu_start
        _load_estimator.record_run(wall_seconds, cpu_seconds)
        if is_optimal or cpu_seconds >= cap:
            return min(cpu_seconds, cap)
        if wall_seconds < time_limit / 2:
            raise RuntimeError(
                f"the solver stopped unproved after {wall_seconds:.3g} s of its {time_limit:.3g} s limit"
            )
        time_limit *= 1.5 * cap / max(cpu_seconds, cap / 10)


def _prepare_packing(spec: AuctionSpec) -> SetPacking:
    _initialize_solvers()
    return SetPacking(spec.generate_auction())


@cache
def _initialize_solvers() -> None:
    """Run every solver once, so that imports and compilation are not part of any measurement."""
    packing = SetPacking(AuctionSpec("L3", 8, 8, 0).generate_auction())
    compute_features(packing)
    for solver in EXACT_SOLVERS.values():
        solver(packing, math.inf)
