"""The empirical hardness study: measure running times, fit models, and use them to generate hard auctions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bidhall.errors import brief, suggest_name
from bidhall.winner_determination import FAMILIES
from bidhall_lab.errors import LabError
from bidhall_lab.winner_determination.analysis import HardnessAnalysis
from bidhall_lab.winner_determination.report import HardnessReport
from bidhall_lab.winner_determination.sampling import sample_specs
from bidhall_lab.winner_determination.timing import (
    TimedAuction,
    measure_features,
    time_exact_solvers,
    time_portfolio,
)
from bidhall_lab.winner_determination.tuning import HardnessTuner
from bidhall_theory.winner_determination.generation import AuctionSpec, resolve_family_name
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS
from bidhall_workers import Failure, Workers

MIN_INSTANCES, MAX_INSTANCES = 20, 5000
TUNING_GOODS, TUNING_BIDS = 128, 300
"""The size of the tuned auctions, unless the study fixes a size."""


def hardness(
    instances: int = 1000,
    *,
    families: Sequence[str] = FAMILIES,
    goods: int | None = None,
    bids: int | None = None,
    cap: float = 2.5,
    solver: str = "highs",
    tuned: int = 24,
    seed: int = 0,
    workers: Workers | None = None,
) -> HardnessReport:
    """Time every exact solver on `instances` auctions, for up to `cap` CPU seconds each, and model the times.

    The auctions come from `families`. If `goods` or `bids` is None, it varies between auctions. The report
    explains the times of `solver`. The portfolio is timed on `tuned` auctions from each generation method.
    Raise `LabError` or `RulesError` for an invalid argument, and `LabError` if too many jobs fail.
    """
    workers = workers or Workers()
    _validate_options(instances, cap, solver, workers)
    families = list(map(resolve_family_name, families or FAMILIES))
    specs = sample_specs(instances, families, seed, goods, bids)
    for spec in specs:
        spec.resolve_parameters()  # raises for an invalid size before any job starts
    failed_jobs: list[tuple[Any, Failure]] = []

    def run_jobs(label: str, function: Any, jobs: Sequence[Any]) -> list[Any]:
        with workers.track_progress(label, len(jobs)):
            results = list(workers.map(function, jobs))
        failed_jobs.extend(pair for pair in zip(jobs, results, strict=True) if isinstance(pair[1], Failure))
        return [None if isinstance(result, Failure) else result for result in results]

    with workers:
        measurements = run_jobs("Measuring", measure_features, specs)
        solver_seconds = run_jobs("Solving", partial(time_exact_solvers, cap), specs)
        rows = zip(specs, measurements, solver_seconds, strict=True)
        auctions = [TimedAuction(*row) for row in rows if None not in row]
        if len(auctions) < MIN_INSTANCES:
            raise LabError(
                f"only {len(auctions)} auctions could be timed; the first failure: {failed_jobs[0][1].cause}"
            )
        analysis = HardnessAnalysis(auctions, cap)

        tuner = HardnessTuner(goods or TUNING_GOODS, bids or TUNING_BIDS, analysis.forecast)
        trials = [(families[index % len(families)], seed * tuned + index) for index in range(tuned)]
        untuned_specs = [
            AuctionSpec(family, tuner.good_count, tuner.bid_count, trial_seed)
            for family, trial_seed in trials
        ]
        single_family_jobs = [([family], trial_seed) for family, trial_seed in trials]
        all_family_jobs = [(families, trial_seed) for _, trial_seed in trials]
        specs_by_method = {
            "untuned": untuned_specs,
            "tuned within each family": run_jobs("Tuning", tuner, single_family_jobs),
            "tuned across families": run_jobs("Tuning", tuner, all_family_jobs),
        }
        seconds_by_method = {}
        for method, method_specs in specs_by_method.items():
            times = run_jobs(
                "Solving", partial(time_portfolio, analysis.forecast), list(filter(None, method_specs))
            )
            seconds_by_method[method] = [seconds for seconds in times if seconds is not None]
    return HardnessReport(
        analysis, solver, (tuner.good_count, tuner.bid_count), seconds_by_method, failed_jobs
    )


def _validate_options(instances: int, cap: float, solver: str, workers: Workers) -> None:
    if instances not in range(MIN_INSTANCES, MAX_INSTANCES + 1):
        raise LabError(
            f"a study takes {MIN_INSTANCES} to {MAX_INSTANCES:,} instances, not {brief(instances)}"
        )
    if solver not in EXACT_SOLVERS:
        raise LabError(f"there is no exact solver {brief(solver)}; {suggest_name(solver, EXACT_SOLVERS)}")
    if not 0.01 <= cap <= 10**5:
        raise LabError(f"cap must be from 0.01 to 100,000 seconds, not {brief(cap)}")
    if workers.timeout and workers.timeout < (min_timeout := 2 * len(EXACT_SOLVERS) * cap):
        raise LabError(
            f"a cap of {cap:g} s needs a timeout of {min_timeout:g} s or more, not {workers.timeout:g} s, "
            "or the jobs for hard auctions time out; raise the timeout or lower the cap"
        )
