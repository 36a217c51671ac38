"""Run jobs in a child process, so that a job that hangs or crashes can be terminated and identified.

Each thread that runs batches has its own child process, both locally and inside a Dask worker.
"""

import math
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import loky
from loky.backend.context import LokyContext

from bidhall_workers.child_process import (
    PREPARE_TIMEOUT_SECONDS,
    SAFE_PATH_VARIABLE,
    initialize_child,
    run_jobs,
    set_safe_path,
)
from bidhall_workers.components import ACTIVITY_BYTES, find_failed_component
from bidhall_workers.errors import WorkerError
from bidhall_workers.execution import JobOutcome
from bidhall_workers.failure import Failure
from bidhall_workers.user_modules import UserModules

IDLE_TIMEOUT_SECONDS = 300
"""An idle child process exits, so that a client that disconnects leaves no process on a cluster."""
_DEFAULT_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
"""One core for each job, and one iteration order of sets in every process. The user's values override it."""
_environment_lock = threading.Lock()


@dataclass(frozen=True)
class MapTask:
    """The data that all batches of one `Workers.map` call share."""

    pool_id: str
    user_modules: UserModules
    pickled_functions: bytes
    """The pair of `function` and `prepare`."""
    timeout: float | None


class _ProcessTrackingContext(LokyContext):  # type: ignore[misc]
    """Keeps the last process that an executor created, since loky's executor does not expose exit codes."""

    last_process: Any = None

    def Process(self, **options: Any) -> Any:  # noqa: N802 (the name in multiprocessing's interface)
        self.last_process = LokyContext.Process(**options)
        return self.last_process


class Supervisor:
    """Owns one child process, and restarts it whenever a job terminates it."""

    def __init__(self, *, retries_crash: bool = True) -> None:
        self._retries_crash = retries_crash
        self._temp_directory = TemporaryDirectory(prefix="bidhall-", ignore_cleanup_errors=True)
        self._log_path = Path(self._temp_directory.name, "job.log")
        self._log_path.touch()
        self._activity_path = self._log_path.with_suffix(".activity")
        self._activity_path.write_bytes(bytes(ACTIVITY_BYTES))
        self._lock = threading.Lock()
        self._context = _ProcessTrackingContext()
        self._executor: Any = None
        self._user_modules: UserModules | None = None
        self._is_closed = False

    def run_batch(self, task: MapTask, pickled_jobs: bytes, job_count: int) -> tuple[list[JobOutcome], float]:
        """Return the outcome of each of the `job_count` jobs, and their total duration in seconds."""
        failures: dict[int, Failure] = {}
        pending: dict[int, dict[int, Failure]] = {index: {} for index in range(job_count)}
        retried: set[tuple[int | None, int | None]] = set()
        while pending:
            try:
                outcomes, seconds = self._submit_jobs(task, pickled_jobs, pending).result()
                return [failures.get(index) or outcomes[index] for index in range(job_count)], seconds
            except loky.BrokenProcessPool:
                self._stop_child()
            job_index, component, failure = self._diagnose_exit(task.timeout)
            # A crash can have an external cause, so only a job's second crash counts as its failure.
            is_retryable = job_index is None or (failure.kind == "crash" and self._retries_crash)
            if is_retryable and (job_index, component) not in retried:
                retried.add((job_index, component))
            elif job_index is None:
                raise WorkerError(
                    f"a worker process cannot start: {failure.cause}\n{failure.traceback}".strip()
                )
            elif component is None or component in pending[job_index]:
                failures[job_index] = failure
                del pending[job_index]
            else:
                pending[job_index][component] = failure
        return [failures[index] for index in range(job_count)], math.inf

    def close(self) -> None:
        """Terminate the child process, even if it is running a job."""
        self._is_closed = True
        self._stop_child()
        self._temp_directory.cleanup()

    def _submit_jobs(
        self, task: MapTask, pickled_jobs: bytes, pending: Mapping[int, Mapping[int, Failure]]
    ) -> Any:
        if task.user_modules != self._user_modules:
            self._stop_child()  # it may have imported an earlier version of a module
        arguments = (
            task.pickled_functions,
            pickled_jobs,
            pending,
            task.timeout,
            self._log_path,
            self._activity_path,
        )
        with self._lock:
            if self._is_closed:
                raise WorkerError("the worker pool is closed")
            if self._executor is not None:
                return self._executor.submit(run_jobs, *arguments)
            self._user_modules = task.user_modules
            environment = {name: os.environ.get(name, value) for name, value in _DEFAULT_ENVIRONMENT.items()}
            with _enable_safe_path() as original_value:  # the first `submit` starts the processes
                self._executor = loky.ProcessPoolExecutor(
                    1,
                    timeout=IDLE_TIMEOUT_SECONDS,
                    context=self._context,
                    initializer=initialize_child,
                    initargs=(os.getpid(), task.user_modules, self._log_path.parent, original_value),
                    env=environment | {SAFE_PATH_VARIABLE: "1"},
                )
                return self._executor.submit(run_jobs, *arguments)

    def _stop_child(self) -> None:
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                self._executor = None

    def _diagnose_exit(self, timeout: float | None) -> tuple[int | None, int | None, Failure]:
        """Return the index of the job that terminated the child, the component at fault, and the failure.

        The index is None if no job was running. The component is None if the job's own code was at fault.
        """
        index_text, _, dump = self._log_path.read_text(encoding="utf-8", errors="replace").partition("\n")
        self._log_path.write_bytes(b"")
        frames = re.search(r"(?:  File .*\n){1,5}", dump.rpartition("call first):")[2])
        stack = f"Stack (most recent call first):\n{frames[0]}" if frames else ""
        is_timeout = dump.startswith("Timeout")
        if is_timeout:
            seconds = timeout if index_text else PREPARE_TIMEOUT_SECONDS
            failure = Failure("timeout", f"timed out after {seconds:g} s", stack)
        else:
            failure = Failure("crash", _describe_exit_code(self._context.last_process.exitcode), stack)
        if not index_text:
            return None, None, failure
        component, was_running = find_failed_component(self._activity_path, timeout if is_timeout else None)
        if not was_running:
            failure = replace(failure, traceback="")  # the stack belongs to another component
        return int(index_text), component, failure


def _describe_exit_code(exit_code: int | None) -> str:
    if exit_code is None:
        return "the process exited"
    if exit_code < 0:
        return f"the process was terminated by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"the process exited with code {exit_code}"


@contextmanager
def _enable_safe_path() -> Iterator[str | None]:
    """Keep the working directory off the path of new interpreters, and yield the variable's original value.

    A user's `random.py` there would shadow the standard library while they start. loky takes an environment
    for its workers but not for its resource trackers, so this process's environment is changed temporarily.
    """
    with _environment_lock:
        original_value = os.environ.get(SAFE_PATH_VARIABLE)
        set_safe_path("1")
        try:
            yield original_value
        finally:
            set_safe_path(original_value)


_supervisors_by_pool: dict[str, dict[int, Supervisor] | None] = {}
"""This process's supervisors by pool id and thread id. A closed pool maps to None."""
_supervisors_lock = threading.Lock()


def run_supervised_batch(
    task: MapTask, pickled_jobs: bytes, job_count: int
) -> tuple[list[JobOutcome], float]:
    """Call `Supervisor.run_batch` on the current thread's supervisor, which is created on first use."""
    thread_id = threading.get_ident()
    with _supervisors_lock:
        if (supervisors := _supervisors_by_pool.setdefault(task.pool_id, {})) is None:
            raise WorkerError("the worker pool is closed")
        if thread_id not in supervisors:
            # A Dask worker is a daemon process, which may have no children because they could be orphaned.
            # These children exit with their parent.
            multiprocessing.current_process().daemon = False
            supervisors[thread_id] = Supervisor()
    return supervisors[thread_id].run_batch(task, pickled_jobs, job_count)


def close_supervisors(pool_id: str) -> None:
    """Terminate the child processes that the pool `pool_id` has in this process."""
    with _supervisors_lock:
        supervisors = _supervisors_by_pool.get(pool_id) or {}
        _supervisors_by_pool[pool_id] = None
    for supervisor in supervisors.values():
        supervisor.close()
