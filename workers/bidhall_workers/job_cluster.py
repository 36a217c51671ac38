"""Running single jobs on the workers of a Dask cluster."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

from bidhall_workers import backends
from bidhall_workers.errors import WorkerError
from bidhall_workers.job_process import POLL_SECONDS, JobRequest, SupervisorPool

WORKER_LIST_TTL_SECONDS = 1.0

_worker_supervisors = SupervisorPool()
"""Used inside a Dask worker. Its idle processes exit after the supervisor's idle timeout."""


class JobCluster:
    """Assigns each job to the least loaded worker of the scheduler at `address`, and connects when needed.

    A job is pinned to its worker, so Dask never runs it again unnoticed.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Any = None
        self._thread_counts: dict[str, int] = {}
        self._thread_counts_expiry = 0.0
        self._job_counts: Counter[str] = Counter()
        self._connection_lock, self._assignment_lock = threading.Lock(), threading.Lock()
        self._is_closed = False

    @property
    def thread_count(self) -> int:
        """The workers' threads when they were last counted."""
        return sum(self._thread_counts.values())

    def run_job(self, request: JobRequest, is_cancelled: Callable[[], bool]) -> bytes:
        """Return the pickled result of `request`, as `SupervisorPool.run_job` does.

        Also raises `WorkerError` if the scheduler is unreachable, has no workers, or loses the job's worker.
        """
        client, worker = self._assign_worker(is_cancelled)
        future = transfer = None
        try:
            future = client.submit(_run_on_worker, request, workers=[worker], pure=False)
            # Dask's `result(timeout)` can raise UnboundLocalError if the timeout expires during a transfer.
            transfer = asyncio.run_coroutine_threadsafe(_fetch_result(future), client.loop.asyncio_loop)
            while not is_cancelled():
                if wait([transfer], POLL_SECONDS).done:
                    if isinstance(result := transfer.result(), WorkerError):
                        raise result
                    return result
                current_client, thread_counts = self._list_workers()
                if current_client is not client or worker not in thread_counts:
                    raise WorkerError(f"the Dask worker {worker} was lost while it ran the job")
            raise WorkerError("the job was cancelled")
        except WorkerError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            self._thread_counts_expiry = 0.0
            raise WorkerError(f"the cluster at {self._address} lost the job: {error!r}") from None
        finally:
            with self._assignment_lock:
                self._job_counts -= {worker: 1}
            if transfer is not None:
                with suppress(RuntimeError):  # the event loop of a closed client
                    transfer.cancel()
            if future is not None:
                future.release()  # which cancels the task if it is still running

    def close(self) -> None:
        """Disconnect, which cancels this client's tasks."""
        self._is_closed = True
        self._close_client()

    def _assign_worker(self, is_cancelled: Callable[[], bool]) -> tuple[Any, str]:
        end_time = monotonic() + backends.FIRST_WORKER_TIMEOUT_SECONDS
        while True:
            client, thread_counts = self._list_workers()
            if thread_counts:
                break
            if is_cancelled() or monotonic() > end_time:
                raise WorkerError(
                    f"{self._address} has no workers; start one with `dask worker {self._address}`"
                )
            sleep(POLL_SECONDS)
        with self._assignment_lock:
            worker = min(thread_counts, key=lambda name: self._job_counts[name] / thread_counts[name])
            self._job_counts[worker] += 1
        return client, worker

    def _list_workers(self) -> tuple[Any, dict[str, int]]:
        """Return a connected client, and each worker's thread count by its address."""
        with self._connection_lock:
            if (client := self._client) is None and not self._is_closed:
                try:
                    client = self._client = backends.connect_to_scheduler(self._address)
                except WorkerError as error:
                    raise WorkerError(f"{error} (Compose starts one with `--profile worker`)") from None
                self._thread_counts_expiry = 0.0
            if self._is_closed:
                self._close_client()
                raise WorkerError("the job runner is closed")
            if monotonic() > self._thread_counts_expiry:
                try:
                    self._thread_counts = client.nthreads(callback_timeout=backends.CONNECT_TIMEOUT_SECONDS)
                except (Exception, asyncio.CancelledError) as error:
                    self._close_client()
                    raise WorkerError(f"the Dask scheduler at {self._address} was lost: {error!r}") from None
                self._thread_counts_expiry = monotonic() + WORKER_LIST_TTL_SECONDS
            return client, self._thread_counts

    def _close_client(self) -> None:
        client, self._client, self._thread_counts = self._client, None, {}
        if client is not None:
            with suppress(Exception, asyncio.CancelledError):  # the scheduler may be gone
                client.close(timeout=2)


async def _fetch_result(future: Any) -> bytes | WorkerError:
    result: bytes | WorkerError = await future
    return result


def _run_on_worker(request: JobRequest) -> bytes | WorkerError:
    """As a Dask task, run `request` in a child process until it ends or its client releases it or is gone."""
    from distributed import get_worker, secede

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    secede()  # frees the worker's thread, so that a job beyond the capacity starts at once
    try:
        return _worker_supervisors.run_job(request, lambda: task.state not in ("executing", "long-running"))
    except WorkerError as error:
        return error
