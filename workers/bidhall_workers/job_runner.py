"""A long-lived pool that runs independent jobs, each with its own future."""

import pickle
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

import cloudpickle
import loky

from bidhall_workers.errors import WorkerError
from bidhall_workers.job_cluster import JobCluster
from bidhall_workers.job_process import JobRequest, SupervisorPool

ArgumentT = TypeVar("ArgumentT")
ResultT = TypeVar("ResultT")

CLOSE_TIMEOUT_SECONDS = 3.0


@dataclass(frozen=True, eq=False)
class _Job:
    function: Callable[[Any], object]
    argument: object
    timeout: float | None
    future: Future[Any]


class JobRunner:
    """Runs jobs on `count` local processes (by default, one for each core), or on the Dask `cluster`.

    It is thread-safe, and starts no process or connection until the first job. Jobs run at low priority.
    Up to `capacity + 1` run at a time, so a caller that submits at most `capacity` can always start one
    urgent job at once. Further jobs wait in order. A job's modules must be installed on every worker.
    """

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        if count is not None and (count < 1 or cluster):
            raise WorkerError("give either a number of local workers, 1 or more, or a cluster's address")
        self._local_count: int = count or loky.cpu_count()
        self._backend = JobCluster(cluster) if cluster else SupervisorPool()
        self._pending: deque[_Job] = deque()
        self._running: dict[_Job, threading.Thread] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def capacity(self) -> int:
        """The number of jobs that keeps every core busy. For a cluster it is 1 until a job has connected."""
        return (
            max(1, self._backend.thread_count) if isinstance(self._backend, JobCluster) else self._local_count
        )

    def submit_job(
        self, function: Callable[[ArgumentT], ResultT], argument: ArgumentT, timeout: float | None
    ) -> Future[ResultT]:
        """Return a future for `function(argument)`, without blocking. Cancelling the future ends the job.

        The future raises `WorkerError` if the job raises, runs for more than `timeout` seconds, or loses its
        process, its worker or the cluster, and if the runner is closed.
        """
        # The future is never marked as running, since it could then not be cancelled.
        future: Future[ResultT] = Future()
        future.add_done_callback(_notify_waiters_of_cancellation)
        with self._lock:
            if self._is_closed:
                future.set_exception(WorkerError("the job runner is closed"))
            else:
                self._pending.append(_Job(function, argument, timeout, future))
        self._start_jobs()
        return future

    def close(self) -> None:
        """End all jobs and processes. The futures of unfinished jobs raise `WorkerError`."""
        with self._lock:
            self._is_closed = True
            jobs, threads = [*self._pending, *self._running], list(self._running.values())
            self._pending.clear()
        for job in jobs:
            with suppress(InvalidStateError):
                job.future.set_exception(WorkerError("the job runner is closed"))
        self._backend.close()
        end_time = monotonic() + CLOSE_TIMEOUT_SECONDS
        for thread in threads:
            if thread is not threading.current_thread():
                thread.join(max(0.0, end_time - monotonic()))

    def _start_jobs(self) -> None:
        with self._lock:
            while self._pending and len(self._running) <= self.capacity:
                if not (job := self._pending.popleft()).future.done():
                    self._running[job] = threading.Thread(
                        target=self._run_job, args=(job,), name="bidhall-job", daemon=True
                    )
                    self._running[job].start()

    def _run_job(self, job: _Job) -> None:
        def is_cancelled() -> bool:
            self._start_jobs()  # a cluster's capacity may have grown
            return job.future.done()

        result, error = None, None
        try:
            request = JobRequest(cloudpickle.dumps((job.function, job.argument)), job.timeout)
            result = pickle.loads(self._backend.run_job(request, is_cancelled))
        except WorkerError as worker_error:
            error = worker_error
        except Exception as cause:
            error = WorkerError(f"the job cannot be run: {type(cause).__name__}: {cause}")
        # The slot is freed first, so that a job which the future's callback submits starts at once.
        with self._lock:
            del self._running[job]
        self._start_jobs()
        with suppress(InvalidStateError):
            if error is None:
                job.future.set_result(result)
            else:
                job.future.set_exception(error)


def _notify_waiters_of_cancellation(future: Future[Any]) -> None:
    if future.cancelled():
        future.set_running_or_notify_cancel()  # `concurrent.futures.wait` returns only after this
