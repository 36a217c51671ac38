import ctypes
import itertools
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from bidhall_workers import Failure, Workers
from bidhall_workers.errors import WorkerError


@pytest.fixture(scope="module")
def workers():
    with Workers(2, timeout=1.5) as pool:
        yield pool


def test_results_arrive_in_order_from_other_processes(workers):
    results = list(workers.map(lambda job: (job * job, os.getpid()), range(3000)))
    assert [square for square, _ in results] == [job * job for job in range(3000)]
    assert os.getpid() not in {pid for _, pid in results}


def test_failure_affects_only_its_own_job(workers):
    def run_test_job(job):
        match job:
            case 100:
                raise ValueError("invalid job")
            case 101:
                sys.exit(0)
            case 102:
                return threading.Lock()
            case 200:
                os._exit(0)
            case 201:
                ctypes.string_at(0)
            case 300:
                ctypes.PyDLL(None).sleep(60) if os.name == "posix" else time.sleep(60)  # holds the GIL
        return job

    results = list(workers.map(run_test_job, range(400)))
    failures = {job: result for job, result in enumerate(results) if result != job}
    kinds = {job: failure.kind for job, failure in failures.items()}
    assert kinds == {100: "error", 101: "error", 102: "error", 200: "crash", 201: "crash", 300: "timeout"}
    assert failures[100].cause == "ValueError: invalid job"
    assert failures[200].cause == "the process exited with code 0"
    assert failures[300].cause == "timed out after 1.5 s"
    assert all("in run_test_job" in failures[job].traceback for job in (100, 201, 300))


def test_externally_killed_job_is_retried(workers, tmp_path):
    def run_test_job(job):
        if job == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            psutil.Process().kill()
        return job

    assert list(workers.map(run_test_job, range(10))) == list(range(10))


def test_crash_reports_exit_code(workers):
    (failure,) = workers.map(os._exit, [7])
    assert failure == Failure("crash", "the process exited with code 7")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports no signal in an exit code")
def test_crash_reports_signal(workers):
    (failure,) = workers.map(lambda job: psutil.Process().kill(), [0])
    assert failure.cause.startswith("the process was terminated by signal 9 ")


def test_prepare_does_not_count_towards_timeout(workers):
    assert list(workers.map(abs, [-1], prepare=lambda job: time.sleep(1.7))) == [1]


def test_infinite_jobs_are_read_lazily(workers):
    jobs = itertools.count()
    assert list(itertools.islice(workers.map(abs, jobs), 50)) == list(range(50))
    assert next(jobs) < 25_000


def test_unpicklable_job_raises_worker_error(workers):
    with pytest.raises(WorkerError, match=r"cannot be pickled for a worker.*lock"):
        list(workers.map(str, [threading.Lock()]))


def test_close_terminates_busy_process():
    with Workers(1) as workers:
        results = workers.map(lambda job: time.sleep(job) or os.getpid(), [0, 60])
        pid = next(results)
        results.close()
    assert not psutil.pid_exists(pid)


def log_and_invert(job):
    with Path("calls").open("a") as calls:
        calls.write(f"{job} ")
    return 1 / job


def test_results_are_cached_and_failures_are_retried():
    first = list(Workers(0, keep="cache").map(log_and_invert, [0, 1, 2]))
    resumed_workers = Workers(0, keep="cache")
    assert list(resumed_workers.map(log_and_invert, [0, 1, 2, 4])) == [*first, 0.25]
    assert isinstance(first[0], Failure) and resumed_workers.resumed == 2
    assert Path("calls").read_text() == "0 1 2 0 4 "


def test_script_without_main_guard_resumes_until_code_changes():
    script = """
import helper
from bidhall_lab import Workers

class Scale:
    def __init__(self):
        super().__init__()

    def __call__(self, job):
        return job * 2 + helper.EXTRA

workers = Workers(int(__import__("sys").argv[1]), keep="cache")
print(list(workers.map(Scale(), [1, 2])), workers.resumed)
"""

    def run_script(source, extra, count=0):
        Path("script.py").write_text(source)
        Path("helper.py").write_text(f"EXTRA = {extra}")
        return subprocess.check_output([sys.executable, "-B", "script.py", str(count)], text=True).strip()

    assert run_script(script, 0, count=1) == "[2, 4] 0"
    assert run_script(script, 0) == "[2, 4] 2"
    assert run_script(script.replace("* 2", "* 3"), 0) == "[3, 6] 0"
    assert run_script(script, 10) == "[12, 14] 0"


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"count": -1}, "0 or more"),
        ({"count": 2, "cluster": "tcp://127.0.0.1:1"}, "not both"),
        ({"timeout": 0}, "timeout must be above 0"),
        ({"count": 0, "keep": "notes.txt"}, "cannot cache results in notes.txt"),
    ],
)
def test_invalid_settings_are_refused(options, expected_message):
    Path("notes.txt").write_text("my notes, which are not a database")
    with pytest.raises(WorkerError, match=re.escape(expected_message)):
        list(Workers(**options).map(abs, [1]))
    assert Path("notes.txt").read_text().startswith("my notes")
