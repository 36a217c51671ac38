"""The frames of live play, shared by client and server. `docs/reference/protocol.md` specifies them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

PROTOCOL = 1
PATH = "/api/play"
MAX_CLIENT_FRAME = 2**20
MAX_SERVER_FRAME = 64 * 2**20
MAX_AT_ONCE = 16
"""The maximum number of games that one connection may play or request concurrently."""
MAX_CAUSE = 400

Name = Annotated[str, Meta(max_length=200)]
Cause = Annotated[str, Meta(max_length=MAX_CAUSE)]
Counter = Annotated[int, Meta(ge=-1, lt=2**31)]
AttemptNumber = Annotated[int, Meta(ge=1, lt=2**31)]
CloseReason = Literal["token", "version", "request", "replaced", "quota", "flood", "complete", "closed"]


class Frame(Struct, tag_field="type", frozen=True):
    """One JSON text frame. Each subclass's `tag` is its `type` on the wire."""


# From the agent


class Hello(Frame, tag="hello", frozen=True):
    """The first frame of a connection."""

    protocol: int
    game: Name
    agent: Name = ""
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")] | None = None
    builtin: bool = False
    competition: Name | None = None
    practice: bool = False
    process: Name = ""
    """A random id that stays the same across the reconnections of one process."""
    resume: Annotated[dict[Counter, Counter], Meta(max_length=4 * MAX_AT_ONCE)] = {}
    """The last turn received in each unfinished game, by game id, or -1 if only the setup was received."""
    assignment: Name | None = None
    """The name of the assignment stage to play. `competition` disambiguates it."""
    attempt: AttemptNumber | None = None
    """The attempt that a reconnection continues, so that it never starts a further one."""


class Ready(Frame, tag="ready", frozen=True):
    """A request for one game. The server seats only agents that have sent one."""


class Action(Frame, tag="action", frozen=True):
    game_id: Counter
    turn: Counter
    action: Raw


class Pass(Frame, tag="pass", frozen=True):
    """The forfeit of a turn, which spares the other seats from waiting for its deadline."""

    game_id: Counter
    turn: Counter
    kind: Literal["invalid", "error"] = "error"
    cause: Cause = "the agent passed"
    field: Name | None = None


# From the server


class Welcome(Frame, tag="welcome", frozen=True):
    team: str
    running: list[int]
    """The ids of the games that this connection resumes. Their missed frames follow."""


class Attempt(Frame, tag="attempt", frozen=True):
    """An assignment connection's progress. One follows `Welcome`, and one precedes each game's `End`."""

    competition: str
    stage: str
    attempt: int
    """This attempt's number, from 1."""
    attempts: int
    games: int
    """The number of games in each attempt."""
    games_left: int
    """The number of this attempt's games that have not finished, running ones included."""
    game_id: int | None = None
    """The game whose `End` follows, or None after `Welcome`."""
    counted: float | None = None
    """What that game counted for, as a percentage of the reference agent's score."""
    mean: float | None = None
    """The mean percentage of this attempt's finished games."""
    points: float | None = None
    """This attempt's points, once it is complete and if the stage is graded."""
    best_points: float | None = None


class Start(Frame, tag="start", frozen=True):
    game_id: int
    competition: str
    stage: str | None
    kind: str
    setup: Raw


class Turn(Frame, tag="turn", frozen=True):
    game_id: int
    turn: int
    seconds: float
    """The seconds left to answer, or 0 if the turn has closed."""
    view: Raw


class Refused(Frame, tag="refused", frozen=True):
    """A turn on which this seat's action does not count."""

    game_id: int
    turn: int
    message: str


class End(Frame, tag="end", frozen=True):
    game_id: int
    result: Raw


class Aborted(Frame, tag="aborted", frozen=True):
    game_id: int
    reason: str


class Notice(Frame, tag="notice", frozen=True):
    """A message for the agent's owner. The connection stays open."""

    message: str


class Goodbye(Frame, tag="goodbye", frozen=True):
    """The reason for closing the connection. The client must not reconnect. Only "complete" is a success."""

    cause: CloseReason
    message: str


ClientFrame = Hello | Ready | Action | Pass
GameFrame = Start | Turn | Refused | End | Aborted
ServerFrame = Welcome | Attempt | GameFrame | Notice | Goodbye

encode = msgspec.json.Encoder().encode
client_frames: msgspec.json.Decoder[ClientFrame] = msgspec.json.Decoder(ClientFrame)
server_frames: msgspec.json.Decoder[ServerFrame] = msgspec.json.Decoder(ServerFrame)
answers: msgspec.json.Decoder[Action | Pass] = msgspec.json.Decoder(Action | Pass)


def encode_raw(message: object) -> Raw:
    """Encode a game's `message` as JSON, for embedding in a frame."""
    return Raw(encode(message))
