"""Starting games, running each to its end, and storing the outcome."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from bidhall.protocol import Attempt
from bidhall_server.course.cancellations import abort_games
from bidhall_server.course.stages import AssignmentStage, TournamentStage
from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import Database
from bidhall_server.db.game_repository import FinishedGame, finish_game
from bidhall_server.db.game_spool import GameSpool
from bidhall_server.db.models import GameRow, get_current_time
from bidhall_server.db.retry import retry_database_call
from bidhall_server.live.agent_registry import AgentRegistry
from bidhall_server.live.attempt_progress import load_progress
from bidhall_server.live.game import LiveGame
from bidhall_server.live.game_spec import GameSpec
from bidhall_server.live.house.pool import HousePool
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.live.jobs.submitted_game import SubmittedGame
from bidhall_server.live.presence import describe_outage, get_unresponsive_team_ids
from bidhall_workers.errors import WorkerError

logger = logging.getLogger("bidhall.server")
MAX_CONSECUTIVE_FAILURES = 5
"""A stage is paused once this many of its games in a row have failed through the server's own fault."""
FAILURE_DELAY_SECONDS = 1.0
SPOOL_DELAY_SECONDS = 1.0
"""A finished game that is not stored within this time is also written to the spool."""
ABORT_TIMEOUT_SECONDS = 10.0
SHUTDOWN_TIMEOUT_SECONDS = 2.0
RunningGame = LiveGame | SubmittedGame


class OutageError(Exception):
    """Most of a graded tournament's teams became unresponsive during a game."""


@dataclass
class _GameTasks:
    play: asyncio.Task[FinishedGame]
    supervisor: asyncio.Task[None]


class GameManager:
    """Any thread may read `running_games`. Everything else runs on the event loop.

    `schedule_needed` is set whenever a game ends.
    """

    def __init__(
        self,
        store: CourseStore,
        database: Database,
        spool: GameSpool,
        registry: AgentRegistry,
        job_pool: JobPool,
        schedule_needed: asyncio.Event,
    ) -> None:
        self.running_games: dict[int, RunningGame] = {}
        self.pause_requests: dict[int, str] = {}
        """The reason to pause each stage whose games cannot go on, by stage id. The scheduler consumes it."""
        self.spooled_game_count = 0
        self._store, self._database, self._spool, self._registry = store, database, spool, registry
        self._schedule_needed = schedule_needed
        self._house_pool, self._job_pool = HousePool(), job_pool
        self._tasks: dict[int, _GameTasks] = {}
        self._failure_counts: Counter[int | None] = Counter()
        self._is_stopping = False

    def list_stage_games(self, stage_id: int) -> list[RunningGame]:
        return [game for game in list(self.running_games.values()) if game.spec.stage_id == stage_id]

    async def start_games(self, specs: Sequence[GameSpec]) -> None:
        """Store `specs` as running games and start them. The caller holds the store's lock."""
        game_ids = await self._database.run_transaction(
            lambda session: [s.insert_game(session) for s in specs]
        )
        for game_id, spec in zip(game_ids, specs, strict=True):
            if game_id is None:
                _reject_over_quota(spec)
                continue
            if spec.stage and spec.slot:
                spec.stage.occupied_slots.add(spec.slot)
            game = self.running_games[game_id] = self._create_game(game_id, spec)
            play = asyncio.create_task(self._play_game(game))
            self._tasks[game_id] = _GameTasks(play, asyncio.create_task(self._supervise_game(game, play)))
            names = ", ".join(player.name for player in game.players)
            logger.info("game %d began in %s: %s", game_id, spec.stage or "practice", names)
        self._store.increment_revision()

    def cancel_games(self, game_ids: Iterable[int], reason: str) -> list[asyncio.Task[None]]:
        """Abort running games without waiting. One whose last turn has been played is kept."""
        tasks = [self._tasks[game_id] for game_id in game_ids if game_id in self._tasks]
        for each in tasks:
            each.play.cancel(reason)
        return [each.supervisor for each in tasks]

    async def abort_games(self, game_ids: Iterable[int], reason: str) -> None:
        """Call `cancel_games`, and wait until the outcome is stored."""
        if supervisors := self.cancel_games(game_ids, reason):
            await asyncio.wait(supervisors, timeout=ABORT_TIMEOUT_SECONDS)

    async def stop_games(self) -> None:
        """End every game. Finished ones are stored or spooled, and the next start aborts the others."""
        self._is_stopping = True
        if supervisors := self.cancel_games(list(self._tasks), "the server is stopping"):
            await asyncio.wait(supervisors, timeout=SHUTDOWN_TIMEOUT_SECONDS)
            for supervisor in supervisors:
                supervisor.cancel()
            await asyncio.wait(supervisors)
        await self._house_pool.stop_workers()

    def _create_game(self, game_id: int, spec: GameSpec) -> RunningGame:
        if spec.is_submitted:
            return SubmittedGame(game_id, spec, self._database, self._job_pool)
        return LiveGame(game_id, spec, self._check_for_outage)

    async def _play_game(self, game: RunningGame) -> FinishedGame:
        if isinstance(game, SubmittedGame):
            return await game.play_game()
        staff_agents = None
        if game.spec.staff_agent_ids:
            staff_agents = await run_in_threadpool(
                game.spec.load_staff_agents, self._database, self._job_pool.sandbox
            )
        return await game.play_game(self._house_pool, staff_agents)

    async def _supervise_game(self, game: RunningGame, play: asyncio.Task[FinishedGame]) -> None:
        stage_id = game.spec.stage_id
        try:
            finished = await play
            game.send_results(await self._store_or_spool_game(game, finished))
            self._failure_counts.pop(stage_id, None)
            logger.info("game %d finished, with %d missed turns", game.id, len(finished.record.faults))
        except asyncio.CancelledError as cancellation:
            if play.cancelled():  # otherwise the game finished, and is in the spool
                await self._abort_game(game, str(cancellation))
        except OutageError:
            await self._abort_game(game, "most of the stage's teams lost their connections")
        except Exception as error:
            logger.exception("game %d failed", game.id)
            if isinstance(error, WorkerError) and stage_id is not None:  # the pool has retried the job
                self.pause_requests[stage_id] = "Its workers keep failing; the server's log has the cause."
            self._count_failure(stage_id)
            await asyncio.sleep(FAILURE_DELAY_SECONDS)
            await self._abort_game(game, "the server failed while playing it")
        finally:
            del self.running_games[game.id], self._tasks[game.id]
            self._store.increment_revision()
            self._schedule_needed.set()

    async def _store_or_spool_game(self, game: RunningGame, finished: FinishedGame) -> Attempt | None:
        """Store `finished`, keeping a copy in the spool while the database does not accept it."""
        write = asyncio.create_task(
            retry_database_call(
                lambda: self._database.run_transaction(lambda s: self._write_game(s, game, finished))
            )
        )
        try:
            await asyncio.wait([write], timeout=SPOOL_DELAY_SECONDS)
        finally:  # also when the server stops meanwhile
            spool_path = None if write.done() else self._spool.write_game(finished)
        if write.done():
            return write.result()
        self.spooled_game_count += 1
        try:
            progress = await write
        finally:
            self.spooled_game_count -= 1
        if spool_path:
            spool_path.unlink(missing_ok=True)
        return progress

    def _write_game(self, session: Session, game: RunningGame, finished: FinishedGame) -> Attempt | None:
        """Store `finished` and, in an assignment, return its team's progress."""
        finish_game(session, finished)
        stage = self._store.course.stages.get(game.spec.stage_id or 0)
        if not isinstance(stage, AssignmentStage) or stage.config.is_submitted:
            return None
        attempt_number = stage.get_attempt_number(str(game.spec.slot))
        return load_progress(session, stage, game.spec.team_ids[0], attempt_number, game.id)

    async def _abort_game(self, game: RunningGame, reason: str) -> None:
        async def store_abort() -> None:
            async with self._store.acquire_lock():
                await self._store.apply_server_change(
                    lambda each: abort_games(each, GameRow.id == game.id, reason)
                )

        # The next start stores a shutdown's aborts, so that the time to replay them runs from then.
        if not self._is_stopping:
            await retry_database_call(store_abort)
        game.send_abort(reason)
        logger.warning("game %d was aborted: %s", game.id, reason)

    def _count_failure(self, stage_id: int | None) -> None:
        self._failure_counts[stage_id] += 1
        if stage_id is not None and self._failure_counts[stage_id] >= MAX_CONSECUTIVE_FAILURES:
            del self._failure_counts[stage_id]
            self.pause_requests[stage_id] = "Its games keep failing; the server's log has the cause."

    def _check_for_outage(self, spec: GameSpec) -> None:
        """Raise `OutageError` if most teams that have games left in the stage of `spec` are unresponsive."""
        stage = self._store.course.stages.get(spec.stage_id or 0)
        if not isinstance(stage, TournamentStage) or not stage.affects_grades:
            return
        missing_team_ids = get_unresponsive_team_ids(self._registry, stage)
        if missing_team_ids.isdisjoint(spec.team_ids) or describe_outage(stage, missing_team_ids) is None:
            return
        games_left = [pairing.team_ids for _, pairing in stage.iter_playable_games(get_current_time())]
        unfinished_team_ids = set().union(
            *games_left, *(g.spec.team_ids for g in self.list_stage_games(stage.id))
        )
        if outage := describe_outage(stage, missing_team_ids & unfinished_team_ids):
            self.pause_requests[stage.id] = outage
            raise OutageError


def _reject_over_quota(spec: GameSpec) -> None:
    quota = spec.competition.config.practice_quota
    for seat in spec.seats:
        if seat.agent and not seat.agent.seats:
            message = f"your team has used its quota of {quota} practice games a day; `bidhall play` has none"
            seat.agent.close_connection("quota", message)
