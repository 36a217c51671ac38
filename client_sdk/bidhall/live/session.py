"""The games of one call of `connect`: which thread plays each, and when play stops."""

import threading
from collections.abc import Callable
from contextlib import closing
from queue import Empty, SimpleQueue
from time import monotonic

from bidhall.errors import AgentError, ConnectError
from bidhall.live import reporting
from bidhall.live.agent_runner import AgentRunner, GameResult
from bidhall.live.connection import Connection, GameChannel
from bidhall.loader import AgentFactory
from bidhall.memory import Memory
from bidhall.protocol import Aborted, End, Hello, Refused, Turn
from bidhall.urls import ServerAddress

POLL_SECONDS = 0.2
"""The longest blocking wait, because Windows delivers Ctrl-C only between waits."""
UNRANKED_KINDS = ("practice", "scrimmage")


class TurnCounter:
    """Counts the turns of one game that this process was responsible for, and those that it missed.

    In a game that it has `taken_over`, its responsibility begins with the first turn that it answers.
    """

    def __init__(self, taken_over: bool) -> None:
        self._counting = not taken_over
        self.turns: set[int] = set()
        self.missed_turns: set[int] = set()

    def add_turn(self, turn: int, answered: bool) -> None:
        self._counting |= answered
        if self._counting:
            self.turns.add(turn)

    def add_refusal(self, turn: int) -> None:
        if turn in self.turns:
            self.missed_turns.add(turn)


class Session:
    """Plays a connection's games on the caller's thread, and on further threads only where games overlap."""

    def __init__(
        self,
        factory: AgentFactory,
        memory: Memory,
        address: ServerAddress,
        headers: dict[str, str],
        hello: Hello,
        *,
        game_limit: int | None,
        at_once: int,
        resume_instruction: str,
        log_message: Callable[[str], None],
    ) -> None:
        self._factory, self._memory, self._game_limit = factory, memory, game_limit
        self._resume_instruction, self._log_message = resume_instruction, log_message
        self._at_once = min(at_once, game_limit or at_once)
        self._lock = threading.Lock()
        self._running: dict[int, GameChannel] = {}
        self._results: list[GameResult] = []
        self._caller_queue: SimpleQueue[GameChannel | None] = SimpleQueue()  # None only wakes the caller
        self._caller_game_id: int | None = None
        self._complete = False
        self._stop_reason: str | None = None  # stops play after the running games
        self._fatal_error: BaseException | None = None  # stops play at once
        self._connection = Connection(
            address,
            headers,
            hello,
            requested_game_count=self._at_once,
            on_game=self._dispatch_game,
            on_attempt=lambda frame: log_message(reporting.describe_progress(frame)),
            on_close=self._handle_close,
            log_message=log_message,
        )

    def play_games(self) -> list[GameResult]:
        """Play until the game limit, the end of the attempt or a failure, and return the finished games."""
        self._connection.open()
        try:
            while not self._is_finished():
                try:
                    channel = self._caller_queue.get(timeout=POLL_SECONDS)
                except Empty:
                    continue
                if channel:
                    self._play_game(channel)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self._report_interrupt()
            self._handle_close(error)  # stops the other threads
            raise
        finally:
            self._connection.close()
        self._report_outcome()
        return self._results

    def _is_finished(self) -> bool:
        with self._lock:
            if self._fatal_error:  # results that have arrived are still given to their agents
                return not any(channel.ended for channel in self._running.values())
            return not self._running and (self._complete or self._is_at_limit() or bool(self._stop_reason))

    def _is_at_limit(self) -> bool:
        return self._game_limit is not None and len(self._results) >= self._game_limit

    def _handle_close(self, error: BaseException | None) -> None:
        self._fatal_error = self._fatal_error or error
        self._complete |= error is None
        self._caller_queue.put(None)

    def _dispatch_game(self, channel: GameChannel) -> None:
        with self._lock:
            self._running[channel.start.game_id] = channel
            if self._caller_game_id is None:
                self._caller_game_id = channel.start.game_id
                self._caller_queue.put(channel)
            else:
                threading.Thread(target=self._play_game_in_thread, args=[channel], daemon=True).start()

    def _play_game_in_thread(self, channel: GameChannel) -> None:
        try:
            self._play_game(channel)
        except BaseException as error:
            self._handle_close(error)
            self._release_game(channel, None)
        self._caller_queue.put(None)

    def _play_game(self, channel: GameChannel) -> None:
        start = channel.start
        self._log_message(f"Game {start.game_id} began ({start.competition}, {start.stage or start.kind}).")
        start_time = monotonic()
        with closing(AgentRunner(self._factory, start.game_id, start.setup, self._memory)) as runner:
            self._run_agent(channel, runner, start_time)

    def _run_agent(self, channel: GameChannel, runner: AgentRunner, start_time: float) -> None:
        start = channel.start
        counter = TurnCounter(channel.taken_over)
        last_frame = self._play_turns(channel, runner, counter, start_time)
        result = None
        if isinstance(last_frame, Aborted):
            self._log_message(f"Game {start.game_id} was aborted: {last_frame.reason}.")
        elif last_frame is not None:
            missed_count, turn_count = len(counter.missed_turns), len(counter.turns)
            if start.kind == "assignment" and 2 * missed_count > turn_count:
                self._stop_play(
                    f"the agent missed {missed_count} of {turn_count} turns in game {start.game_id} "
                    "(late, invalid or not connected)"
                )
            result = runner.finish_game(last_frame)
            self._check_runner(channel, runner)
            self._log_message(reporting.describe_result(result))
            if channel.attempt:
                self._log_message(reporting.describe_progress(channel.attempt))
        self._release_game(channel, result)

    def _play_turns(
        self, channel: GameChannel, runner: AgentRunner, counter: TurnCounter, start_time: float
    ) -> End | Aborted | None:
        """Feed `runner` the game's frames. Return the last frame, or None after a fatal error."""
        ready_time, is_first_turn = monotonic(), True
        while True:
            self._check_runner(channel, runner)
            frame = self._get_next_frame(channel)
            if isinstance(frame, Turn):
                is_open = frame.seconds > 0 and frame.turn == channel.newest_turn and not channel.ended
                counter.add_turn(frame.turn, answered=is_open)
                if is_open:
                    self._connection.send_answer(
                        channel, frame.turn, runner.answer_turn(frame.turn, frame.view, frame.seconds)
                    )
                else:
                    runner.catch_up(frame.view)
                if is_first_turn and _is_late_because_of_start(frame, channel.first_turn_time, ready_time):
                    start_seconds = ready_time - start_time
                    self._log_message(
                        reporting.describe_slow_start(frame.game_id, start_seconds, frame.seconds)
                    )
                is_first_turn = False
            elif isinstance(frame, Refused):
                counter.add_refusal(frame.turn)
                runner.report_refusal(frame)
            else:
                return frame

    def _get_next_frame(self, channel: GameChannel) -> Turn | Refused | End | Aborted | None:
        while channel.ended or not self._fatal_error:
            try:
                return channel.frames.get(timeout=POLL_SECONDS)
            except Empty:
                continue
        return None

    def _check_runner(self, channel: GameChannel, runner: AgentRunner) -> None:
        cause = runner.failure_cause if channel.start.kind == "assignment" else None
        if cause := cause or runner.exit_cause:
            self._stop_play(f"{cause} in game {channel.start.game_id}")

    def _stop_play(self, reason: str) -> None:
        if self._stop_reason is None:
            self._stop_reason = reason
            self._connection.stop_requests()
            self._log_message(f"Stopping after the running games, because {reason}.")

    def _release_game(self, channel: GameChannel, result: GameResult | None) -> None:
        """Store the game's `result`, if it has one, and request a replacement game if one is needed."""
        with self._lock:
            self._running.pop(channel.start.game_id, None)
            if self._caller_game_id == channel.start.game_id:
                self._caller_game_id = None
            if result is not None:
                self._results.append(result)
            below_limit = self._game_limit is None or len(self._results) + self._at_once <= self._game_limit
        if (result is None or below_limit) and not self._fatal_error:
            self._connection.request_game()

    def _report_interrupt(self) -> None:
        with self._lock:
            channels = [channel for channel in self._running.values() if not channel.ended]
        ranked_ids = [str(each.start.game_id) for each in channels if each.start.kind not in UNRANKED_KINDS]
        if ranked_ids:
            subject = "Game {} still counts" if len(ranked_ids) == 1 else "Games {} still count"
            self._log_message(
                f"{subject.format(', '.join(ranked_ids))}, and play continues without this agent. "
                f"To rejoin, {self._resume_instruction}"
            )
        else:
            self._report_attempt()

    def _report_attempt(self) -> None:
        if (attempt := self._connection.attempt) is None:
            return
        if attempt.games_left:
            self._log_message(f"The attempt is not complete. To resume it, {self._resume_instruction}")
        else:
            self._log_message(reporting.describe_completion(attempt))

    def _report_outcome(self) -> None:
        """Log the state of the attempt, or raise the error that ended play."""
        # A goodbye that follows the last requested game is no failure.
        is_harmless = isinstance(self._fatal_error, ConnectError) and self._is_at_limit()
        if self._fatal_error and not is_harmless:
            raise self._fatal_error
        attempt = self._connection.attempt
        if self._stop_reason and attempt and attempt.games_left:
            raise AgentError(
                f"{self._stop_reason}, so the agent stops before it spends another game. The attempt can be "
                f"resumed with corrected code: test it with --practice, then {self._resume_instruction}"
            )
        self._report_attempt()
        if self._stop_reason:
            raise AgentError(f"the agent stopped because {self._stop_reason}")


def _is_late_because_of_start(frame: Turn, arrival_time: float, ready_time: float) -> bool:
    """Return whether the turn just handled ran out of time because `start` returned only at `ready_time`."""
    now = monotonic()
    late = 0 < frame.seconds < now - arrival_time
    return late and (ready_time - arrival_time > frame.seconds or now - ready_time <= frame.seconds)
