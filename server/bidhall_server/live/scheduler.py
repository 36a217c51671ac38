"""The loop that opens, pauses and closes stages, and starts the games that the matchmaker chooses."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from bidhall_server.course import ladder_storage, stage_lifecycle
from bidhall_server.course.cancellations import abort_games
from bidhall_server.course.stages import LadderStage, Stage, SubmittedAssignmentStage
from bidhall_server.course.store import CourseStore
from bidhall_server.course.submissions import collect_submissions
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import GameRow, get_current_time
from bidhall_server.db.retry import log_failure
from bidhall_server.live.agent_registry import AgentRegistry
from bidhall_server.live.attempt_progress import close_if_attempt_ended
from bidhall_server.live.game_manager import GameManager
from bidhall_server.live.jobs.dispatcher import JobDispatcher
from bidhall_server.live.matchmaker import Matchmaker

logger = logging.getLogger("bidhall.server")
TICK_SECONDS = 0.25
FAILURE_DELAY_SECONDS = 1.0
LADDER_MAINTENANCE_SECONDS = 300


class Scheduler:
    """Runs a round every `TICK_SECONDS`, and whenever `schedule_needed` is set."""

    def __init__(
        self,
        store: CourseStore,
        registry: AgentRegistry,
        matchmaker: Matchmaker,
        game_manager: GameManager,
        dispatcher: JobDispatcher,
        schedule_needed: asyncio.Event,
    ) -> None:
        self._store, self._registry, self._matchmaker, self._game_manager = (
            store,
            registry,
            matchmaker,
            game_manager,
        )
        self._dispatcher, self._schedule_needed = dispatcher, schedule_needed
        self._next_maintenance_time = 0.0
        self._may_have_orphans = False

    async def abort_interrupted_games(self) -> None:
        """Load the course, and abort the games that were running when the server last stopped."""
        async with self._store.acquire_lock():
            if count := await self._abort_orphans("the server stopped"):
                logger.warning(
                    "%d games were cut short when the server stopped, and will be played again", count
                )

    async def run_rounds(self) -> None:
        """Run until cancelled."""
        while True:
            self._schedule_needed.clear()
            try:
                async with self._store.acquire_lock():
                    await self._run_round()
            except Exception as error:
                log_failure("could not start games", error)
                self._may_have_orphans = True  # the commit that started them may have succeeded
                await asyncio.sleep(FAILURE_DELAY_SECONDS)
            self._registry.remove_expired_agents()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await self._schedule_needed.wait()

    async def _run_round(self) -> None:
        if self._may_have_orphans:
            await self._abort_orphans("the server could not start it")
            self._may_have_orphans = False
        for stage_id in [stage.id for stage in self._store.course.stages.values() if stage.state != "closed"]:
            await self._advance_stage(self._store.course.stages[stage_id])
        await self._maintain_ladders()
        course, now = self._store.course, get_current_time()
        for agent in self._registry:
            close_if_attempt_ended(agent, course, now)
        running = [game.spec for game in self._game_manager.running_games.values()]
        plan = self._matchmaker.plan_round(course, running, now)
        if games := [*plan.games, *self._dispatcher.dispatch_jobs(course, running, now)]:
            await self._game_manager.start_games(games)
        for stage_id, reason in plan.outages.items():
            await self._transition_stage(stage_lifecycle.pause_stage_with_reason, stage_id, reason)

    async def _advance_stage(self, stage: Stage) -> None:
        now, pause_reason = get_current_time(), self._game_manager.pause_requests.pop(stage.id, None)
        if stage.starts_games and pause_reason:
            await self._transition_stage(stage_lifecycle.pause_stage_with_reason, stage.id, pause_reason)
        elif stage.state == "waiting":
            if stage.config.opens and stage.config.opens <= now and stage.get_start_error() is None:
                await self._transition_stage(stage_lifecycle.start_stage, stage.id)
        elif (
            isinstance(stage, SubmittedAssignmentStage)
            and stage.starts_games
            and (cutoffs := list(stage.iter_due_cutoffs(now)))
        ):
            await self._store.apply_server_change(lambda each: collect_submissions(each, stage, cutoffs))
        elif stage.is_finished(now) and not self._game_manager.list_stage_games(stage.id):
            await self._transition_stage(stage_lifecycle.freeze_stage, stage.id)

    async def _maintain_ladders(self) -> None:
        """Store the running ladders' ratings and delete their old games, if that is due."""
        stages = self._store.course.stages.values()
        ladders = [stage for stage in stages if isinstance(stage, LadderStage) and stage.state == "running"]
        if not ladders or (loop_time := asyncio.get_running_loop().time()) < self._next_maintenance_time:
            return
        self._next_maintenance_time = loop_time + LADDER_MAINTENANCE_SECONDS

        def apply_change(transaction: Transaction) -> None:
            for ladder in ladders:
                ladder_storage.record_ratings(transaction.session, ladder, transaction.now)
                ladder_storage.delete_old_games(transaction.session, ladder)

        await self._store.apply_server_change(apply_change)

    async def _transition_stage(
        self, transition: Callable[[Transaction, Stage], None], stage_id: int, reason: str = ""
    ) -> None:
        await self._store.apply_server_change(
            lambda each: transition(each, each.course.stages[stage_id]), reason
        )
        stage = self._store.course.stages[stage_id]
        logger.info("%s is %s. %s", stage, stage.state, reason)

    async def _abort_orphans(self, reason: str) -> int:
        """Abort the games that the database has as running and that this server is not playing."""
        is_orphan = GameRow.id.not_in(list(self._game_manager.running_games))
        return await self._store.apply_server_change(lambda each: abort_games(each, is_orphan, reason))
