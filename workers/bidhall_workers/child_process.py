"""The code that runs in a worker's child process. `supervisor` is the parent's side."""

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import psutil

from bidhall_workers.components import map_activity_file
from bidhall_workers.errors import WorkerError, format_user_traceback
from bidhall_workers.execution import JobOutcome, run_job
from bidhall_workers.failure import Failure
from bidhall_workers.user_modules import UserModules

PREPARE_TIMEOUT_SECONDS = 600
SAFE_PATH_VARIABLE = "PYTHONSAFEPATH"


def initialize_child(
    parent_pid: int, user_modules: UserModules, temp_directory: Path, safe_path: str | None
) -> None:
    """Install `user_modules` under `temp_directory`, and make this process exit when `parent_pid` does.

    `safe_path` is the user's own value of `PYTHONSAFEPATH`, which was overridden while the process started.
    """
    set_safe_path(safe_path)
    # loky makes itself the default start method, which a process that a job spawns would not recognise.
    multiprocessing.set_start_method(None, force=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    os.dup2(2, 1)  # a job's output must not mix with the results on the parent's stdout
    sys.stdout = sys.stderr
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    user_modules.install(temp_directory / "modules")
    threading.Thread(target=_exit_with_parent, args=(psutil.Process(parent_pid),), daemon=True).start()


def set_safe_path(value: str | None) -> None:
    """Set `PYTHONSAFEPATH` to `value`, or unset it if `value` is None."""
    if value is None:
        os.environ.pop(SAFE_PATH_VARIABLE, None)
    else:
        os.environ[SAFE_PATH_VARIABLE] = value


def run_jobs(
    pickled_functions: bytes,
    pickled_jobs: bytes,
    pending: Mapping[int, Mapping[int, Failure]],
    timeout: float | None,
    log_path: Path,
    activity_path: Path,
) -> tuple[dict[int, JobOutcome], float]:
    """Run the `pending` jobs. Return their outcomes by index, and their total duration in seconds.

    `pending` maps an index in `pickled_jobs` to the failures of that job's components in earlier runs.
    """
    log, activity = _open_log(log_path), _open_activity_file(activity_path)
    try:
        _set_watchdog(log, None, PREPARE_TIMEOUT_SECONDS)
        try:
            function, prepare = pickle.loads(pickled_functions)
            jobs = pickle.loads(pickled_jobs)
        except Exception as error:
            raise WorkerError(f"a worker cannot unpickle its job: {type(error).__name__}: {error}") from None
        if prepare:
            for index in pending:
                with suppress(Exception):  # the job raises the same error, and reports it
                    prepare(jobs[index])
        outcomes, start_time = {}, time.perf_counter()
        for index, component_failures in pending.items():
            _set_watchdog(log, index, timeout)
            try:
                outcomes[index] = run_job(function, jobs[index], component_failures, activity)
            except KeyboardInterrupt as error:  # raised by the job itself, since SIGINT is ignored
                outcomes[index] = Failure("error", "KeyboardInterrupt", format_user_traceback(error))
        return outcomes, time.perf_counter() - start_time
    finally:
        _set_watchdog(log, None, None)


def _exit_with_parent(parent: psutil.Process) -> None:
    while parent.is_running():
        time.sleep(1)
    os._exit(1)


_open_activity_file = cache(map_activity_file)


@cache
def _open_log(path: Path) -> BinaryIO:
    log = path.open("wb", buffering=0)
    faulthandler.enable(log, all_threads=False)
    return log


def _set_watchdog(log: BinaryIO, job_index: int | None, timeout: float | None) -> None:
    """Write `job_index` to `log`. After `timeout` seconds, append the stack to it and exit the process."""
    faulthandler.cancel_dump_traceback_later()
    log.seek(0)
    log.write(f"{'' if job_index is None else job_index}\n".encode())
    log.truncate()
    if timeout:
        # This timer is a C thread, so it fires even while a job holds the GIL.
        faulthandler.dump_traceback_later(timeout, file=log, exit=True)
