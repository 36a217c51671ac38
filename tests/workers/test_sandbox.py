"""Guard tests: what a submission cannot see, reach or exhaust.

Each uses only its own marker files, processes and loopback listeners. Each flood stops by itself, so it is
harmless even if the limit under test fails.
"""

import json
import os
import pickle
import platform
import secrets
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from bidhall_games import Record, play
from bidhall_workers.game_job import open_agent, play_game_job
from bidhall_workers.sandbox import SandboxConfig, SandboxError, check_sandbox, directories, requirements
from bidhall_workers.sandbox.config import MAX_LOG_BYTES
from harness.waiting import wait_until
from tests.support.process_agents import (
    RULES,
    find_processes,
    write_command_agent,
    write_frame_agent,
    write_python_agent,
)
from tests.support.sandbox import SEED, create_job, require_sandbox

PROBE_MODULE = """
import ctypes, errno, json, mmap, socket

def try_call(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "succeeded"
"""


@pytest.fixture
def sandbox():
    require_sandbox()


@pytest.fixture
def marker():
    return f"marker-{secrets.token_hex(8)}"


@pytest.fixture
def evaluate(sandbox, tmp_path):
    """Return a function that evaluates an expression in a submission, on its second turn."""

    def evaluate_expression(expression, *other_agents, **fields):
        turn_code = f"if turn.day == 1: print(json.dumps({expression}))"
        agent = write_python_agent(tmp_path / secrets.token_hex(4), turn_code, PROBE_MODULE)
        result = play_game_job(create_job(agent, *other_agents, **fields))
        assert Record.from_bytes(result.record).faults == [], result.logs[0]
        return json.loads(result.logs[0].splitlines()[0])

    return evaluate_expression


def format_daemon_code(marker):
    """Return code that detaches a grandchild, which ignores SIGTERM and exits by itself after 60 s."""
    sleeper = "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(60)"
    launcher = (
        f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {sleeper!r}, {marker!r}], "
        "start_new_session=True)"
    )
    return f"subprocess.run([sys.executable, '-c', {launcher!r}], check=True)"


def test_files_outside_sandbox_cannot_be_read(evaluate, tmp_path):
    (tmp_path / "marker").write_text("secret")
    paths = [
        str(tmp_path / "marker"),
        f"/proc/1/root{tmp_path}/marker",
        f"/agent/..{tmp_path}/marker",
        __file__,
    ]
    assert "succeeded" not in evaluate(f"[try_call(open, path) for path in {paths}]")
    assert evaluate("try_call(open, '/agent/agent.py')") == "succeeded"


def test_only_private_temporary_directory_can_be_written(evaluate, tmp_path, marker):
    extra = tmp_path / "extra"
    extra.mkdir()
    extra.chmod(0o777)
    paths = [f"{extra}/{marker}", f"/agent/{marker}", "/agent/agent.py", f"/tmp/{marker}"]
    expression = f"[try_call(open, path, 'a') for path in {paths}]"
    results = evaluate(expression, sandbox=SandboxConfig(extra_paths=(str(extra),)))
    assert [result == "succeeded" for result in results] == [False, False, False, True]
    assert not any(os.path.exists(path) for path in (paths[0], paths[3]))  # noqa: PTH110
    writable_mounts = "[line.split()[1] for line in open('/proc/mounts') if line.split()[3].startswith('rw')]"
    assert [path for path in evaluate(writable_mounts) if not path.startswith("/dev/")] == ["/tmp"]


def test_hidden_paths_stay_hidden_inside_extra_path(evaluate, tmp_path, monkeypatch):
    course = tmp_path / "course"
    names = ["public/marker", "data/marker", "default-data/marker", "admin-token"]
    for name in names:
        (course / name).parent.mkdir(parents=True, exist_ok=True)
        (course / name).write_text("content")
    monkeypatch.setenv("BIDHALL_DATA", str(course / "default-data"))
    config = SandboxConfig(
        extra_paths=(str(course),), hidden_paths=(str(course / "data"), str(course / "admin-token"))
    )
    command = f"cd {course}; cat {' '.join(names)} 2>/dev/null"
    assert evaluate(f"subprocess.getoutput({command!r})", sandbox=config) == "content"


def test_extra_path_adds_programs_and_packages(sandbox, tmp_path):
    extra = tmp_path / "extra"
    files = {
        "bin/julia": "#!/bin/sh\necho julia version 9.8.7",
        "course-1.2.dist-info/METADATA": "Name: course\nVersion: 1.2\n",
    }
    for name, text in files.items():
        (extra / name).parent.mkdir(parents=True)
        (extra / name).write_text(text)
        (extra / name).chmod(0o755)
    info = check_sandbox(SandboxConfig(extra_paths=(str(extra),)))
    assert (info.runtimes["python"], info.runtimes["julia"]) == (platform.python_version(), "9.8.7")
    assert (info.packages["numpy"], info.packages["course"]) == (np.__version__, "1.2")


@pytest.mark.parametrize(
    ("path", "expected"), [("relative", "absolute path"), ("/missing", "exists"), ("/", "would expose /tmp")]
)
def test_unusable_extra_path_is_refused(sandbox, path, expected):
    with pytest.raises(SandboxError, match=expected):
        check_sandbox(SandboxConfig(extra_paths=(path,)))


def test_environment_seed_other_processes_and_other_seats_are_invisible(
    evaluate, tmp_path, monkeypatch, marker
):
    monkeypatch.setenv("BIDHALL_TEST_MARKER", marker)
    turn_code = f"Path('/tmp/{marker}').touch(); Path('/dev/shm/{marker}.shared').touch()"
    rival = write_python_agent(tmp_path / "rival", turn_code)
    (rival / marker).write_text("rival's data")
    command = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; ls /agent /dev/shm/; ls /tmp"
    with subprocess.Popen([sys.executable, "-c", "input()", marker], stdin=subprocess.PIPE) as process:
        view = evaluate(f"subprocess.getoutput({command!r}) + repr(self.setup)", rival)
        process.communicate(b"\n")
    assert "HOME=/tmp" in view
    assert "bidhall.process_host" in view
    assert marker not in view
    assert str(SEED) not in view


def test_listeners_cannot_be_reached(evaluate, tmp_path, marker):
    addresses = {"tcp": ("127.0.0.1", 0), "abstract": f"\0{marker}", "file": str(tmp_path / "socket")}
    listeners = [
        socket.create_server(address, family=socket.AF_INET if name == "tcp" else socket.AF_UNIX)
        for name, address in addresses.items()
    ]
    targets = [(int(listener.family), listener.getsockname()) for listener in listeners]
    try:
        results = evaluate(
            f"[try_call(socket.socket(family).connect, address) for family, address in {targets}]"
        )
        assert results == ["ECONNREFUSED", "ECONNREFUSED", "ENOENT"]
        for listener in listeners:
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    finally:
        for listener in listeners:
            listener.close()


def test_submission_has_no_privileges_and_no_unmeasured_memory(evaluate):
    status = evaluate(
        "dict(line.rstrip().split(':\\t', 1) for line in open('/proc/self/status') if 'Groups' not in line)"
    )
    assert "0" not in status["Uid"].split()
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    expression = """[
        subprocess.getstatusoutput('unshare --user true')[1].rpartition(': ')[2],
        try_call(os.memfd_create, 'name'),
        try_call(mmap.mmap, -1, 4096),
        try_call(mmap.mmap, os.open('/dev/zero', os.O_RDWR), 4096),
        os.nice(0) == os.nice(1),
    ]"""
    assert evaluate(expression) == ["Function not implemented", "ENOSYS", "EPERM", "ENODEV", True]


def test_kernel_bounds_processes_of_each_sandbox_even_under_root(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "bidhall_workers.sandbox.channel.SandboxChannel._find_exceeded_limit", lambda *_: None
    )
    turn_code = """
        try:
            for count in range(40 if turn.day == 0 else 0):
                subprocess.Popen(["sleep", "60"])
        except BlockingIOError:
            print(count)
    """
    agent = write_python_agent(tmp_path / "agent", turn_code)
    logs = play_game_job(create_job(agent, agent, sandbox=SandboxConfig(max_processes=8))).logs
    assert logs[0] == logs[1]
    assert 8 <= int(logs[0]) <= 16


def test_sandbox_has_its_own_process_group(sandbox, tmp_path):
    job = create_job(write_python_agent(tmp_path / "agent"))
    earlier_children = set(psutil.Process().children(recursive=True))
    with open_agent(job.game, job.agents[0], job.sandbox):
        children = set(psutil.Process().children(recursive=True)) - earlier_children
        (group,) = {os.getpgid(child.pid) for child in children}
    assert group != os.getpgid(0)


def test_no_process_or_file_outlives_game(sandbox, tmp_path, monkeypatch, marker):
    turn_code = f"""
        if turn.day == 0: {format_daemon_code(marker)}
        if turn.day == 4:
            print(sum({marker!r} in path.read_text() for path in Path("/proc").glob("*[0-9]/cmdline")))
    """
    job = create_job(write_python_agent(tmp_path / "agent", turn_code))
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    descriptor_count = psutil.Process().num_fds()
    assert play_game_job(job).logs[0] == "1\n"
    assert (find_processes(marker), list((tmp_path / "temp").iterdir())) == ([], [])
    assert psutil.Process().num_fds() <= descriptor_count


def test_no_process_outlives_killed_worker_and_its_files_are_removed_later(
    sandbox, tmp_path, monkeypatch, marker
):
    job = create_job(write_python_agent(tmp_path / "agent", f"{format_daemon_code(marker)}; time.sleep(60)"))
    (temp_directory := tmp_path / "temp").mkdir()
    program = "import pickle, sys; function, job = pickle.load(sys.stdin.buffer); function(job)"
    environment = os.environ | {"TMPDIR": str(temp_directory)}
    monkeypatch.setattr("tempfile.tempdir", str(temp_directory))
    monkeypatch.setattr(directories, "_MIN_ABANDONED_SECONDS", -1)
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, env=environment) as worker:
        try:
            worker.stdin.write(pickle.dumps((play_game_job, job)))
            worker.stdin.flush()
            wait_until(lambda: find_processes(marker))
            directories._remove_abandoned_directories.__wrapped__()
            assert list(temp_directory.glob("*/agent/agent.py"))
        finally:
            worker.kill()
    wait_until(lambda: not find_processes(marker))
    directories._remove_abandoned_directories.__wrapped__()
    assert list(temp_directory.iterdir()) == []


FLOODS = {
    "memory": ("data = b'x' * 200 * 2**20", "the memory limit of 128 MiB"),
    "memory of children": (
        "[os.fork() or (b'x' * 50 * 2**20, time.sleep(20), os._exit(0)) for _ in range(4)]; time.sleep(10)",
        "the memory limit of 128 MiB",
    ),
    "memory after main thread exits": (
        "import ctypes, threading; "
        "threading.Timer(0.3, lambda: (b'x' * 200 * 2**20, time.sleep(10), os._exit(0))).start(); "
        "ctypes.CDLL(None).pthread_exit(0)",
        "the memory limit of 128 MiB",
    ),
    "processes": ("[subprocess.Popen(['sleep', '20']) for _ in range(20)]", "16 processes and threads"),
    "threads": (
        "import threading; [threading.Timer(20, int).start() for _ in range(20)]",
        "16 processes and threads",
    ),
    "temporary bytes": ("open('/tmp/file', 'wb').write(bytes(2**26 + 2**19))", "64 MiB of temporary files"),
    "temporary files": ("[open(f'/tmp/{n}', 'w').close() for n in range(3000)]", "2000 temporary files"),
    "standard error": ("[os.write(2, b'x' * 2**20) for _ in range(20)]", "the output limit of 16 MiB"),
    "standard output": ("print('\\n' * 300_000)", "the output limit of 16 MiB"),
    "one line": ("print('x' * 2**21)", "1 MiB for one line"),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_flood_stops_its_own_seat_and_names_limit(sandbox, tmp_path, flood):
    turn_code, limit = FLOODS[flood]
    flooding = write_frame_agent(tmp_path / "flooding", f"if turn == 2: {turn_code}")
    other = write_python_agent(tmp_path / "other", "subprocess.run(['true'], check=True)")
    config = SandboxConfig(memory_mb=128, max_processes=16)
    result = play_game_job(create_job(flooding, other, sandbox=config))
    record = Record.from_bytes(result.record)
    assert [(fault.turn, fault.seat) for fault in record.faults] == [(2, 0), (3, 0), (4, 0)]
    assert limit in record.faults[0].message
    assert limit in result.logs[0]
    assert len(result.logs[0]) < MAX_LOG_BYTES + 1000
    passing = write_frame_agent(tmp_path / "passing", "if turn >= 2: answer['type'] = 'pass'")
    assert record.scores == play("ad-auctions", [passing, other, "shade"], SEED, RULES).scores


def test_memory_that_forked_children_share_counts_once(sandbox, tmp_path):
    turn_code = """
        if turn.day == 1:
            data = b"x" * 70 * 2**20
            for child in [os.fork() or time.sleep(1) or os._exit(0) for _ in range(3)]:
                os.waitpid(child, 0)
    """
    job = create_job(write_python_agent(tmp_path / "agent", turn_code), sandbox=SandboxConfig(memory_mb=128))
    assert Record.from_bytes(play_game_job(job).record).faults == []


def test_log_keeps_beginning_and_end_without_control_characters(sandbox, tmp_path):
    script = r"printf 'first\033[2J\0\377\n' >/dev/stderr; seq 100000 >&2; echo last >&2"
    log = play_game_job(create_job(write_command_agent(tmp_path / "agent", ["sh", "-c", script]))).logs[0]
    assert log.startswith("first [2J \ufffd\n1\n")
    assert "bytes omitted]" in log
    assert "100000\nlast\n" in log


@pytest.mark.parametrize(
    ("attribute", "value", "expected"),
    [
        ("system", "Darwin", "this is macOS; run the server in a Linux virtual machine"),
        ("system", "Windows", "this is Windows; run the server in WSL 2"),
        ("release", "5.4.0-generic", "needs Linux 5.14 or later"),
        ("machine", "riscv64", "x86_64 or aarch64"),
    ],
)
def test_unsupported_platform_is_refused_with_fix(monkeypatch, attribute, value, expected):
    supported = {"system": "Linux", "release": "6.8.0", "machine": "x86_64"}
    for name, result in (supported | {attribute: value}).items():
        monkeypatch.setattr(platform, name, lambda result=result: result)
    with pytest.raises(SandboxError, match=expected):
        check_sandbox(SandboxConfig())


@pytest.mark.parametrize(
    ("machine", "output", "expected"),
    [
        ("no bubblewrap", None, "sudo apt install bubblewrap"),
        ("container", "No permissions to create new namespace", "seccomp=unconfined"),
        ("container", "Can't mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
        ("ubuntu", "setting up uid map: Permission denied", "apparmor_parser"),
        ("ubuntu", "loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("other", "Creating new namespace failed: No space left on device", "user.max_user_namespaces"),
    ],
)
def test_nothing_runs_when_bubblewrap_fails(sandbox, tmp_path, monkeypatch, machine, output, expected):
    if output:
        (tmp_path / "bwrap").write_text(f'#!/bin/sh\necho "bwrap: {output}" >&2; exit 1\n')
        (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / machine).write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("container", raising=False)
    monkeypatch.setattr(requirements, "CONTAINER_MARKER_FILES", [tmp_path / "container"])
    monkeypatch.setattr(requirements, "APPARMOR_RESTRICTION_FILE", tmp_path / "ubuntu")
    marker_file = tmp_path / "marker"
    job = create_job(
        write_python_agent(tmp_path / "agent", module_code=f"Path({str(marker_file)!r}).touch()")
    )
    with pytest.raises(SandboxError, match=expected):
        check_sandbox(job.sandbox)
    with pytest.raises(SandboxError, match=expected):
        play_game_job(job)
    assert not marker_file.exists()


def test_limit_below_minimum_is_refused():
    with pytest.raises(SandboxError, match="memory_mb must be at least 128, not 5"):
        replace(SandboxConfig(), memory_mb=5)
