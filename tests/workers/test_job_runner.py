"""`JobRunner`, on local processes and on a Dask cluster of real worker processes."""

import os
import pickle
import secrets
import socket
import subprocess
import sys
import time
from concurrent.futures import wait
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from bidhall_games import Record, verify
from bidhall_workers import backends
from bidhall_workers.errors import WorkerError
from bidhall_workers.game_job import estimate_timeout, play_game_job
from bidhall_workers.job_runner import JobRunner
from bidhall_workers.sandbox import SandboxConfig, SandboxError, check_sandbox
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.process_agents import find_processes, write_python_agent
from tests.support.sandbox import LOOPBACK, create_job, require_sandbox


def create_blocking_job():
    """Return a function that is pickled by value, so that workers need not import this module."""

    def block_while_file_exists(path):
        Path(f"{path}.new").write_text(str(os.getpid()))
        Path(f"{path}.new").replace(path)
        end_time = time.monotonic() + 60
        while path.exists() and time.monotonic() < end_time:
            time.sleep(0.02)
        return path.name

    return block_while_file_exists


def start_blocking_job(runner, path):
    """Return the future and the process of a job that runs until `path` is removed."""
    future = runner.submit_job(create_blocking_job(), path, None)
    wait_until(path.exists)
    return future, psutil.Process(int(path.read_text()))


def has_exited(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as running:
        yield running


@pytest.fixture(params=["local", "dask"])
def options(request):
    if request.param == "local":
        return {"count": 2}
    cluster = request.getfixturevalue("cluster")
    cluster.wait_for_workers(2)
    return {"cluster": cluster.scheduler_address}


@pytest.fixture
def runner(options):
    with closing(JobRunner(**options)) as running:
        yield running


def test_runner_starts_nothing_before_first_job():
    children = psutil.Process().children()
    with (
        closing(JobRunner(3)) as local_runner,
        closing(JobRunner(cluster="tcp://127.0.0.1:0")) as remote_runner,
    ):
        assert (local_runner.capacity, remote_runner.capacity) == (3, 1)
        assert psutil.Process().children() == children


def test_jobs_run_at_low_priority_in_reused_process(runner):
    first_pid, second_pid = (runner.submit_job(lambda _: os.getpid(), None, 60).result() for _ in range(2))
    assert first_pid == second_pid != os.getpid()
    expected_priority = psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else max(10, os.nice(0))
    assert psutil.Process(first_pid).nice() == expected_priority
    assert runner.capacity == 2


def test_each_failure_raises_worker_error_and_runs_once(runner, tmp_path):
    def exit_process(path):
        with path.open("a") as file:
            file.write("ran")
        os._exit(3)

    def raise_sandbox_error(_):
        raise SandboxError("the fix")

    failures = [
        (runner.submit_job(int, "x", None), WorkerError, "ValueError: invalid literal"),
        (runner.submit_job(raise_sandbox_error, None, None), SandboxError, "^the fix$"),
        (runner.submit_job(time.sleep, 60, 0.5), WorkerError, "timed out after 0.5 s"),
        (runner.submit_job(exit_process, tmp_path / "runs", None), WorkerError, "exited with code 3"),
        (runner.submit_job(abs, (item for item in ()), None), WorkerError, "cannot pickle"),
    ]
    for future, error_type, expected in failures:
        with pytest.raises(error_type, match=expected):
            future.result(TIMEOUT_SECONDS)
    assert (tmp_path / "runs").read_text() == "ran"
    assert runner.submit_job(abs, -1, None).result(TIMEOUT_SECONDS) == 1


def test_one_job_beyond_capacity_starts_and_cancelling_frees_its_slot(runner, tmp_path):
    jobs = [start_blocking_job(runner, tmp_path / str(index)) for index in range(3)]
    queued = runner.submit_job(abs, -1, None)
    assert not wait([queued], timeout=1).done
    future, process = jobs[0]
    assert future.cancel()
    assert wait([future], timeout=0).done
    wait_until(lambda: has_exited(process))
    assert queued.result(TIMEOUT_SECONDS) == 1
    (tmp_path / "1").unlink()
    assert jobs[1][0].result(TIMEOUT_SECONDS) == "1"


def test_close_ends_running_jobs(runner, tmp_path):
    future, process = start_blocking_job(runner, tmp_path / "job")
    runner.close()
    for each in (future, runner.submit_job(abs, 1, None)):
        with pytest.raises(WorkerError, match="closed"):
            each.result(0)
    wait_until(lambda: has_exited(process))


def test_sandbox_does_not_outlive_killed_owner(options, tmp_path):
    require_sandbox()
    marker = f"marker-{secrets.token_hex(8)}"
    turn_code = f"subprocess.run([sys.executable, '-c', 'import time; time.sleep(100)', {marker!r}])"
    job = create_job(write_python_agent(tmp_path / "agent", turn_code), deadline=100)
    (tmp_path / "job").write_bytes(pickle.dumps((options, play_game_job, job)))
    program = (
        "import pickle, sys; from bidhall_workers.job_runner import JobRunner; "
        "options, function, job = pickle.load(open(sys.argv[1], 'rb')); "
        "JobRunner(**options).submit_job(function, job, None).result()"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "job"]) as owner:
        try:
            wait_until(lambda: find_processes(marker))
            descendants = psutil.Process(owner.pid).children(recursive=True)
        finally:
            owner.kill()
    wait_until(lambda: not find_processes(marker) and all(map(has_exited, descendants)))


def test_killed_dask_worker_fails_only_its_own_job(cluster, tmp_path):
    require_sandbox()
    cluster.wait_for_workers(2)
    job = create_job(write_python_agent(tmp_path / "agent"))
    with closing(JobRunner(cluster=cluster.scheduler_address)) as runner:
        lost, lost_process = start_blocking_job(runner, tmp_path / "lost")
        surviving, surviving_process = start_blocking_job(runner, tmp_path / "surviving")
        dask_worker = lost_process.parent()
        assert dask_worker != surviving_process.parent()
        assert dask_worker.pid in [nanny.pid for nanny in cluster.workers.values()]
        dask_worker.kill()
        with pytest.raises(WorkerError, match=r"the Dask worker .* was lost"):
            lost.result(TIMEOUT_SECONDS)
        wait_until(lambda: has_exited(lost_process))
        (tmp_path / "surviving").unlink()
        assert surviving.result(TIMEOUT_SECONDS) == "surviving"
        result = runner.submit_job(play_game_job, job, estimate_timeout(job)).result(TIMEOUT_SECONDS)
        assert "numpy" in runner.submit_job(check_sandbox, SandboxConfig(), None).result().packages
    record = Record.from_bytes(result.record)
    assert (record.scores, verify(record)) == (Record.from_bytes(play_game_job(job).record).scores, [])


def test_runner_reports_absent_scheduler_and_reconnects(monkeypatch, tmp_path):
    monkeypatch.setattr(backends, "CONNECT_TIMEOUT_SECONDS", 2)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with closing(JobRunner(cluster=f"tcp://127.0.0.1:{port}")) as runner:
        with pytest.raises(WorkerError, match="cannot connect to a Dask scheduler"):
            runner.submit_job(abs, -1, None).result(TIMEOUT_SECONDS)
        monkeypatch.undo()
        for index in range(2):
            with LocalCluster(n_workers=1, threads_per_worker=1, scheduler_port=port, **LOOPBACK):
                future, _ = start_blocking_job(runner, tmp_path / str(index))
            with pytest.raises(WorkerError):
                future.result(TIMEOUT_SECONDS)


def test_count_and_cluster_are_exclusive():
    for options in ({"count": 0}, {"count": 1, "cluster": "tcp://127.0.0.1:0"}):
        with pytest.raises(WorkerError, match="either a number of local workers"):
            JobRunner(**options)
