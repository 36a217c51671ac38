"""The adapter that makes a process an `Agent`, for local commands and sandboxed submissions alike."""

import re
from typing import Any, Protocol

import msgspec

from bidhall import protocol
from bidhall.agent import Agent
from bidhall.errors import ActionError, AgentProcessError, BidhallError
from bidhall.formatting import strip_control_characters
from bidhall.protocol import Action, End, Pass, Refused, Start, Turn
from bidhall.timing import DEFAULT_DEADLINE

GAME_ID = 0
"""A process plays one game, so its frames always carry this `game_id`."""
MAX_LINE_BYTES = protocol.MAX_CLIENT_FRAME
# Node.js prints an object as `{ key: 1 }`, which is not JSON and is therefore logged.
_JSON_OBJECT_START = re.compile(rb'\s*\{\s*["}]')
_UTF8_BOM = b"\xef\xbb\xbf"


class Channel(Protocol):
    """The standard streams of one running agent process."""

    def send_line(self, line: bytes) -> None:
        """Write `line` and a newline to standard input. Does nothing if the process has ended."""

    def receive_line(self) -> bytes:
        """Return the next line of standard output. Raises `AgentProcessError` if there will be none."""

    def write_log(self, line: bytes) -> None:
        """Add `line` to the agent's log."""

    def wait_for_exit(self) -> None:
        """Close standard input, and give the process a few seconds to exit."""

    def close(self) -> None:
        """Kill the process and its descendants. May be called again."""


class ProcessAgent(Agent[Any, Any, Any, Any]):
    """Forwards one game to a process. A subclass sets `MESSAGES` and implements `open_channel`.

    `act` returns a `Pass` if the process passes or its answer cannot be decoded, and raises
    `AgentProcessError` if the process has ended. Frames number this seat's own turns from 0, so a process
    receives the same frames locally, connected and submitted, apart from `seconds`.
    """

    _channel: Channel | None = None
    _turn_number = -1
    _seconds = DEFAULT_DEADLINE

    def open_channel(self) -> Channel:
        """Start the process."""
        raise NotImplementedError

    def set_time_limit(self, seconds: float) -> None:
        """Set the `seconds` that the following `turn` frames state."""
        self._seconds = seconds

    def start(self, setup: Any) -> None:
        self._answered_turns: set[int] = set()
        self._channel = self.open_channel()
        self._send_frame(Start(GAME_ID, "", None, "process", protocol.encode_raw(setup)))

    def act(self, turn: Any) -> Any:
        self._send_turn(turn, self._seconds)
        try:
            frame = self._receive_answer()
            if isinstance(frame, Action):
                return self.MESSAGES.decode_action(frame.action)
            kind, cause, field = frame.kind, frame.cause, frame.field
        except ActionError as error:
            kind, cause, field = "invalid", str(error), error.field
        except BidhallError:  # the channel's own errors, some of which extend ValueError
            raise
        except (ValueError, RecursionError):
            kind, cause, field = "invalid", "the action's JSON cannot be read", None
        cause = strip_control_characters(cause[: protocol.MAX_CAUSE])
        return Pass(GAME_ID, self._turn_number, kind, cause, field and strip_control_characters(field[:200]))

    def catch_up(self, turn: Any) -> None:
        self._send_turn(turn, 0.0)

    def refused(self, message: str) -> None:
        self._send_frame(Refused(GAME_ID, self._turn_number, message))

    def finish(self, result: Any) -> None:
        try:
            self._send_frame(End(GAME_ID, protocol.encode_raw(result)))
            self._get_channel().wait_for_exit()
        finally:
            self.close()

    def close(self) -> None:
        """End the process, if it was started."""
        if self._channel is not None:
            self._channel.close()

    def _get_channel(self) -> Channel:
        if self._channel is None:
            raise AgentProcessError("the agent's process has not been started; call start(setup) first")
        return self._channel

    def _send_frame(self, frame: protocol.Frame) -> None:
        self._get_channel().send_line(protocol.encode(frame))

    def _send_turn(self, turn: Any, seconds: float) -> None:
        self._turn_number += 1
        self._send_frame(Turn(GAME_ID, self._turn_number, round(seconds, 3), protocol.encode_raw(turn)))

    def _receive_answer(self) -> Action | Pass:
        """Return the frame that answers the current turn. Raises `ActionError` for a malformed frame."""
        channel = self._get_channel()
        while True:
            line = channel.receive_line().removeprefix(_UTF8_BOM)
            if not _JSON_OBJECT_START.match(line):
                channel.write_log(line)
                continue
            try:
                frame = protocol.answers.decode(line)
            except msgspec.DecodeError as error:
                raise ActionError(
                    f"a line on standard output is not an action or pass frame ({str(error)[:200]}); "
                    "write one frame on one line, and print everything else to standard error"
                ) from None
            if frame.turn == self._turn_number:
                self._answered_turns.add(frame.turn)
                return frame
            if not 0 <= frame.turn < self._turn_number:
                raise ActionError(f"the answer has `turn` {frame.turn}, not {self._turn_number}")
            if frame.turn in self._answered_turns:
                notice = f"bidhall: a second answer with `turn` {frame.turn} was ignored"
                channel.write_log(f"{notice}; the open turn is {self._turn_number}".encode())
            self._answered_turns.add(frame.turn)


def close_agent(agent: object) -> None:
    """End the process of `agent`, if it has one. Call it when a game stops before `finish`."""
    if isinstance(agent, ProcessAgent):
        agent.close()


def describe_exit(status: int) -> str:
    """Return the cause of a process's exit with `status`, which is negative for a signal."""
    if status < 0:
        return f"the agent's process was ended by signal {-status}"
    return f"the agent's process exited with status {status}"
