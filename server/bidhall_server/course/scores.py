"""The stored scores and cancelled games of a stage, and the results that are frozen when it closes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import null, select
from sqlalchemy.orm import Session

from bidhall_games.standings import Standing
from bidhall_server.db.game_repository import GameVisibility
from bidhall_server.db.models import GameRow, SeatRow, StageRow

NO_DEADLINE = datetime.max.replace(tzinfo=UTC)
ALL_GAMES = GameVisibility()
REGRADE_REASON = "the staff regraded its stage"


class SeatScore(NamedTuple):
    """One seat of a running or finished game. `ended` and `score` are None while it runs."""

    game_id: int
    slot: str
    started: datetime
    ended: datetime | None
    seat: int
    team_id: int | None
    submission_id: int | None
    name: str
    absent: bool
    excused: bool
    score: float | None
    reference: float | None
    missed_turns: int
    luck: dict[str, Any] | None
    figures: dict[str, Any] | None


@dataclass
class Cancellation:
    """The aborted and void games of one slot."""

    first_started: datetime
    replay_deadline: datetime = NO_DEADLINE
    team_ids: set[int] = field(default_factory=set)
    """The teams that were present in any of them."""
    first_finished: datetime | None = None
    """When the earliest void game had ended."""
    was_aborted: bool = False
    regrade_seed: int | None = None
    """The seed to play the slot with, if its last void game was regraded."""


class AttemptResult(msgspec.Struct, frozen=True):
    """The grade of one attempt that can no longer change. A tournament is one attempt for each team."""

    team_id: int
    points: float
    credited_at: datetime | None
    """Whoever was in the team at this time keeps the points after leaving it."""


class Results(msgspec.Struct):
    """A stage's results. They are stored as JSON under these field names."""

    standings: list[Standing]
    """Each `entrant` is a team id."""
    attempts: list[AttemptResult]


def load_seat_scores(
    session: Session,
    stage_id: int,
    *,
    team_id: int | None = None,
    with_house: bool = False,
    with_figures: bool = False,
    visibility: GameVisibility = ALL_GAMES,
) -> list[SeatScore]:
    """Load the seats of a stage's running and finished games: of `team_id`, or by default of every team."""
    games, seats = GameRow.__table__.c, SeatRow.__table__.c
    query = (
        select(
            seats.game_id,
            *games["slot", "started", "ended"],
            *seats[
                "seat",
                "team_id",
                "submission_id",
                "name",
                "absent",
                "excused",
                "score",
                "reference",
                "missed_turns",
            ],
            *(seats["luck", "figures"] if with_figures else (null().label("luck"), null().label("figures"))),
        )
        .join_from(GameRow, SeatRow)
        # Filtering by slot, and not by status, keeps the query on the stage's own index.
        .where(GameRow.stage_id == stage_id, GameRow.slot.is_not(None), visibility.to_condition())
    )
    if team_id is not None:
        query = query.where(SeatRow.team_id == team_id)
    elif not with_house:
        query = query.where(SeatRow.team_id + 0 > 0)  # the sum keeps SQLite off the index of all teams' seats
    rows = map(SeatScore._make, session.connection().execute(query))
    return sorted(rows, key=lambda row: (row.game_id, row.seat))


def load_cancellations(session: Session, stage_id: int) -> dict[str, Cancellation]:
    """Load the cancelled games of the stage `stage_id`, by slot."""
    games = GameRow.__table__.c[
        "cancelled_slot", "replay_deadline", "status", "reason", "seed", "started", "ended"
    ]
    query = (
        select(*games, SeatRow.team_id, SeatRow.absent)
        .join_from(GameRow, SeatRow)
        .where(GameRow.stage_id == stage_id, GameRow.cancelled_slot.is_not(None))
        .order_by(GameRow.id)
    )
    cancellations: dict[str, Cancellation] = {}
    for row in session.execute(query):
        cancellation = cancellations.setdefault(row.cancelled_slot, Cancellation(row.started))
        cancellation.replay_deadline = row.replay_deadline or NO_DEADLINE
        if row.team_id is not None and not row.absent:
            cancellation.team_ids.add(row.team_id)
        if row.status == "void":
            cancellation.first_finished = cancellation.first_finished or row.ended
            cancellation.regrade_seed = int(row.seed) if row.reason == REGRADE_REASON else None
        else:
            cancellation.was_aborted = True
    return cancellations


def load_frozen_results(session: Session, stage_id: int) -> Results | None:
    """Load the results of the stage `stage_id`, or return None if it is not closed."""
    results = session.scalar(select(StageRow.results).where(StageRow.id == stage_id))
    return None if results is None else msgspec.convert(results, Results)
