"""Executors for batches of jobs: threads of this process, or the threads of a Dask cluster's workers."""

import time
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from bidhall_workers.errors import WorkerError
from bidhall_workers.supervisor import MapTask, close_supervisors

CONNECT_TIMEOUT_SECONDS = 10
FIRST_WORKER_TIMEOUT_SECONDS = 60
THREAD_COUNT_TTL_SECONDS = 5
"""How long a cluster's thread count is cached. Workers can join and leave at any time."""


class LocalBackend:
    """Runs batches on `thread_count` threads, each of which supervises one child process."""

    def __init__(self, thread_count: int) -> None:
        self._thread_count = thread_count
        self.executor: Executor = ThreadPoolExecutor(thread_count, "bidhall-supervisor")

    def get_thread_count(self) -> int:
        """Return the number of batches that can run concurrently."""
        return self._thread_count

    def publish_task(self, task: MapTask) -> MapTask:
        """Return `task`, which the threads share through memory."""
        return task

    def close(self, pool_id: str) -> None:
        """Cancel the pending batches, and terminate the child processes of `pool_id`."""
        self.executor.shutdown(wait=False, cancel_futures=True)
        close_supervisors(pool_id)


class DaskBackend:
    """Runs batches on the workers of the Dask scheduler at `address`.

    Raises `WorkerError` if Dask is not installed, or if the scheduler is unreachable or has no workers.
    """

    def __init__(self, address: str) -> None:
        self._client = connect_to_scheduler(address)
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            self._client.close()
            raise WorkerError(f"{address} has no workers; start one with `dask worker {address}`") from None
        self.executor: Executor = self._client.get_executor(pure=False)
        self._thread_count = 1
        self._thread_count_expiry = float("-inf")

    def get_thread_count(self) -> int:
        """Return the number of batches that can run concurrently."""
        if time.monotonic() > self._thread_count_expiry:
            self._thread_count = max(1, sum(self._client.nthreads().values()))
            self._thread_count_expiry = time.monotonic() + THREAD_COUNT_TTL_SECONDS
        return self._thread_count

    def publish_task(self, task: MapTask) -> Any:
        """Return a Dask future to submit instead of `task`, so that it is not sent with every batch."""
        # Unlike scattered data, a Dask task is recomputed if the worker that holds its result is lost.
        return self._client.submit(_get_task, task, pure=False)

    def close(self, pool_id: str) -> None:
        """Terminate the child processes of `pool_id` on every worker, and disconnect."""
        with suppress(OSError, RuntimeError):  # the child processes of a stopped cluster have exited too
            self._client.run(close_supervisors, pool_id, on_error="ignore")
        self._client.close()


Backend = LocalBackend | DaskBackend


def connect_to_scheduler(address: str) -> Any:
    """Return a Dask client for `address`. Raises `WorkerError` if Dask or the scheduler is missing."""
    try:
        from distributed import Client
    except ImportError:
        raise WorkerError("a cluster requires Dask; run pip install 'bidhall[cluster]'") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot connect to a Dask scheduler at {address}: {error}") from None


def _get_task(task: MapTask) -> MapTask:
    return task
