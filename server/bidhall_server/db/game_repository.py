"""Storing and querying games."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, bindparam, delete, exists, insert, select, true, update
from sqlalchemy.orm import Session, aliased

from bidhall_games import Record
from bidhall_server.db.models import GameRow, GameStatus, RecordRow, SeatRow, get_current_time
from bidhall_server.errors import NotFoundError

PRACTICE_WINDOW = timedelta(hours=24)
# Built once and executed without the ORM, since agents wait for these between games.
_INSERT_GAME = insert(GameRow).values(status="running").returning(GameRow.id)
_FINISH_GAME = update(GameRow).where(GameRow.id == bindparam("game_id"), GameRow.status == "running")
_UPDATE_SEAT = update(SeatRow).where(
    SeatRow.game_id == bindparam("where_game_id"), SeatRow.seat == bindparam("where_seat")
)


@dataclass(frozen=True)
class FinishedGame:
    """A game that has ended and is ready to be stored."""

    game_id: int
    record: Record
    references: Mapping[int, float]
    """In an assignment, the reference agent's score by seat."""
    ended: datetime
    logs: Mapping[int, str] = field(default_factory=dict)
    """The log of each sandboxed seat."""


@dataclass(frozen=True)
class GameVisibility:
    """Which games a query may return: all but the hidden ones, and those that `own_team_id` has a seat in."""

    hidden_kinds: Collection[str] = ()
    hidden_competition_ids: Collection[int] = ()
    own_team_id: int | None = None

    def to_condition(self) -> ColumnElement[bool]:
        if not self.hidden_kinds and not self.hidden_competition_ids:
            return true()
        is_public = GameRow.kind.not_in(self.hidden_kinds) & GameRow.competition_id.not_in(
            self.hidden_competition_ids
        )
        if self.own_team_id is None:
            return is_public
        own_seat = aliased(SeatRow)
        return is_public | exists().where(
            own_seat.game_id == GameRow.id, own_seat.team_id == self.own_team_id
        )


@dataclass(frozen=True)
class GameFilter:
    """Conditions on a list of games. None matches every game."""

    competition_id: int | None = None
    stage_id: int | None = None
    team_id: int | None = None
    game: str | None = None
    status: GameStatus | None = None
    before_id: int | None = None


def to_storable_text(text: str) -> str:
    """Replace what PostgreSQL's text type cannot hold, in `text` that an agent wrote."""
    return text.encode(errors="replace").decode().replace("\x00", "\ufffd")


def insert_game(session: Session, game: Mapping[str, Any], seats: Sequence[Mapping[str, Any]]) -> int:
    """Store a running game from the column values of `game` and `seats`, and return its id."""
    connection = session.connection()
    game_id = connection.execute(_INSERT_GAME, game).scalar_one()
    connection.execute(
        insert(SeatRow), [{"game_id": game_id, "seat": index, **seat} for index, seat in enumerate(seats)]
    )
    return game_id


def finish_game(session: Session, game: FinishedGame) -> None:
    """Store the record and scores of `game`, unless it is no longer running. This is idempotent."""
    connection, record = session.connection(), game.record
    values = {"game_id": game.game_id, "status": "finished", "ended": game.ended}
    if not connection.execute(_FINISH_GAME, values).rowcount:
        return
    missed_turns = Counter(fault.seat for fault in record.faults)
    durations = [seconds[~np.isnan(seconds)].tolist() for seconds in record.seconds.T]
    seats = [
        {
            "where_game_id": game.game_id,
            "where_seat": seat,
            "agent": player.agent,
            "sha256": player.sha256,
            "role": record.roles[seat] if record.roles else None,
            "score": record.scores[seat],
            "reference": game.references.get(seat),
            "missed_turns": missed_turns[seat],
            "mean_seconds": fmean(durations[seat]) if durations[seat] else None,
            "max_seconds": max(durations[seat], default=None),
            "luck": record.luck[seat],
            "figures": record.figures[seat],
            "log": to_storable_text(game.logs[seat]) if seat in game.logs else None,
        }
        for seat, player in enumerate(record.players)
    ]
    connection.execute(_UPDATE_SEAT, seats)
    connection.execute(insert(RecordRow), {"game_id": game.game_id, "data": record.to_bytes()})


def reserve_practice_game(session: Session, competition_id: int, team_id: int, quota: int) -> bool:
    """Return whether the team is within `quota`. If so, delete its practice games beyond that many."""
    games = session.execute(
        select(GameRow.id, GameRow.started)
        .join(SeatRow)
        .where(
            SeatRow.team_id == team_id, GameRow.kind == "practice", GameRow.competition_id == competition_id
        )
        .order_by(GameRow.id.desc())
    ).all()
    window_start = get_current_time() - PRACTICE_WINDOW
    if sum(started > window_start for _, started in games) >= quota:
        return False
    old_ids = [game_id for game_id, _ in games[quota - 1 :]]
    session.execute(delete(GameRow).where(GameRow.id.in_(old_ids), GameRow.status != "running"))
    return True


def get_game(session: Session, game_id: int, visibility: GameVisibility) -> GameRow:
    """Return the game `game_id`. Raise `NotFoundError` if it does not exist or `visibility` hides it."""
    game = session.scalar(select(GameRow).where(GameRow.id == game_id, visibility.to_condition()))
    if game is None:
        raise NotFoundError(f"there is no game {game_id}")
    return game


def list_games(
    session: Session, filters: GameFilter, visibility: GameVisibility, limit: int
) -> Sequence[GameRow]:
    """Return the newest `limit` games that match `filters` and `visibility`."""
    query, id_column = select(GameRow), GameRow.id
    if filters.team_id is not None:  # ordering by the seat's column reads the team's index in order
        query, id_column = query.join(SeatRow).where(SeatRow.team_id == filters.team_id), SeatRow.game_id
    for column, value in (
        (GameRow.competition_id, filters.competition_id),
        (GameRow.stage_id, filters.stage_id),
        (GameRow.game, filters.game),
        (GameRow.status, filters.status),
    ):
        if value is not None:
            query = query.where(column == value)
    if filters.before_id is not None:
        query = query.where(id_column < filters.before_id)
    return session.scalars(
        query.where(visibility.to_condition()).order_by(id_column.desc()).limit(limit)
    ).all()


def get_record_bytes(session: Session, game: GameRow) -> bytes:
    """Return the record file of `game`. Raise `NotFoundError` if it did not finish."""
    if (row := session.get(RecordRow, game.id)) is None:
        raise NotFoundError(f"game {game.id} has no record, because it is {game.status}")
    return row.data
