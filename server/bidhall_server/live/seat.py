"""A team's seat in a running game: the frames that it was sent, and how long the game waits for it."""

import math
from time import monotonic
from typing import Literal, NamedTuple, Protocol

import msgspec

from bidhall.protocol import Aborted, Action, End, GameFrame, Pass, Refused, Start, Turn
from bidhall.timing import Clock
from bidhall_server.live.agent_registry import AgentState
from bidhall_server.schemas.games import SeatState

DEADLINE_SLACK_SECONDS = 0.04
"""Added to every deadline, for the time that an answer may be queued inside the server."""
RECONNECT_SECONDS = 15.0
MAX_SILENT_TURNS = 3
"""A seat that misses this many turns in a row is not waited for until it sends a frame."""
MAX_RECORDED_AGENT_FILES = 8


class SeatListener(Protocol):
    """What a seat needs of its game."""

    def handle_answer(self, seat: "RemoteSeat", frame: Action | Pass) -> None: ...

    def update_timer(self) -> None: ...


class MissedTurn(NamedTuple):
    kind: Literal["late", "away"]
    cause: str
    seconds: float = math.nan
    """How long the game waited, if the agent was connected and used all of its time."""


class RemoteSeat:
    """The constructor seats `agent`, which uses up one of its requests for a game."""

    def __init__(
        self,
        game_id: int,
        index: int,
        agent: AgentState,
        clock: Clock,
        listener: SeatListener,
        *,
        is_ranked: bool,
        waits_for_time_bank: bool,
    ) -> None:
        self.game_id, self.index, self.agent, self.is_ranked = game_id, index, agent, is_ranked
        self.agent_files = {(agent.hello.agent, agent.hello.sha256): None}
        """The name and hash of each file that has played this seat, as an ordered set."""
        self.open_turn: int | None = None
        self.answered_turn = -1
        self._clock, self._listener, self._waits_for_time_bank = clock, listener, waits_for_time_bank
        self._sent_frames: list[GameFrame] = []
        self._turn_start_time = self._allowed_seconds = 0.0
        self._silent_turn_count = 0
        agent.requested_game_count -= 1
        agent.seats[game_id] = self

    @property
    def state(self) -> SeatState:
        if self.agent.connection is None:
            return "away"
        if self._silent_turn_count:
            return "late"
        return "answered" if self.open_turn is None else "thinking"

    @property
    def is_unresponsive(self) -> bool:
        """Whether the seat missed its last turn, and its agent is disconnected or silent."""
        return self._silent_turn_count > 0 and (self.agent.connection is None or self.agent.is_silent)

    def send_frame(self, frame: GameFrame) -> None:
        """Send `frame`, and keep it for a reconnection."""
        self._sent_frames.append(frame)
        self.agent.send_frame(frame)

    def start_turn(self, turn: int, view: msgspec.Raw) -> None:
        self.open_turn, self._turn_start_time = turn, monotonic()
        self._allowed_seconds = self._clock.get_allowed_seconds()
        self.send_frame(Turn(self.game_id, turn, round(self._allowed_seconds, 3), view))

    def get_wait_deadline(self) -> float:
        """Return the monotonic time at which the game stops waiting for this seat's answer."""
        deadline = self._turn_start_time + self._allowed_seconds + DEADLINE_SLACK_SECONDS
        if self._waits_for_time_bank and self._clock.bank:
            return deadline
        if self._silent_turn_count >= MAX_SILENT_TURNS:
            return self._turn_start_time
        if self.agent.connection is None:
            return min(deadline, self.agent.disconnected_at + RECONNECT_SECONDS)
        return deadline

    def accept_answer(self, turn: int) -> float | None:
        """Return the seconds that an answer to `turn` took, or None if that turn is not open to this seat."""
        self._silent_turn_count = 0
        seconds = monotonic() - self._turn_start_time
        if turn != self.open_turn or seconds > self._allowed_seconds + DEADLINE_SLACK_SECONDS:
            return None
        self._clock.charge_seconds(seconds)
        self.open_turn, self.answered_turn = None, turn
        return seconds

    def forfeit_turn(self) -> MissedTurn:
        """Close the open turn without an answer, and return why there was none."""
        seconds = monotonic() - self._turn_start_time
        self._clock.charge_seconds(seconds)
        self.open_turn = None
        self._silent_turn_count += 1
        self.agent.is_silent |= self._silent_turn_count >= MAX_SILENT_TURNS
        if self.agent.connection is None:
            return MissedTurn("away", "the agent was not connected")
        if seconds < self._allowed_seconds:
            cause = f"the agent had been silent for {MAX_SILENT_TURNS} turns, so it was not waited for"
            return MissedTurn("late", cause)
        cause = f"the agent was late: no answer came within {self._allowed_seconds:.3g} s"
        if self._allowed_seconds < self._clock.deadline:
            cause += ", all that its time bank allowed"
        return MissedTurn("late", cause, min(seconds, self._allowed_seconds + DEADLINE_SLACK_SECONDS))

    def release_agent(self, last_frame: End | Aborted) -> None:
        self.open_turn = None
        del self.agent.seats[self.game_id]
        if self._sent_frames:
            self.send_frame(last_frame)
            self.agent.ended_seats[self.game_id] = self
        elif self.agent.connection is not None:
            self.agent.requested_game_count += 1  # it was never sent this game, so its request still stands

    def handle_answer(self, frame: Action | Pass) -> None:
        self._listener.handle_answer(self, frame)

    def handle_connection_change(self) -> None:
        if self.agent.connection is not None:
            self._silent_turn_count = 0
            if len(self.agent_files) < MAX_RECORDED_AGENT_FILES:
                self.agent_files[self.agent.hello.agent, self.agent.hello.sha256] = None
        self._listener.update_timer()

    def resend_frames(self, last_turn: int | None) -> None:
        """Send a new connection the frames after `last_turn` or, for None, the whole game."""
        received_turn = -1 if last_turn is None else last_turn
        for frame in self._sent_frames:
            match frame:
                case Start() if last_turn is not None:
                    continue
                case Turn() if frame.turn == self.open_turn:
                    seconds_left = self._turn_start_time + self._allowed_seconds - monotonic()
                    self.agent.send_frame(
                        msgspec.structs.replace(frame, seconds=max(0.0, round(seconds_left, 3)))
                    )
                case Turn() if frame.turn > received_turn:
                    self.agent.send_frame(msgspec.structs.replace(frame, seconds=0.0))
                case Turn():
                    continue
                case Refused() if frame.turn < received_turn:
                    continue
                case _:
                    self.agent.send_frame(frame)
