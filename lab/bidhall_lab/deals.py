"""Score agents on the same deals. A deal is a seed, a seat and a role, so luck cancels between agents."""

import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall.loader import AgentFactory
from bidhall_games.standings import estimate_mean
from bidhall_games.statistics import Floats
from bidhall_lab.arena import Arena
from bidhall_lab.fixtures import FailedGame, Fixture, get_game_summary, play_games
from bidhall_lab.reports import Report
from bidhall_workers import Workers

Contender = tuple[Arena, AgentFactory]
"""An arena, and the agent that plays against its house agents."""


class Estimate(NamedTuple):
    """Holds a mean and the bounds of its 95% interval. Each is `None` if too few games finished."""

    mean: float | None
    low: float | None
    high: float | None

    @classmethod
    def from_scores(cls, scores: Floats) -> "Estimate":
        """Estimate the mean of `scores`, ignoring NaN."""
        valid_scores = scores[~np.isnan(scores)]
        return cls(*estimate_mean(valid_scores.tolist())) if len(valid_scores) else cls(None, None, None)

    def to_cells(self, name: str) -> dict[str, float | None]:
        """Return three table cells. The mean's column is `name`."""
        return {name: self.mean, "95% low": self.low, "95% high": self.high}


class FailedScore(float):
    """Marks the score of an agent that failed. Its value is the report's `failure_score` after that deal."""


def play_deals(
    contenders: Sequence[Contender], deals: range, seed: int, workers: Workers, report: Report
) -> Generator[list[float], None, None]:
    """Yield the scores of `contenders` for each index in `deals` of the run with `seed`, in order.

    A contender that failed gets a `FailedScore`. A game without a result gives NaN. Every game is passed to
    `report.record_outcome`.
    """
    result_games, job_games = tee(
        Fixture.solo(*contender, seed, deal) for deal in deals for contender in contenders
    )
    scores: list[float | None] = []
    with closing(play_games((fixture for fixture, _ in job_games), workers)) as games:
        for (fixture, outcome), (_, seat) in zip(games, result_games, strict=True):
            report.record_outcome(fixture, outcome)
            if isinstance(outcome, FailedGame) and seat in outcome.seat_failures:
                scores.append(None)
            else:
                scores.append(summary.scores[seat] if (summary := get_game_summary(outcome)) else math.nan)
            if len(scores) == len(contenders):
                yield [FailedScore(report.failure_score) if score is None else score for score in scores]
                scores = []


def build_score_matrix(deals: Iterable[Sequence[float]], report: Report) -> tuple[Floats, NDArray[np.int64]]:
    """Return the scores of `play_deals` by deal and contender, and each contender's number of failures.

    Every failure counts as the `failure_score` that `report` has after the last of `deals`.
    """
    rows = [
        np.array([-np.inf if isinstance(score, FailedScore) else score for score in deal]) for deal in deals
    ]
    scores = np.array(rows)
    is_failed = np.isneginf(scores)
    return np.where(is_failed, report.failure_score, scores), is_failed.sum(axis=0)


def to_optional_score(score: float) -> float | None:
    """Return `score`, or `None` if it is NaN because the game has no result."""
    return None if math.isnan(score) else float(score)
