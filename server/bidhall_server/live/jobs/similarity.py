"""Computing a competition's similarity report in the background."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

from starlette.concurrency import run_in_threadpool

from bidhall.plugins import get_builtin_agents
from bidhall_games.referee import generate_seed
from bidhall_server.course.stages import Competition
from bidhall_server.db.database import Database
from bidhall_server.db.models import get_current_time
from bidhall_server.db.retry import log_failure
from bidhall_server.db.submission_repository import load_agent_sources
from bidhall_server.live.jobs.pool import JobPool
from bidhall_workers.game_job import AgentSource
from bidhall_workers.similarity import (
    FingerprintJob,
    compute_fingerprint,
    estimate_fingerprint_timeout,
    find_similar_pairs,
)

COMPARISON_TIMEOUT_SECONDS = 600
Subject = int | str
"""A submission's id, or a built-in agent's name."""


@dataclass
class SimilarityRun:
    subjects: list[Subject]
    started: datetime = field(default_factory=get_current_time)
    completed_count: int = 0
    pairs: list[tuple[Subject, Subject, float]] | None = None
    """The flagged pairs, once the run has finished."""
    error: str | None = None


class SimilarityRunner:
    """Keeps each competition's latest run in memory. A run uses one worker."""

    def __init__(self, database: Database, pool: JobPool) -> None:
        self.runs: dict[int, SimilarityRun] = {}
        """By competition id."""
        self._database, self._pool = database, pool
        self._tasks: dict[int, asyncio.Task[None]] = {}

    @property
    def running_count(self) -> int:
        return len(self._tasks)

    def start_run(self, competition: Competition, submission_ids: list[int]) -> None:
        """Compare `submission_ids` with each other and the built-in agents, unless a run is in progress."""
        if competition.id not in self._tasks:
            run = self.runs[competition.id] = SimilarityRun(
                [*submission_ids, *get_builtin_agents(competition.config.game)]
            )
            self._tasks[competition.id] = asyncio.create_task(self._compare_subjects(competition, run))

    def cancel_runs(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _compare_subjects(self, competition: Competition, run: SimilarityRun) -> None:
        config, seed, fingerprints = competition.config, generate_seed(), {}
        try:
            for subject in run.subjects:
                source = await run_in_threadpool(self._load_source, subject)
                job = FingerprintJob(
                    config.game, config.public_rules, config.seat_count, seed, source, self._pool.sandbox
                )
                fingerprints[subject] = await self._pool.run_job(
                    compute_fingerprint, job, estimate_fingerprint_timeout()
                )
                run.completed_count += 1
            run.pairs = await self._pool.run_job(find_similar_pairs, fingerprints, COMPARISON_TIMEOUT_SECONDS)
        except Exception as error:
            log_failure(f"could not compare the submissions of {competition.name}", error)
            run.error = str(error)
        finally:
            del self._tasks[competition.id]

    def _load_source(self, subject: Subject) -> AgentSource:
        if isinstance(subject, str):
            return AgentSource(subject)
        with self._database.open_session() as session:
            return load_agent_sources(session, [subject])[subject]
