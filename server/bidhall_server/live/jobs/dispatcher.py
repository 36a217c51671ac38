"""Sharing the workers among validations, similarity reports and submitted games."""

import itertools
from collections.abc import Sequence
from datetime import datetime

from bidhall_server.course.snapshot import Course
from bidhall_server.live.game_spec import GameSpec
from bidhall_server.live.jobs.planner import plan_submitted_games
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.live.jobs.similarity import SimilarityRunner
from bidhall_server.live.jobs.validator import Validator


class JobDispatcher:
    """Validations come first, since a student is waiting for each."""

    def __init__(self, pool: JobPool, validator: Validator, similarity: SimilarityRunner) -> None:
        self._pool, self._validator, self._similarity = pool, validator, similarity

    def dispatch_jobs(self, course: Course, running: Sequence[GameSpec], now: datetime) -> list[GameSpec]:
        """Start the waiting validations, and return a submitted game for each worker that is still free."""
        self._validator.start_validations(course, self._count_free_workers(running))
        games = plan_submitted_games(course, running, now)
        return list(itertools.islice(games, max(0, self._count_free_workers(running))))

    def cancel_jobs(self) -> None:
        self._validator.cancel_validations()
        self._similarity.cancel_runs()

    def _count_free_workers(self, running: Sequence[GameSpec]) -> int:
        game_count = sum(spec.is_submitted for spec in running)
        return (
            self._pool.capacity - game_count - self._validator.running_count - self._similarity.running_count
        )
