"""Map a function over jobs: in order, in bounded memory, and with a `Failure` for each job that fails."""

import os
import pickle
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import loky

from bidhall import __version__
from bidhall_workers.backends import Backend, DaskBackend, LocalBackend
from bidhall_workers.errors import WorkerError
from bidhall_workers.execution import JobOutcome, PartialResult, run_job
from bidhall_workers.failure import Failure
from bidhall_workers.job_tracker import JobTracker, serialize_value
from bidhall_workers.progress import create_progress_bar
from bidhall_workers.result_cache import ResultCache
from bidhall_workers.supervisor import MapTask, run_supervised_batch
from bidhall_workers.user_modules import UserModules

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")

DEFAULT_TIMEOUT_SECONDS = 300.0
MAX_TIMEOUT_SECONDS = 10**7
TARGET_BATCH_SECONDS = 0.2
"""Short jobs are sent in batches of about this duration, which makes the cost of sending negligible."""
MAX_BATCH_SIZE = 500


class Workers:
    """Runs jobs on `count` local processes (by default, one per core), or on the Dask scheduler at `cluster`.

    A job that exceeds `timeout` seconds is terminated. With `keep`, results are cached in that file as they
    arrive, and a job whose result is cached is not run again. With a `count` of 0, jobs run in the current
    process, where a debugger works and `timeout` is not enforced. `progress` enables the progress bar.

    Processes start on demand. They exit after each call, or at the end of a `with` block around several.
    Raises `WorkerError` if an argument is invalid.
    """

    def __init__(
        self,
        count: int | None = None,
        *,
        cluster: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
        keep: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        if count is not None and count < 0:
            raise WorkerError(f"the worker count must be 0 or more, not {count}")
        if count is not None and cluster:
            raise WorkerError(f"specify either a worker count ({count}) or a cluster ({cluster}), not both")
        if timeout is not None and not 0 < timeout <= MAX_TIMEOUT_SECONDS:
            raise WorkerError(f"timeout must be above 0 and at most 10^7 seconds, not {timeout:g}")
        self.count: int = loky.cpu_count() if count is None else count
        self.cluster = cluster
        self.timeout = timeout
        self.keep = keep
        self.progress = progress
        self.resumed = 0
        """The number of results that were read from `keep`."""
        self._nesting_depth = 0
        self._on_outcome: Callable[[JobOutcome], None] | None = None

    def __enter__(self) -> Self:
        if not self._nesting_depth:
            with ExitStack() as stack:
                self._pool_id = secrets.token_hex(8)
                self._cache: ResultCache | None = None
                if self.keep:
                    self._cache = stack.enter_context(closing(ResultCache(Path(self.keep))))
                self._backend: Backend | None = None
                if self.count:
                    self._backend = DaskBackend(self.cluster) if self.cluster else LocalBackend(self.count)
                    stack.callback(self._backend.close, self._pool_id)
                self._resources = stack.pop_all()
        self._nesting_depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._nesting_depth -= 1
        if not self._nesting_depth:
            self._resources.close()

    @contextmanager
    def track_progress(self, label: str, total: int | None = None) -> Iterator[None]:
        """Show one progress bar, named `label` and of `total` jobs, for every `map` call in the block.

        In nested blocks, only the outermost bar is shown.
        """
        if self._on_outcome:
            with self:
                yield
            return
        with self, create_progress_bar(self.progress) as progress_bar:
            task_id = progress_bar.add_task(label, total=total)
            failure_count = 0

            def update_progress(outcome: JobOutcome) -> None:
                nonlocal failure_count
                if isinstance(outcome, Failure | PartialResult):
                    failure_count += 1
                description = f"{label} ({failure_count:,} failed)" if failure_count else label
                progress_bar.update(task_id, advance=1, description=description)

            self._user_modules = UserModules.from_current_process()
            self._on_outcome = update_progress
            try:
                yield
            finally:
                self._on_outcome = None

    def map(
        self,
        function: Callable[[JobT], ResultT],
        jobs: Iterable[JobT],
        prepare: Callable[[JobT], object] | None = None,
    ) -> Generator[ResultT | Failure, None, None]:
        """Yield `function(job)` for each of `jobs` in order, or a `Failure` for a job that fails.

        Functions and classes from a notebook are supported. `jobs` is read lazily, so it can be infinite.
        `prepare(job)` is called first in the worker and does not count towards `timeout`; use it for imports
        and compilation. Raises `WorkerError` if a job cannot be pickled or the workers fail.
        """
        with self.track_progress("Working", len(jobs) if isinstance(jobs, Sized) else None):
            modules = self._user_modules
            cache_context = (__version__, modules.sources, modules.agent_sources, function)
            tracker = JobTracker(jobs, self._cache, cache_context, self._on_outcome)
            try:
                yield from self._run_jobs(tracker, function, prepare, modules, self.timeout)
            finally:
                self.resumed += tracker.cache_hit_count

    def map_uncached(
        self, function: Callable[[JobT], ResultT], jobs: Iterable[JobT], timeout: float | None
    ) -> list[ResultT | Failure]:
        """Return what `map` would yield, but with `timeout` in seconds, no cache and no progress bar."""
        with self:
            modules = self._user_modules if self._on_outcome else UserModules.from_current_process()
            return list(self._run_jobs(JobTracker(jobs), function, None, modules, timeout))

    def _run_jobs(
        self,
        tracker: JobTracker,
        function: Callable[[JobT], ResultT],
        prepare: Callable[[JobT], object] | None,
        user_modules: UserModules,
        timeout: float | None,
    ) -> Generator[ResultT | Failure, None, None]:
        if self._backend is None:
            outcomes = _run_in_process(tracker, function)
        else:
            task = MapTask(self._pool_id, user_modules, serialize_value((function, prepare)), timeout)
            outcomes = _run_in_batches(tracker, self._backend, task)
        with closing(outcomes):
            for outcome in outcomes:
                yield outcome if isinstance(outcome, Failure) else pickle.loads(outcome)


def _run_in_process(
    tracker: JobTracker, function: Callable[[Any], object]
) -> Generator[JobOutcome, None, None]:
    while not tracker.is_exhausted:
        # The job is copied as it is for a worker, so a function that mutates its argument behaves the same.
        jobs = pickle.loads(serialize_value(tracker.read_jobs(1)))
        tracker.add_outcomes({index: run_job(function, job) for index, job in jobs.items()})
        yield from tracker.pop_ready_outcomes()


def _run_in_batches(
    tracker: JobTracker, backend: Backend, task: MapTask
) -> Generator[JobOutcome, None, None]:
    published_task, batch_size = backend.publish_task(task), 1
    job_indices: dict[Future[tuple[list[JobOutcome], float]], list[int]] = {}
    try:
        while job_indices or not tracker.is_exhausted:
            while (
                not tracker.is_exhausted
                and len(job_indices) < 2 * backend.get_thread_count()
                and tracker.has_capacity()
            ):
                if jobs := tracker.read_jobs(batch_size):
                    batch = serialize_value(list(jobs.values()))
                    future = backend.executor.submit(run_supervised_batch, published_task, batch, len(jobs))
                    job_indices[future] = list(jobs)
            # Windows cannot interrupt a wait that has no timeout.
            for future in wait(job_indices, timeout=0.5, return_when=FIRST_COMPLETED).done:
                outcomes, seconds = _get_batch_result(future)
                tracker.add_outcomes(dict(zip(job_indices.pop(future), outcomes, strict=True)))
                target_size = int(TARGET_BATCH_SECONDS * len(outcomes) / max(seconds, 1e-6))
                batch_size = max(1, min(target_size, 2 * batch_size, MAX_BATCH_SIZE))
            yield from tracker.pop_ready_outcomes()
    finally:
        for future in job_indices:
            future.cancel()


def _get_batch_result(future: "Future[ResultT]") -> ResultT:
    try:
        return future.result()
    except WorkerError:
        raise
    except Exception as error:
        raise WorkerError(f"the worker pool failed: {type(error).__name__}: {error}") from error
