"""The connected agents and their games. An agent's seats outlive its connections."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from bidhall.protocol import MAX_AT_ONCE, Aborted, Action, Attempt, CloseReason, Pass, ServerFrame, Welcome
from bidhall_server.live.connection import AgentConnection

RETENTION_SECONDS = 600
"""How long a disconnected agent can still fetch the end of its game."""
_REPLACED_MESSAGE = "a newer copy of this team's agent has connected and taken over, so this one stops"


class Seat(Protocol):
    """What an agent needs of its seat in a game."""

    is_ranked: bool

    def handle_answer(self, frame: Action | Pass) -> None: ...

    def handle_connection_change(self) -> None: ...

    def resend_frames(self, last_turn: int | None) -> None: ...


@dataclass(frozen=True)
class AgentKey:
    """Connections with equal keys are the same agent, so the newer one replaces the older."""

    team_id: int
    game: str
    assignment_id: int | None = None
    """The id of the stage that an assignment connection plays."""
    practice_process: str | None = None
    """The process of a practice connection."""


class AgentState:
    """One agent, across any number of connections and restarts."""

    def __init__(self, key: AgentKey, connection: AgentConnection) -> None:
        self.key = key
        self.team_id = key.team_id
        self.hello = connection.hello
        self.connection: AgentConnection | None = None
        self.requested_game_count = 0
        """The games that the current connection has requested and not been given."""
        self.seats: dict[int, Seat] = {}
        self.ended_seats: dict[int, Seat] = {}
        """The seats of ended games, until a later request shows that the agent received the end."""
        self.progress: Attempt | None = None
        """The last progress that an assignment connection was sent. It names the attempt to play."""
        self.is_silent = False
        """Whether the agent has missed several turns in a row, and sent no frame since."""
        self.disconnected_at = monotonic()
        self._replaced_processes: deque[str] = deque(maxlen=32)

    def send_frame(self, frame: ServerFrame) -> None:
        if self.connection is not None:
            self.connection.send_frame(frame)

    def send_progress(self, progress: Attempt) -> None:
        self.progress = progress
        self.send_frame(progress)

    def attach_connection(self, connection: AgentConnection, progress: Attempt | None = None) -> None:
        """Make `connection` the agent's own and send it what it missed, or else close it."""
        hello = connection.hello
        if self.connection is not None and hello.process in self._replaced_processes:
            connection.send_goodbye("replaced", _REPLACED_MESSAGE)  # it was offline when it was replaced
            return
        if hello.builtin and any(seat.is_ranked for seat in self.seats.values()):
            connection.send_goodbye("request", "a built-in agent cannot take over a ranked game")
            return
        if self.connection is not None:
            self.connection.send_goodbye("replaced", _REPLACED_MESSAGE)
        if self.hello.process and self.hello.process != hello.process:
            self._replaced_processes.append(self.hello.process)
        self.connection, self.hello, self.requested_game_count, self.is_silent = connection, hello, 0, False
        connection.send_frame(Welcome(connection.principal.name, list(self.seats)))
        if progress is not None:
            self.send_progress(progress)
        for game_id, last_turn in hello.resume.items():
            if game_id in self.ended_seats:
                self.ended_seats[game_id].resend_frames(last_turn)
            elif game_id not in self.seats:
                connection.send_frame(Aborted(game_id, "the server is no longer running it"))
        for game_id, seat in self.seats.items():
            seat.resend_frames(hello.resume.get(game_id))
            seat.handle_connection_change()

    def detach_connection(self, connection: AgentConnection) -> None:
        """Forget `connection`, unless a newer one has replaced it."""
        if self.connection is connection:
            self.connection, self.requested_game_count, self.disconnected_at = None, 0, monotonic()
            for seat in self.seats.values():
                seat.handle_connection_change()

    def close_connection(self, reason: CloseReason, message: str) -> None:
        if (connection := self.connection) is not None:
            connection.send_goodbye(reason, message)
            self.detach_connection(connection)

    def request_game(self) -> None:
        """Count a `Ready` frame, which also acknowledges the end of the oldest ended game."""
        self.requested_game_count = min(self.requested_game_count + 1, MAX_AT_ONCE - len(self.seats))
        if self.ended_seats:
            del self.ended_seats[next(iter(self.ended_seats))]


class AgentRegistry:
    """Every agent. A team has one for each game type, each assignment and each process that practises."""

    def __init__(self) -> None:
        self._agents: dict[AgentKey, AgentState] = {}

    def __iter__(self) -> Iterator[AgentState]:
        return iter(list(self._agents.values()))  # a copy, since request threads iterate too

    def find_agent(self, key: AgentKey) -> AgentState | None:
        return self._agents.get(key)

    def register_connection(
        self, key: AgentKey, connection: AgentConnection, progress: Attempt | None = None
    ) -> AgentState:
        """Attach `connection` to the agent `key`, which is created if it is new."""
        if key not in self._agents:
            self._agents[key] = AgentState(key, connection)
        self._agents[key].attach_connection(connection, progress)
        return self._agents[key]

    def remove_expired_agents(self) -> None:
        """Forget the disconnected agents that have nothing left to resume."""
        cutoff = monotonic() - RETENTION_SECONDS
        for key, agent in list(self._agents.items()):
            is_idle = agent.connection is None and not agent.seats
            if is_idle and (
                agent.disconnected_at < cutoff or (agent.hello.practice and not agent.ended_seats)
            ):
                del self._agents[key]
