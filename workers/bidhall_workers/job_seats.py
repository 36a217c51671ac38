"""The seats of a game job: a built-in agent in this process, or an archive in a sandbox."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

from bidhall.errors import describe_failure
from bidhall.loader import AgentFactory, AnyAgent, load_agent, split_parameters
from bidhall.plugins import get_builtin_agents
from bidhall.protocol import Pass
from bidhall_games import Referee
from bidhall_games.record import Fault
from bidhall_workers.errors import WorkerError
from bidhall_workers.sandbox.agent import SandboxedAgent


def load_builtin_agent(game: str, spec: str) -> AgentFactory:
    """Return the factory for `spec`. Raises `WorkerError` for a path, which would run unconfined."""
    if split_parameters(spec)[0].lower() not in get_builtin_agents(game):
        raise WorkerError(f"{spec!r} is not a built-in agent of {game}, and has no archive")
    return load_agent(game, spec)


class BuiltinSeat:
    """Calls the built-in agent `spec` on its own thread, so that a hang can be reported. Call `close`.

    Raises `WorkerError` if a call fails or takes more than `timeout` seconds.
    """

    def __init__(self, referee: Referee, index: int, spec: str, timeout: float) -> None:
        self._referee, self._index, self._spec, self._timeout = referee, index, spec, timeout
        self._factory = load_builtin_agent(referee.game_type.name, spec)
        self._calls: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        threading.Thread(target=self._serve_calls, daemon=True).start()

    def start_game(self) -> None:
        self._agent: AnyAgent = self._call_agent("__init__", self._factory)
        self._call_agent("start", lambda: self._agent.start(self._referee.setups[self._index]))

    def play_turn(self, turn: Any) -> Fault | None:
        start_time = perf_counter()
        action = self._call_agent("act", lambda: self._agent.act(turn))
        if fault := self._referee.submit_action(self._index, action, perf_counter() - start_time):
            self._call_agent("refused", lambda: self._agent.refused(fault.message))
        return fault

    def finish_game(self) -> None:
        result = self._referee.result(self._index)
        self._call_agent("finish", lambda: self._agent.finish(result))

    def close(self) -> None:
        self._calls.put(None)

    def _call_agent(self, method_name: str, call: Callable[[], object]) -> Any:
        self._calls.put(call)
        subject = f"the built-in agent {self._spec} in seat {self._index}"
        try:
            result, error = self._outcomes.get(timeout=self._timeout)
        except Empty:
            raise WorkerError(f"{subject} did not return from {method_name} in {self._timeout:g} s") from None
        if error is not None:
            raise WorkerError(f"{subject} failed: {describe_failure(method_name, error)}: {error}") from error
        return result

    def _serve_calls(self) -> None:
        while call := self._calls.get():
            try:
                self._outcomes.put((call(), None))
            except BaseException as error:
                self._outcomes.put((None, error))


class SandboxedSeat:
    """Plays `agent`. With a `house_name`, its errors and late turns raise `WorkerError`."""

    def __init__(self, referee: Referee, index: int, agent: SandboxedAgent, house_name: str | None) -> None:
        self.agent = agent
        self.turn_count = 0
        self.faults: list[Fault] = []
        self._referee, self._index, self._house_name = referee, index, house_name

    def start_game(self) -> None:
        self.agent.start(self._referee.setups[self._index])

    def play_turn(self, turn: Any) -> Fault | None:
        agent, referee = self.agent, self._referee
        action = agent.act(turn)
        self.turn_count += 1
        if isinstance(action, Pass) and agent.was_late:
            fault: Fault | None = referee.forfeit_turn(
                self._index, "late", action.cause, seconds=agent.turn_seconds
            )
        else:
            fault = self._submit_action(action)
        if fault is None:
            return None
        if self._house_name is not None and fault.kind != "invalid":
            agent.close()
            # Without the log, which may quote code that students must not see.
            raise WorkerError(f"the house or reference agent {self._house_name} failed: {fault.message}")
        self.faults.append(fault)
        agent.refused(fault.message)
        return fault

    def finish_game(self) -> None:
        self.agent.finish(self._referee.result(self._index))

    def get_log(self) -> str:
        """Return the agent's log, and a summary of its faults."""
        if not self.faults:
            return self.agent.get_log()
        return f"{self.agent.get_log()}bidhall: {self.summarize_faults()}\n"

    def summarize_faults(self) -> str:
        count = f"{len(self.faults)} of {self.turn_count} turns did not count"
        return f"{count}; the first: {self.faults[0].message}"

    def _submit_action(self, action: object) -> Fault | None:
        seconds = self.agent.turn_seconds
        try:
            return self._referee.submit_action(self._index, action, seconds)
        except Exception as error:  # an action that breaks a game's check must not earn its team a retry
            cause = f"the action cannot be checked ({type(error).__name__})"
            return self._referee.forfeit_turn(self._index, "invalid", cause, None, seconds)
