"""Scoring estimators against the ground truth, and comparing each with a naive estimator."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from bidhall.loader import AgentSpec
from bidhall_agents.ad_auctions.estimators import Priors, load_priors
from bidhall_games.plots import escape_plotly_text
from bidhall_games.standings import estimate_mean
from bidhall_games.tables import Table
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.ad_auctions.predictions.evaluation import (
    EstimatorScore,
    GameEvaluation,
    evaluate_new_game,
    evaluate_record,
)
from bidhall_lab.ad_auctions.predictions.loader import EstimatorSpec, load_estimators
from bidhall_lab.ad_auctions.predictions.quantities import QUANTITIES
from bidhall_lab.ad_auctions.predictions.truth import RecordSource, find_records
from bidhall_lab.arena import Arena, PathName
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import FailedGame, Fixture
from bidhall_lab.reports import Report, build_error_bars, build_table, create_figure
from bidhall_workers import Failure, Workers

DEFAULT_HOUSE = ("tactex", "attac", "shade", "starter", "baseline")
"""The house agents of new games. Some of them use spend limits, and some do not."""
_UNITS = {quantity.name: quantity.unit for quantity in QUANTITIES}


def predictions(
    estimators: Sequence[EstimatorSpec] = (),
    records: Sequence[RecordSource] = (),
    *,
    agent: AgentSpec | None = None,
    arena: Arena | None = None,
    games: int = 20,
    priors: Priors | PathName | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> "Predictions":
    """Score `estimators` (by default, all built-in ones), giving each only the messages of one seat.

    An estimator is a class, a built-in class's name, `file.py:Class` or `module:Class`. With `records`, the
    scores come from the seats named `agent`, or from all seats. Otherwise `agent` (by default `tactex`)
    plays `games` new games in `arena`, and the scores come from its seat.

    An estimator that fails in any game is reported, and gets no mean error. Raise `LabError` for an invalid
    argument or an unreadable record.
    """
    workers = workers or Workers()
    loaded = load_estimators(estimators)
    priors = priors if priors is None or isinstance(priors, Priors) else load_priors(priors)
    jobs: list[Any] = find_records(records)
    if records:
        evaluate: Any = partial(evaluate_record, loaded, priors, None if agent is None else str(agent))
    else:
        arena = arena or Arena(GAME, house=DEFAULT_HOUSE)
        if games < 1:
            raise LabError(f"games is {games}; it must be at least 1 unless records are given")
        factory = arena.load(agent or "tactex")
        jobs = [Fixture.solo(arena, factory, seed, index) for index in range(games)]
        evaluate = partial(evaluate_new_game, loaded, priors)

    report = Predictions()
    with workers.track_progress("Scoring", len(jobs)):
        for job, outcome in zip(jobs, workers.map(evaluate, jobs), strict=True):
            if isinstance(outcome, Failure) and records:
                raise LabError(f"{job}: {outcome.cause}\n{outcome.traceback}".rstrip())
            if isinstance(outcome, Failure):
                report.failures.append(FailedGame(job[0], outcome))
            elif outcome.seats:
                report.games.append(outcome)
    if records and not report.games:
        raise LabError(f"no seat in those records is named {str(agent)!r}")
    return report


class Predictions(Report):
    """The estimators' scores. `rows()` has a row for each game, seat, quantity and estimator."""

    def __init__(self) -> None:
        super().__init__()
        self.games: list[GameEvaluation] = []

    def get_findings(self) -> list[dict[str, Any]]:
        """Return each mean error, and the percentage of the naive error that it saves, with its interval."""
        grouped: defaultdict[tuple[str, str], defaultdict[int, list[EstimatorScore]]]
        grouped = defaultdict(lambda: defaultdict(list))
        for index, game in enumerate(self.games):
            for score in game.scores:
                grouped[score.quantity, score.estimator][index].append(score)
        failed_names = {name for game in self.games for name in game.failures}
        return [
            {"quantity": quantity, "estimator": estimator, "unit": _UNITS[quantity]}
            | _summarize_scores(list(games.values()), estimator in failed_names)
            for (quantity, estimator), games in grouped.items()
        ]

    def summarize_estimator_failures(self) -> list[dict[str, Any]]:
        """Return a row for each failed estimator, with its number of failed games and the first cause."""
        return [
            {"estimator": name, "games": len(failures), "first cause": failures[0][1].cause}
            for name, failures in self._group_failures().items()
        ]

    def has_failures(self) -> bool:
        return super().has_failures() or any(game.failures for game in self.games)

    def list_warnings(self, options: Sequence[str] = ()) -> list[str]:
        lines = super().list_warnings(options)
        for name, failures in self._group_failures().items():
            seed, failure = failures[0]
            lines.append(
                f"Warning: {name} failed in {len(failures):,} of {len(self.games):,} games, "
                "so it has no mean error."
            )
            lines.append(f"Seed {seed}: {failure.cause}")
            if failure.traceback:
                lines.append(failure.traceback.rstrip())
        return lines

    def tables(self) -> list[Table]:
        tables = [build_table(f"Mean errors over {len(self.games):,} games", self.get_findings())]
        if failure_rows := self.summarize_estimator_failures():
            tables.append(build_table("Estimators that failed", failure_rows))
        return [table for table in tables if table.columns]

    def rows(self) -> Iterator[dict[str, Any]]:
        return (score._asdict() for game in self.games for score in game.scores)

    def data(self) -> dict[str, Any]:
        failures = [
            {"estimator": name, "seed": game.seed, **vars(failure)}
            for game in self.games
            for name, failure in game.failures.items()
        ]
        return {"games": len(self.games), "findings": self.get_findings(), "estimator_failures": failures}

    def figure(self) -> Any:
        rows = self.get_findings()[::-1]
        saved, lows, highs = ([row[name] for row in rows] for name in ("% saved", "95% low", "95% high"))
        names = [escape_plotly_text(f"{row['quantity']}: {row['estimator']}") for row in rows]
        figure = create_figure("Estimators against the naive estimator", "% of its error saved", "")
        return figure.add_bar(x=saved, y=names, error_x=build_error_bars(saved, lows, highs), orientation="h")

    def _group_failures(self) -> dict[str, list[tuple[int, Failure]]]:
        """Return the seed and the failure of each failed game, by estimator name."""
        failures = defaultdict(list)
        for game in self.games:
            for name, failure in game.failures.items():
                failures[name].append((game.seed, failure))
        return failures


def _summarize_scores(games: list[list[EstimatorScore]], has_failed: bool) -> dict[str, float | None]:
    """Return the numeric columns of one finding, given its scores by game and seat."""
    # The seats of one game share its hidden state, so each game is one observation.
    naive = fmean(fmean(score.naive for score in scores) for scores in games)
    error = saved = low = high = None
    # Errors have no upper bound, so any finite substitute for a failed game could improve the mean.
    if not has_failed:
        gains = estimate_mean([fmean(score.naive - score.error for score in scores) for scores in games])
        error = naive - gains[0]
        saved, low, high = (100 * gain / naive if naive and gain is not None else None for gain in gains)
    return {"error": error, "naive": naive, "% saved": saved, "95% low": low, "95% high": high}
