"""Scoring estimators on one game, in a worker. One estimator's failure does not affect the others."""

import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bidhall_agents.ad_auctions.estimators import Estimator, Priors
from bidhall_games import Record
from bidhall_lab.ad_auctions.predictions.loader import (
    LoadedEstimator,
    import_estimator_class,
    list_quantities,
)
from bidhall_lab.ad_auctions.predictions.quantities import QUANTITIES, Quantity
from bidhall_lab.ad_auctions.predictions.truth import EstimationTruth
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import Fixture
from bidhall_workers import Failure
from bidhall_workers.components import add_failure, get_failures, is_supervised, set_running_component


class EstimatorScore(NamedTuple):
    """One estimator's mean error on one quantity, from one seat of one game."""

    seed: int
    seat: int
    quantity: str
    estimator: str
    error: float
    """The mean error; infinity if the estimator failed in this game."""
    naive: float
    """The naive estimator's mean error."""


class GameEvaluation(NamedTuple):
    """The results of every estimator on one game."""

    seed: int
    seats: list[int]
    scores: list[EstimatorScore]
    failures: dict[str, Failure]
    """By estimator name."""


def evaluate_new_game(
    estimators: Sequence[LoadedEstimator], priors: Priors | None, job: tuple[Fixture, int]
) -> GameEvaluation:
    """Play the fixture of `job`, and score `estimators` from the seat of `job`."""
    fixture, seat = job
    return _evaluate_game(estimators, priors, EstimationTruth(fixture.play()), [seat])


def evaluate_record(
    estimators: Sequence[LoadedEstimator],
    priors: Priors | None,
    agent_name: str | None,
    source: Record | Path,
) -> GameEvaluation:
    """Score `estimators` on `source`, from the seats named `agent_name`, or from all seats if it is None."""
    truth = EstimationTruth(source)
    seats = [seat for seat, name in enumerate(truth.record.names) if agent_name in (None, name)]
    return _evaluate_game(estimators, priors, truth, seats)


class _SeatEvaluator:
    """Runs estimators on the observations of `seat`, and compares their estimates with `truth`."""

    def __init__(self, truth: EstimationTruth, seat: int, priors: Priors | None) -> None:
        self._truth, self._seat, self._priors = truth, seat, priors
        # Each estimator unpickles its own copy, so that it cannot modify another estimator's input.
        self._pickled_observations = pickle.dumps(list(truth.iter_observations(seat)))

    def compute_mean_errors(
        self, estimator_class: type[Estimator], quantities: Sequence[Quantity]
    ) -> dict[str, float]:
        """Return the mean error of `estimator_class` on each of `quantities` that has any true values."""
        setup = self._truth.setups[self._seat]
        estimator = estimator_class(setup, self._priors)
        sums = {quantity.name: 0.0 for quantity in quantities}
        counts = dict.fromkeys(sums, 0)

        def add_errors(timing: str, day: int) -> None:
            for quantity in quantities:
                if quantity.timing == timing and day < setup.days:
                    try:
                        errors = quantity.compute_errors(estimator, self._truth, self._seat, day)
                    except LabError as error:
                        raise LabError(f"{quantity.name} for day {day}: {error}") from None
                    sums[quantity.name] += errors.sum()
                    counts[quantity.name] += errors.size

        for day in range(setup.rules.report_delay):
            add_errors("bid day", day)
        for day, observation in enumerate(pickle.loads(self._pickled_observations)):
            estimator.observe(observation)
            add_errors("report day", day)
            add_errors("bid day", day + setup.rules.report_delay)
        add_errors("game end", setup.days - 1)
        return {name: float(sums[name] / count) for name, count in counts.items() if count}

    def compute_naive_errors(self, quantities: Sequence[Quantity]) -> dict[str, float]:
        """Return the naive estimators' mean errors on `quantities`, in that order."""
        errors: dict[str, float] = {}
        for naive_class in dict.fromkeys(quantity.naive_class for quantity in quantities):
            own_quantities = [quantity for quantity in quantities if quantity.naive_class is naive_class]
            errors |= self.compute_mean_errors(naive_class, own_quantities)
        return {quantity.name: errors[quantity.name] for quantity in quantities if quantity.name in errors}


def _evaluate_game(
    estimators: Sequence[LoadedEstimator], priors: Priors | None, truth: EstimationTruth, seats: list[int]
) -> GameEvaluation:
    seed = truth.record.seed
    if not seats:
        return GameEvaluation(seed, seats, [], {})
    evaluators = {seat: _SeatEvaluator(truth, seat, priors) for seat in seats}
    results = [_run_guarded(index, estimator, evaluators) for index, estimator in enumerate(estimators)]
    quantity_names = {name for estimator in estimators for name in estimator.quantity_names}
    quantities = [quantity for quantity in QUANTITIES if quantity.name in quantity_names]

    scores = []
    for seat, evaluator in evaluators.items():
        for name, naive_error in evaluator.compute_naive_errors(quantities).items():
            for estimator, result in zip(estimators, results, strict=True):
                if name in estimator.quantity_names:
                    error = math.inf if isinstance(result, Failure) else result[seat][name]
                    scores.append(EstimatorScore(seed, seat, name, estimator.name, error, naive_error))
    failures = {
        estimator.name: result
        for estimator, result in zip(estimators, results, strict=True)
        if isinstance(result, Failure)
    }
    return GameEvaluation(seed, seats, scores, failures)


def _run_guarded(
    index: int, estimator: LoadedEstimator, evaluators: dict[int, _SeatEvaluator]
) -> dict[int, dict[str, float]] | Failure:
    """Return the mean errors of `estimator` by seat and quantity, or its failure.

    The estimator is the job's component `index`. If it hangs or ends the process, the worker pool runs the
    job again with that failure in `get_failures()`.
    """
    if isinstance(estimator.origin, Failure):
        return estimator.origin
    if failure := get_failures().get(index):
        return failure
    set_running_component(index)
    try:
        estimator_class = import_estimator_class(estimator.origin)
        quantities = list_quantities(estimator_class)
        return {
            seat: evaluator.compute_mean_errors(estimator_class, quantities)
            for seat, evaluator in evaluators.items()
        }
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) and not is_supervised():
            raise  # the user's Ctrl-C
        failure = Failure("error", str(error)) if isinstance(error, LabError) else Failure.from_error(error)
        add_failure(index, failure)
        return failure
    finally:
        set_running_component(None)
