"""Starting and killing one bubblewrap process."""

import json
import os
import platform
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from io import FileIO
from pathlib import Path

from bidhall_workers.sandbox.config import MAX_OPEN_FILES, MAX_TEMPORARY_MB, SandboxConfig, SandboxError
from bidhall_workers.sandbox.file_system import build_environment, build_mount_arguments
from bidhall_workers.sandbox.requirements import check_platform, explain_start_failure, find_program
from bidhall_workers.sandbox.seccomp import build_filter

START_TIMEOUT_SECONDS = 120
UNPRIVILEGED_ID = 65534
"""The user and group of a sandbox that root starts. The kernel exempts root from the process limit."""
_THREAD_STACK_MB = 8
# The shell reports that the sandbox is complete, and waits. Until it is released no untrusted code has run,
# so a failure before that is the worker's, and any failure after it is the agent's.
_HANDSHAKE = ("/bin/sh", "-c", 'echo && read -r _ && exec "$@"', "bidhall")


class Bubblewrap:
    """A sandbox that is ready to run `command` in `directory`, and does so on `release_command`.

    The kernel kills the sandbox when the thread that created it ends. Raises `SandboxError`.
    """

    def __init__(
        self, config: SandboxConfig, directory: Path, command: Sequence[str], kernel_caches: Sequence[str]
    ) -> None:
        check_platform()
        self._resources = ExitStack()
        self._init_pidfd: int | None = None
        try:
            self._start_process(config, directory, command, kernel_caches)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise explain_start_failure(str(error)) from error
            raise

    def release_command(self) -> None:
        os.write(self.stdin.fileno(), b"\n")

    def kill_processes(self) -> None:
        """Kill every process in the sandbox, without waiting."""
        if self._init_pidfd is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._init_pidfd, signal.SIGKILL)
            # The command can stop its process group, and a stopped bubblewrap would hold the pipes open.
            self._process.send_signal(signal.SIGCONT)

    def wait_for_exit(self, timeout: float | None) -> bool:
        """Return whether every process in the sandbox has exited within `timeout` seconds."""
        return self._init_pidfd is None or wait_until_readable(self._init_pidfd, timeout)

    def get_exit_status(self) -> int:
        """Return the command's exit status, negative for a signal. Call it after `wait_for_exit`."""
        self.kill_processes()
        status = self._process.wait()
        return 128 - status if 128 < status <= 128 + signal.SIGRTMAX else status

    def close(self) -> None:
        """Kill every process in the sandbox, wait for them, and close all descriptors."""
        self.kill_processes()
        self.wait_for_exit(START_TIMEOUT_SECONDS)
        self._init_pidfd = None
        self._resources.close()

    def _start_process(
        self, config: SandboxConfig, directory: Path, command: Sequence[str], kernel_caches: Sequence[str]
    ) -> None:
        bwrap, is_root = find_program("bwrap", "bubblewrap", None), os.getuid() == 0
        with ExitStack() as child_files:
            child_stdin, self.stdin = self._create_pipe(child_files, self._resources)
            self.stdout, child_stdout = self._create_pipe(self._resources, child_files)
            self.stderr, child_stderr = self._create_pipe(self._resources, child_files)
            info, child_info = self._create_pipe(self._resources, child_files)
            child_block, block = self._create_pipe(child_files, self._resources)
            child_filter, filter_input = self._create_pipe(child_files, child_files)
            filter_input.write(build_filter(platform.machine()))
            filter_input.close()
            descriptors = {"--info-fd": child_info.fileno(), "--seccomp": child_filter.fileno()}
            if is_root:
                descriptors["--userns-block-fd"] = child_block.fileno()
            size = ["--size", str((MAX_TEMPORARY_MB + 1) * 2**20)] if _supports_size(bwrap) else []
            self._process = subprocess.Popen(
                [
                    *(find_program("choom", "util-linux"), "-n", "1000", "--", bwrap),
                    *(f"--unshare-{name}" for name in ("user", "pid", "net", "ipc", "uts", "cgroup-try")),
                    *("--die-with-parent", "--hostname", "sandbox", "--cap-drop", "ALL"),
                    *(part for option, number in descriptors.items() for part in (option, str(number))),
                    *build_mount_arguments(config, directory, kernel_caches, size),
                    *(_build_privilege_arguments() if is_root else ["--"]),
                    *_build_limit_arguments(config),
                    *_HANDSHAKE,
                    *command,
                ],
                stdin=child_stdin,
                stdout=child_stdout,
                stderr=child_stderr,
                pass_fds=tuple(descriptors.values()),
                env=build_environment(config),  # bubblewrap's own environment is visible inside
                cwd="/",
                process_group=0,  # `kill(0)` reaches the whole group, across PID namespaces
            )
            self._resources.callback(self._process.wait)
            self._resources.callback(self._process.kill)
        for stream in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(stream.fileno(), False)

        info_text = b""
        while b"}" not in info_text:
            info_text += self._read_during_start(info.fileno())
        init_pid = json.loads(info_text)["child-pid"]
        try:
            self._init_pidfd = self._keep_descriptor(os.pidfd_open(init_pid))
            if is_root:
                _map_identities(init_pid)
                block.write(b"\n")
        except (ProcessLookupError, FileNotFoundError, BrokenPipeError):
            raise self._explain_exit() from None
        self._read_during_start(self.stdout.fileno())
        self.proc_descriptor, self.tmp_descriptor = (
            self._keep_descriptor(os.open(f"/proc/{init_pid}/root/{name}", os.O_RDONLY | os.O_DIRECTORY))
            for name in ("proc", "tmp")
        )

    def _create_pipe(self, reader_owner: ExitStack, writer_owner: ExitStack) -> tuple[FileIO, FileIO]:
        reader, writer = os.pipe()
        os.fchmod(reader, 0o666)  # an unprivileged user can then open /dev/stdin and /dev/stdout
        return reader_owner.enter_context(FileIO(reader)), writer_owner.enter_context(FileIO(writer, "w"))

    def _keep_descriptor(self, descriptor: int) -> int:
        self._resources.callback(os.close, descriptor)
        return descriptor

    def _read_during_start(self, descriptor: int) -> bytes:
        if not wait_until_readable(descriptor, START_TIMEOUT_SECONDS):
            raise SandboxError(f"the sandbox did not start within {START_TIMEOUT_SECONDS} s")
        if data := os.read(descriptor, 4096):
            return data
        raise self._explain_exit()

    def _explain_exit(self) -> SandboxError:
        wait_until_readable(self.stderr.fileno(), 5)
        return explain_start_failure((self.stderr.read(4096) or b"").decode(errors="replace"))


def wait_until_readable(descriptor: int, timeout: float | None) -> bool:
    """Return whether `descriptor` became readable within `timeout` seconds."""
    poller = select.poll()  # `select.select` fails for descriptors above 1023
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(None if timeout is None else 1000 * max(timeout, 0)))


@cache
def _supports_size(bwrap: str) -> bool:
    """Return whether `bwrap` can bound a tmpfs (from 0.7). Without that, only the monitor bounds it."""
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True, check=False).stdout


def _build_privilege_arguments() -> list[str]:
    """Return the arguments with which root's sandbox changes to `UNPRIVILEGED_ID` after mounting."""
    return [
        *("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--"),
        find_program("setpriv", "util-linux"),
        *(f"--reuid={UNPRIVILEGED_ID}", f"--regid={UNPRIVILEGED_ID}", "--clear-groups", "--inh-caps=-all"),
    ]


def _map_identities(pid: int) -> None:
    """Map each of this namespace's users and groups to itself in the user namespace of `pid`."""
    for name in ("uid_map", "gid_map"):
        ranges = [line.split() for line in Path("/proc/self", name).read_text(encoding="ascii").splitlines()]
        mapping = "".join(f"{first_id} {first_id} {count}\n" for first_id, _, count in ranges)
        Path("/proc", str(pid), name).write_text(mapping, encoding="ascii")


def _build_limit_arguments(config: SandboxConfig) -> list[str]:
    """Return a command prefix with the kernel's limits, which hold between the monitor's samples.

    They are above the stated limits, so that the monitor sees an excess and can name it. Memory is limited
    as writable data, since Node.js and the JVM reserve far more address space than they use.
    """
    data_mb = 2 * config.memory_mb + _THREAD_STACK_MB * config.max_processes
    limits = {
        "nproc": config.max_processes + 8,
        "data": data_mb * 2**20,
        "fsize": 2 * MAX_TEMPORARY_MB * 2**20,
        "nofile": MAX_OPEN_FILES,
        "sigpending": 1024,
        "core": 0,
    }
    return [find_program("prlimit", "util-linux"), *(f"--{name}={value}" for name, value in limits.items())]
