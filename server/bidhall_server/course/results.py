"""From a stage's stored games to its standings and each team's points."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy.orm import Session

from bidhall_games.standings import ScoreEntry, Standing, standings
from bidhall_server.course.scores import AttemptResult, Results, load_frozen_results, load_seat_scores
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages.base import ScoredAttempt, Stage


def get_results(session: Session, course: Course, stage: Stage, now: datetime) -> Results:
    """Return the frozen results of `stage` or, if it is not closed, its results at `now`."""
    if frozen := load_frozen_results(session, stage.id):
        return frozen
    attempts = stage.score_attempts(
        load_seat_scores(session, stage.id, with_house=bool(stage.house_entrants), with_figures=True), now
    )
    return Results(_rank_teams(course, stage, attempts), grade_attempts(stage, attempts))


def get_attempt_results(session: Session, stage: Stage, now: datetime) -> list[AttemptResult]:
    """Return `get_results(...).attempts`, without the cost of the standings."""
    if frozen := load_frozen_results(session, stage.id):
        return frozen.attempts
    return grade_attempts(stage, stage.score_attempts(load_seat_scores(session, stage.id), now))


def grade_attempts(stage: Stage, attempts: Iterable[ScoredAttempt]) -> list[AttemptResult]:
    """Return the points of the final `attempts`. One with no game to average has none, rather than 0."""
    return [
        AttemptResult(attempt.team_id, points, attempt.credited_at)
        for attempt in attempts
        if attempt.is_final and attempt.mean is not None and stage.state != "waiting"
        if (points := stage.config.get_points(attempt.mean, attempt.late_days)) is not None
    ]


def get_team_points(attempts: Iterable[AttemptResult]) -> dict[int, float]:
    """Return each team's best points, by team id."""
    return {attempt.team_id: attempt.points for attempt in sorted(attempts, key=lambda each: each.points)}


def _rank_teams(course: Course, stage: Stage, attempts: Sequence[ScoredAttempt]) -> list[Standing]:
    """Rank each team by its best final attempt or, if it has none, by the one in progress."""
    scored = (attempt for attempt in attempts if attempt.mean is not None)
    best = {attempt.team_id: attempt for attempt in sorted(scored, key=lambda each: _get_merit(stage, each))}
    # Ties are listed by name, so the public name keeps the order from revealing a private one.
    names = {team_id: course.teams[team_id].public_name for team_id in stage.standings_team_ids}
    names |= {
        entrant_id: f"{agent}\n" for entrant_id, agent in stage.house_entrants.items()
    }  # unlike any team's
    entries = [entry for attempt in best.values() for entry in _to_entries(names[attempt.team_id], attempt)]
    team_ids = {name: team_id for team_id, name in names.items()}
    return [replace(row, entrant=str(team_ids[row.entrant])) for row in standings(entries, team_ids)]


def _get_merit(stage: Stage, attempt: ScoredAttempt) -> tuple[bool, float, float]:
    mean = attempt.mean or 0.0
    return attempt.is_final, stage.config.get_points(mean, attempt.late_days) or 0.0, mean


def _to_entries(name: str, attempt: ScoredAttempt) -> list[ScoreEntry]:
    entries = [ScoreEntry(name, -1 - index, 0.0, absent=True) for index in range(attempt.forfeited_count)]
    for seat, counted in attempt.seats:
        if seat.absent:
            entries.append(ScoreEntry(name, seat.game_id, counted, absent=True))
        else:
            luck, figures = seat.luck or {}, seat.figures or {}
            entries.append(
                ScoreEntry(name, seat.game_id, counted, seat.score, False, seat.missed_turns, luck, figures)
            )
    return entries
