"""One live game: the loop that adds clocks and sockets to the referee."""

import asyncio
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import monotonic, perf_counter
from typing import TypeVar

from msgspec.structs import replace

from bidhall import protocol
from bidhall.errors import ActionError
from bidhall.formatting import strip_control_characters
from bidhall.protocol import Aborted, Action, Attempt, End, Notice, Pass, Refused, Start
from bidhall_games import Referee
from bidhall_games.record import Fault
from bidhall_server.db.game_repository import FinishedGame
from bidhall_server.db.models import get_current_time
from bidhall_server.live.game_spec import GameSpec
from bidhall_server.live.house.pool import HousePool, HouseWorker
from bidhall_server.live.house.protocol import ActRequest, ReferenceRequest, StaffAgents, StartRequest
from bidhall_server.live.seat import RemoteSeat
from bidhall_server.schemas.games import SeatState

T = TypeVar("T")
INLINE_STEP_SECONDS = 0.002
"""An engine step runs on the event loop if the previous one was faster than this."""
_engine_executor = ThreadPoolExecutor(32, thread_name_prefix="engine")


class LiveGame:
    """The constructor seats the agents, on the event loop, and `play_game` then runs the game.

    `on_unresponsive_seat` is called before a turn is played without a disconnected or silent seat. It may
    raise to end the game.
    """

    def __init__(
        self, game_id: int, spec: GameSpec, on_unresponsive_seat: Callable[[GameSpec], None]
    ) -> None:
        self.id, self.spec = game_id, spec
        self.players = spec.create_players()
        self.turn = self.turn_count = 0
        self.score_history: list[Sequence[float]] = []
        """The public scores after each turn so far."""
        self._on_unresponsive_seat = on_unresponsive_seat
        self._config = spec.competition.config
        self._messages = self._config.game_type.messages
        self._turn_closed: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_deadline = math.inf
        self._earliest_close_time = 0.0
        self._runs_inline = False
        self.seats = {
            index: RemoteSeat(
                game_id,
                index,
                seat.agent,
                self._config.create_clock(),
                self,
                is_ranked=spec.stage is not None and spec.stage.config.is_ranked,
                waits_for_time_bank=spec.stage is not None and spec.stage.waits_for_time_bank,
            )
            for index, seat in enumerate(spec.seats)
            if seat.agent is not None
        }

    async def play_game(self, house_pool: HousePool, staff_agents: StaffAgents | None) -> FinishedGame:
        spec, self._staff_agents = self.spec, staff_agents
        self._referee = referee = await _run_in_thread(
            lambda: Referee(self._config.game_type, self.players, spec.seed, spec.rules, spec.roles)
        )
        self.turn_count = referee.length
        stage_name = spec.stage.config.name if spec.stage else None
        async with house_pool.acquire_worker(self.id, is_practice=spec.stage is None) as worker:
            await self._start_house_agents(worker)
            for index, seat in self.seats.items():
                setup = protocol.encode_raw(referee.setups[index])
                seat.send_frame(Start(self.id, spec.competition.name, stage_name, spec.kind, setup))
            while referee.turns:
                await self._play_turn(worker)
            references = await self._play_reference_game(worker)
        for index, seat in self.seats.items():
            names, hashes = zip(*seat.agent_files, strict=True)
            referee.players[index] = replace(
                self.players[index],
                agent=strip_control_characters(", then ".join(names)),
                sha256=", then ".join(filter(None, hashes)) or None,
            )
        return FinishedGame(self.id, await _run_in_thread(referee.record), references, get_current_time())

    def get_seat_state(self, index: int) -> SeatState | None:
        return self.seats[index].state if index in self.seats else None

    def send_results(self, progress: Attempt | None) -> None:
        """Send each agent its result, after the `progress` of an assignment, and release it."""
        self._cancel_timer()
        for index, seat in self.seats.items():
            if progress is not None:
                seat.agent.send_progress(progress)
            seat.release_agent(End(self.id, protocol.encode_raw(self._referee.result(index))))

    def send_abort(self, reason: str) -> None:
        """Tell each agent that the game was aborted for `reason`, and release it."""
        self._cancel_timer()
        for seat in self.seats.values():
            seat.release_agent(Aborted(self.id, reason))

    def handle_answer(self, seat: RemoteSeat, frame: Action | Pass) -> None:
        if (seconds := seat.accept_answer(frame.turn)) is not None:
            if fault := self._submit_answer(seat.index, frame, seconds):
                seat.send_frame(Refused(self.id, frame.turn, fault.message))
        elif frame.turn == seat.answered_turn:
            seat.agent.send_frame(
                Notice(f"game {self.id}: turn {frame.turn} has been answered; the first counts")
            )
        elif frame.turn > self.turn:
            seat.agent.send_frame(Notice(f"game {self.id}: turn {frame.turn} has not begun"))
        else:
            message = self._messages.format_fault(
                frame.turn, "the answer came too late, after the turn had closed"
            )
            seat.agent.send_frame(Refused(self.id, frame.turn, message))
        self.update_timer()

    def update_timer(self) -> None:
        """Close the turn if no seat is awaited, or else set a timer for the end of the last wait."""
        if self._turn_closed is None or self._turn_closed.done():
            return
        deadlines = [self.seats[index].get_wait_deadline() for index in self._referee.waiting]
        deadline = max([self._earliest_close_time, *deadlines])
        if (delay := deadline - monotonic()) <= 0:
            self._turn_closed.set_result(None)
        elif deadline < self._timer_deadline:  # an early timer only sets the next one, so most turns set none
            self._cancel_timer()
            self._timer_deadline = deadline
            self._timer = asyncio.get_running_loop().call_later(max(delay, 0.001), self._handle_timeout)

    def _handle_timeout(self) -> None:
        self._timer_deadline = math.inf
        self.update_timer()

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    async def _start_house_agents(self, worker: HouseWorker) -> None:
        if agents := self.spec.house_agents:
            setups = {index: protocol.encode(self._referee.setups[index]) for index in agents}
            hashes = await worker.send_request(
                StartRequest(self.id, self._config.game, agents, setups, self._staff_agents)
            )
            for index, sha256 in hashes.items():
                self._referee.players[index] = replace(self.players[index], sha256=sha256)

    async def _play_turn(self, worker: HouseWorker) -> None:
        referee, stage = self._referee, self.spec.stage
        self._earliest_close_time = monotonic() + (stage.least_turn_time if stage else 0)
        house_views = {}
        for index, view in referee.turns.items():
            if index in self.seats:
                self.seats[index].start_turn(referee.turn, protocol.encode_raw(view))
            else:
                house_views[index] = protocol.encode(view)
        if house_views:
            answers = await worker.send_request(ActRequest(self.id, referee.turn, house_views))
            for index, data in answers.items():
                self._submit_answer(index, protocol.answers.decode(data), math.nan)
        self._turn_closed = asyncio.get_running_loop().create_future()
        self.update_timer()
        await self._turn_closed
        if referee.waiting:
            self._forfeit_missed_turns()
        self._runs_inline = (
            self._step_engine() if self._runs_inline else await _run_in_thread(self._step_engine)
        )
        self.turn = referee.turn
        if self._config.live_scores and (scores := referee.public_scores()) is not None:
            self.score_history.append(tuple(scores))

    def _forfeit_missed_turns(self) -> None:
        referee = self._referee
        seats = [self.seats[index] for index in sorted(referee.waiting)]
        for seat in seats:
            missed = seat.forfeit_turn()
            fault = referee.forfeit_turn(seat.index, missed.kind, missed.cause, seconds=missed.seconds)
            seat.send_frame(Refused(self.id, referee.turn, fault.message))
        if any(seat.is_unresponsive for seat in seats):
            self._on_unresponsive_seat(self.spec)

    def _step_engine(self) -> bool:
        """Play the turn, and return whether that was fast enough to run the next one on the event loop."""
        start_time = perf_counter()
        self._referee.close_turn()
        return perf_counter() - start_time < INLINE_STEP_SECONDS

    def _submit_answer(self, index: int, frame: Action | Pass, seconds: float) -> Fault | None:
        referee = self._referee
        if isinstance(frame, Pass):
            field = frame.field and strip_control_characters(frame.field)
            return referee.forfeit_turn(
                index, frame.kind, strip_control_characters(frame.cause), field, seconds
            )
        try:
            return referee.submit_action(index, self._messages.decode_action(frame.action), seconds)
        except ActionError as error:
            return referee.forfeit_turn(index, "invalid", str(error), error.field, seconds)
        except (ValueError, RecursionError):
            return referee.forfeit_turn(index, "invalid", "the action's JSON cannot be read", None, seconds)

    async def _play_reference_game(self, worker: HouseWorker) -> dict[int, float]:
        """Return the score of the stage's reference agent in each team's seat, if it has one."""
        spec = self.spec
        if spec.stage is None or spec.stage.config.reference is None:
            return {}
        agents = [
            spec.house_agents.get(index, spec.stage.config.reference) for index in range(len(spec.seats))
        ]
        scores = await worker.send_request(
            ReferenceRequest(
                self._config.game, agents, str(spec.seed), spec.rules, spec.roles, self._staff_agents
            )
        )
        return {index: scores[index] for index in self.seats}


async def _run_in_thread(step: Callable[[], T]) -> T:
    """Run an engine `step` off the event loop, since it may compile a kernel or solve a linear program."""
    return await asyncio.get_running_loop().run_in_executor(_engine_executor, step)
