"""Running single jobs in reusable child processes of low priority, locally or inside a Dask worker."""

import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import psutil

from bidhall_workers.errors import WorkerError
from bidhall_workers.failure import Failure
from bidhall_workers.supervisor import MapTask, Supervisor
from bidhall_workers.user_modules import UserModules

NICENESS = 10
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class JobRequest:
    """One call, in the form in which it travels to a worker."""

    pickled_call: bytes
    """The pair of a function and its argument."""
    timeout: float | None


class SupervisorPool:
    """Runs each job under a supervisor of its own, and keeps the supervisor if the job succeeded."""

    def __init__(self) -> None:
        self._idle: list[Supervisor] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def run_job(self, request: JobRequest, is_cancelled: Callable[[], bool]) -> bytes:
        """Return the pickled result of `request`. Its process is killed once `is_cancelled` returns True.

        Raises `WorkerError` if the job raises, times out, loses its process or is cancelled.
        """
        # A Dask worker is a daemon process, which may have no children. These exit with their parent.
        multiprocessing.current_process().daemon = False
        with self._lock:
            supervisor = self._idle.pop() if self._idle else Supervisor(retries_crash=False)
        finished = threading.Event()

        def close_if_cancelled() -> None:
            while not finished.wait(POLL_SECONDS):
                if is_cancelled():
                    supervisor.close()
                    return

        watcher = threading.Thread(target=close_if_cancelled, daemon=True)
        watcher.start()
        result = None
        try:
            result = _run_supervised(supervisor, request)
            return result
        finally:
            finished.set()
            watcher.join()
            is_reusable = result is not None and not is_cancelled()  # a failed job may leave a hung thread
            with self._lock:
                if is_reusable := is_reusable and not self._is_closed:
                    self._idle.append(supervisor)
            if not is_reusable:
                supervisor.close()

    def close(self) -> None:
        """End the idle processes, and keep no further ones."""
        with self._lock:
            self._is_closed, supervisors, self._idle = True, self._idle, []
        for supervisor in supervisors:
            supervisor.close()


def _run_supervised(supervisor: Supervisor, request: JobRequest) -> bytes:
    task = MapTask("", UserModules((), {}, {}), pickle.dumps((_call_job, None)), request.timeout)
    try:
        (outcome,), _ = supervisor.run_batch(task, pickle.dumps([request.pickled_call]), 1)
    except WorkerError:
        raise
    except Exception as cause:  # the supervisor was closed meanwhile, or cannot start a process
        raise WorkerError(f"the job's process was lost: {type(cause).__name__}: {cause}") from None
    if isinstance(outcome, Failure):
        error = WorkerError(f"the job failed: {outcome.cause}")
        if outcome.traceback:
            error.add_note(outcome.traceback)
        raise error
    result: bytes | WorkerError = pickle.loads(outcome)
    if isinstance(result, WorkerError):
        raise result
    return result


def _call_job(pickled_call: bytes) -> bytes | WorkerError:
    """In the child process, return the call's pickled result, or the `WorkerError` that it raised."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(max(0, NICENESS - os.nice(0)))
    function: Callable[[Any], object]
    function, argument = pickle.loads(pickled_call)
    try:
        return bytes(cloudpickle.dumps(function(argument)))
    except WorkerError as error:  # returned, so that a subclass such as `SandboxError` is preserved
        return error
