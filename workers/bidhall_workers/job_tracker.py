"""Track the jobs of one map: look them up in the result cache, and return their outcomes in order."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import cloudpickle

from bidhall_workers.errors import WorkerError
from bidhall_workers.execution import JobOutcome
from bidhall_workers.result_cache import ResultCache, compute_digest

MAX_BUFFERED_COUNT = 20_000
MAX_BUFFERED_BYTES = 64 * 2**20
"""Limits on the outcomes that are buffered while an earlier, slow job is still running."""


class JobTracker:
    """Hands out `jobs`, and buffers their outcomes until all earlier jobs have finished.

    `cache_context` is everything besides a job that determines its result. `on_outcome` is called with each
    outcome as it arrives.
    """

    def __init__(
        self,
        jobs: Iterable[Any],
        cache: ResultCache | None = None,
        cache_context: object = None,
        on_outcome: Callable[[JobOutcome], None] | None = None,
    ) -> None:
        self._jobs = enumerate(jobs)
        self._cache = cache
        self._context_digest = serialize_value(cache_context, compute_digest) if cache else b""
        self._on_outcome = on_outcome
        self._cache_keys: dict[int, bytes] = {}
        self._buffer: dict[int, JobOutcome] = {}
        self._buffered_bytes = 0
        self._next_index = 0
        self.is_exhausted = False
        self.cache_hit_count = 0

    def has_capacity(self) -> bool:
        """Return whether the buffer is within its limits, so that more jobs can start."""
        return len(self._buffer) < MAX_BUFFERED_COUNT and self._buffered_bytes < MAX_BUFFERED_BYTES

    def read_jobs(self, job_count: int) -> dict[int, Any]:
        """Read the next `job_count` jobs, and return those without a cached result, by index."""
        jobs = dict(islice(self._jobs, job_count))
        self.is_exhausted = len(jobs) < job_count
        if self._cache:
            for index, job in list(jobs.items()):
                key = serialize_value((self._context_digest, index, job), compute_digest)
                if (cached_result := self._cache.get_result(key)) is None:
                    self._cache_keys[index] = key
                else:
                    del jobs[index]
                    self.cache_hit_count += 1
                    self._add_to_buffer(index, cached_result)
        return jobs

    def add_outcomes(self, outcomes: dict[int, JobOutcome]) -> None:
        """Buffer `outcomes`, by job index. Only complete results are cached, so failures are retried."""
        if self._cache:
            entries = [(self._cache_keys.pop(index), outcome) for index, outcome in outcomes.items()]
            self._cache.add_results((key, outcome) for key, outcome in entries if type(outcome) is bytes)
        for index, outcome in outcomes.items():
            self._add_to_buffer(index, outcome)

    def pop_ready_outcomes(self) -> Iterator[JobOutcome]:
        """Yield the buffered outcomes in job order, up to the first job that has not finished."""
        while self._next_index in self._buffer:
            outcome = self._buffer.pop(self._next_index)
            self._buffered_bytes -= _get_size(outcome)
            self._next_index += 1
            yield outcome

    def _add_to_buffer(self, index: int, outcome: JobOutcome) -> None:
        self._buffer[index] = outcome
        self._buffered_bytes += _get_size(outcome)
        if self._on_outcome:
            self._on_outcome(outcome)


def serialize_value(value: object, serializer: Callable[[object], bytes] = cloudpickle.dumps) -> bytes:
    """Return `serializer(value)`. Raises `WorkerError` if `value` cannot be pickled."""
    try:
        return serializer(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise WorkerError(f"an agent or job cannot be pickled for a worker: {error}") from None


def _get_size(outcome: JobOutcome) -> int:
    return len(outcome if isinstance(outcome, bytes) else outcome.traceback)
