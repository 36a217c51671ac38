"""One agent in one live game: frames become calls to the agent, and its actions become frames."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bidhall import protocol
from bidhall.agent import Agent
from bidhall.errors import ActionError, AgentProcessError, describe_failure
from bidhall.loader import AgentFactory, AnyAgent
from bidhall.memory import Memory
from bidhall.messages import Json
from bidhall.process.adapter import ProcessAgent, close_agent
from bidhall.protocol import Action, End, Pass, Refused

log = logging.getLogger("bidhall")


@dataclass(frozen=True)
class GameResult:
    """A live game that an agent finished."""

    game_id: int
    seat: int
    scores: list[float]

    @property
    def score(self) -> float:
        return self.scores[self.seat]


class AgentRunner:
    """Creates an agent and calls its methods. An exception or `sys.exit()` is logged, and the game goes on.

    If the constructor or `start` fails, the agent is not called again: every turn is passed with that cause.
    """

    def __init__(self, factory: AgentFactory, game_id: int, setup: Json, memory: Memory) -> None:
        self.failure_cause: str | None = None
        """The first failure of the constructor, `start`, `act` or `catch_up`."""
        self.exit_cause: str | None = None
        """The first call of `sys.exit()` in any method, or the exit of the agent's process."""
        self._game_id = game_id
        self._messages = factory.agent_class.MESSAGES
        self._setup = self._messages.decode_setup(setup)
        self._logged_locations: set[tuple[type, str, int | None]] = set()
        self._last_refused_turn = -1
        self._start_failure_cause = ""
        self._agent = self._start_agent(factory, memory)

    def answer_turn(self, turn_number: int, view: Json, seconds: float | None = None) -> bytes:
        """Return the encoded `Action` or `Pass` frame that answers an open turn, which allows `seconds`."""
        if self._agent is None:
            return self._encode_failure(turn_number, self._start_failure_cause)
        turn = self._messages.decode_turn(view)
        if seconds is not None and isinstance(self._agent, ProcessAgent):
            self._agent.set_time_limit(seconds)
        try:
            action = self._agent.act(turn)
        except (Exception, SystemExit) as error:
            return self._encode_failure(turn_number, self._report_failure("act", error))
        if isinstance(action, Pass):
            return protocol.encode(Pass(self._game_id, turn_number, action.kind, action.cause, action.field))
        try:
            checked_action = self._messages.check(action, self._setup, turn)
            answer = protocol.encode(Action(self._game_id, turn_number, protocol.encode_raw(checked_action)))
            if len(answer) > protocol.MAX_CLIENT_FRAME:
                raise ActionError("the action is larger than a frame's limit of 1 MiB")
        except ActionError as error:
            cause, field = str(error)[: protocol.MAX_CAUSE], error.field and error.field[:200]
            return protocol.encode(Pass(self._game_id, turn_number, "invalid", cause, field))
        return answer

    def catch_up(self, view: Json) -> None:
        """Give the agent the `view` of a turn that has closed."""
        if self._agent is not None:
            calls_act = type(self._agent).catch_up is Agent.catch_up
            turn = self._messages.decode_turn(view)
            self._call_agent("act" if calls_act else "catch_up", self._agent.catch_up, turn)

    def report_refusal(self, frame: Refused) -> None:
        """Tell the agent why a turn did not count, once for each turn."""
        if self._agent is not None and frame.turn > self._last_refused_turn:
            self._last_refused_turn = frame.turn
            self._call_agent("refused", self._agent.refused, frame.message)

    def finish_game(self, frame: End) -> GameResult:
        """Give the agent its result, and return the scores."""
        result = self._messages.decode_result(frame.result)
        if self._agent is not None:
            self._call_agent("finish", self._agent.finish, result)
        return GameResult(self._game_id, self._setup.seat, list(result.scores))

    def close(self) -> None:
        """End the agent's process, if it has one."""
        close_agent(self._agent)

    def _start_agent(self, factory: AgentFactory, memory: Memory) -> AnyAgent | None:
        method_name = "__init__"
        try:
            agent = factory()
            vars(agent).setdefault("memory", memory)
            method_name = "start"
            agent.start(self._setup)
        except (Exception, SystemExit) as error:
            self._start_failure_cause = self._report_failure(method_name, error, "; every turn is passed")
            return None
        return agent

    def _encode_failure(self, turn_number: int, cause: str) -> bytes:
        return protocol.encode(Pass(self._game_id, turn_number, "error", cause[: protocol.MAX_CAUSE]))

    def _call_agent(self, method_name: str, method: Callable[[Any], None], argument: object) -> None:
        try:
            method(argument)
        except (Exception, SystemExit) as error:
            self._report_failure(method_name, error)

    def _report_failure(self, method_name: str, error: BaseException, consequence: str = "") -> str:
        """Record and log `error`, and return its cause without the exception's message."""
        cause = describe_failure(method_name, error)
        if method_name not in ("refused", "finish"):  # these two cannot cost a turn
            self.failure_cause = self.failure_cause or cause
        if isinstance(error, SystemExit | AgentProcessError):
            self.exit_cause = self.exit_cause or cause
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if (location := (type(error), frame.filename, frame.lineno)) not in self._logged_locations:
            self._logged_locations.add(location)  # one traceback for a failure that recurs on every turn
            log.error("game %d: %s%s", self._game_id, cause, consequence, exc_info=error)
        return cause
