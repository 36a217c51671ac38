"""Playing each new submission's validation game."""

import asyncio
import logging

from starlette.concurrency import run_in_threadpool

from bidhall_games.record import Player
from bidhall_games.referee import generate_seed
from bidhall_server.course.snapshot import Course
from bidhall_server.course.store import CourseStore
from bidhall_server.course.submission_index import Submission
from bidhall_server.course.submissions import record_validation
from bidhall_server.db.database import Database
from bidhall_server.db.retry import log_failure
from bidhall_server.db.submission_repository import load_agent_sources
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.schemas.competition_config import CompetitionConfig
from bidhall_workers.game_job import AgentSource, GameJob, estimate_timeout, validate_agent

logger = logging.getLogger("bidhall.server")
FAILURE_DELAY_SECONDS = 30
"""After a fault of the workers or the database, a submission waits this long to be validated again."""


class Validator:
    """A fault of the server never fails a submission. It stays in validation, and keeps its time."""

    def __init__(self, store: CourseStore, database: Database, pool: JobPool) -> None:
        self._store, self._database, self._pool = store, database, pool
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._retry_times: dict[int, float] = {}

    @property
    def running_count(self) -> int:
        return len(self._tasks)

    def start_validations(self, course: Course, free_worker_count: int) -> None:
        """Start the oldest waiting validations. One runs even if no worker is free, as the pool allows."""
        now = asyncio.get_running_loop().time()
        busy_team_ids = {each.team_id for each in course.pending_submissions if each.id in self._tasks}
        for submission in course.pending_submissions:
            if free_worker_count <= 0 and self._tasks:
                return
            # A team's submissions are validated in order, so that its attempts are numbered in order.
            if submission.team_id not in busy_team_ids and self._retry_times.get(submission.id, 0) <= now:
                self._tasks[submission.id] = asyncio.create_task(
                    self._validate_submission(course, submission)
                )
                free_worker_count -= 1
            busy_team_ids.add(submission.team_id)

    def cancel_validations(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _validate_submission(self, course: Course, submission: Submission) -> None:
        try:
            job = await run_in_threadpool(self._create_job, course, submission)
            outcome = await self._pool.run_job(validate_agent, job, estimate_timeout(job))
            async with self._store.acquire_lock():
                await self._store.apply_server_change(
                    lambda each: record_validation(
                        each, submission.id, outcome.accepted, outcome.message, outcome.log
                    )
                )
            self._retry_times.pop(submission.id, None)
        except Exception as error:
            log_failure(f"could not validate submission {submission.id}", error)
            self._retry_times[submission.id] = asyncio.get_running_loop().time() + FAILURE_DELAY_SECONDS
        finally:
            del self._tasks[submission.id]

    def _create_job(self, course: Course, submission: Submission) -> GameJob:
        """Return a game against the game's default house agent, without the secret rules."""
        competition = course.competitions.get(submission.competition_id or 0)
        config = (
            competition.config
            if competition
            else CompetitionConfig.model_validate({"name": "validation", "game": submission.game})
        )
        with self._database.open_session() as session:
            source = load_agent_sources(session, [submission.id])[submission.id]
        filler, filler_count, clock = config.game_type.filler, config.seat_count - 1, config.create_clock()
        return GameJob(
            game=config.game,
            rules=config.public_rules,
            seed=generate_seed(),
            roles=[],
            players=[Player("you", source.name), *[Player(filler, filler, house=True)] * filler_count],
            agents=[source, *[AgentSource(filler)] * filler_count],
            deadline=clock.deadline,
            time_bank=clock.bank,
            sandbox=self._pool.sandbox,
        )
