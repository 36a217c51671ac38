"""Requests and responses for games."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from bidhall_games.record import FaultKind
from bidhall_server.db.models import MAX_ID, GameKind, GameStatus
from bidhall_server.schemas.base import Schema
from bidhall_server.schemas.competition_config import ShortText

MAX_PAGE_SIZE = 200
SeatState = Literal["thinking", "answered", "late", "away"]


class GameQuery(Schema):
    competition: ShortText | None = None
    stage: ShortText | None = None
    team: ShortText | None = None
    game: ShortText | None = None
    status: GameStatus | None = None
    before: int | None = Field(default=None, ge=0, le=MAX_ID)
    limit: int = Field(default=50, ge=1, le=MAX_PAGE_SIZE)


class SeatResponse(Schema):
    seat: int
    name: str
    """The team, or the house agent."""
    house: bool
    absent: bool
    """Whether a house agent replaced the team. `score` is then the house agent's."""
    score: float | None
    """While the game runs, the score as far as it has been reported to the seat itself."""
    missed_turns: int
    state: SeatState | None = None
    """What a team's agent is doing, while the game runs."""
    counts: float | None = None
    """What a finished game of a stage counts for. Until the record opens, this and the fields below are
    shown only to the seat's own team and to the staff."""
    reference: float | None = None
    """In an assignment, the reference agent's score."""
    submission: int | None = None
    """The id of the submission that played."""
    agent: str | None = None
    sha256: str | None = None
    role: str | None = None
    mean_seconds: float | None = None
    max_seconds: float | None = None


class GameResponse(Schema):
    id: int
    game: str
    competition: str
    stage: str | None
    kind: GameKind
    attempt: int | None
    """In an assignment, the attempt that the game belongs to, from 1."""
    status: GameStatus
    reason: str | None
    """Why the game was aborted or voided."""
    started: datetime
    ended: datetime | None
    turn: int | None = None
    """The turn that a running game has reached, of at most `turns`."""
    turns: int | None = None
    record_open: bool
    """Whether this token may read the whole record."""
    seed: str | None
    """In decimal, once the record is open."""
    seats: list[SeatResponse]


class GameListResponse(Schema):
    games: list[GameResponse]
    next: int | None
    """Pass this as `before` for the next page."""


class FaultResponse(Schema):
    turn: int
    kind: FaultKind
    message: str


class SeatDetailResponse(Schema):
    seat: SeatResponse
    turns: list[dict[str, Any]]
    """The seat's actions and observations, as rows of the game's first table."""
    faults: list[FaultResponse]
    """The turns on which its action did not count, and why."""
    seconds: list[float | None]
    """Its thinking time on each turn."""
    log: str | None
    """What its submission wrote to standard error, for its own team and the staff."""


class TableResponse(Schema):
    name: str
    title: str
    columns: list[str]
    rows: int
