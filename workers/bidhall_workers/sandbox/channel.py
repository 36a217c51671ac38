"""A running sandbox: its standard streams, and the thread that enforces its limits."""

import math
import select
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from bidhall.errors import AgentProcessError
from bidhall.process.adapter import MAX_LINE_BYTES, describe_exit
from bidhall_workers.errors import WorkerError
from bidhall_workers.sandbox.bubblewrap import Bubblewrap, wait_until_readable
from bidhall_workers.sandbox.config import MAX_OUTPUT_MB, MAX_TEMPORARY_FILES, MAX_TEMPORARY_MB, SandboxConfig
from bidhall_workers.sandbox.log import BoundedLog
from bidhall_workers.sandbox.usage import Usage, UsageMeter, count_out_of_memory_kills

SAMPLE_SECONDS = 0.05
EXIT_SECONDS = 2.0
SHARED_MEMORY_GRACE_SECONDS = 0.5
"""Until it calls `exec`, the child of a `vfork` appears to double its parent's memory."""
_MIN_LINE_COST_BYTES = 100
"""What a logged line of standard output counts for at least, since each costs the worker time."""
_CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Times:
    """Seconds that a sandbox has used, or may use, since it started."""

    cpu: float = 0.0
    blocked: float = 0.0
    """While an answer was awaited and no thread was runnable. A busy machine does not add to it."""
    wall: float = 0.0
    """While an answer was awaited."""


class SandboxChannel:
    """Runs `command` in a sandbox around `directory`, as a `Channel` of `ProcessAgent`. Call `close`.

    The constructor raises `SandboxError` if the sandbox cannot start. After that, whatever the command does
    is reported as `AgentProcessError`, and only a fault of this machine raises `WorkerError`.
    """

    def __init__(
        self,
        config: SandboxConfig,
        directory: Path,
        command: Sequence[str],
        time_limits: Times,
        kernel_caches: Sequence[str] = (),
    ) -> None:
        self.log = BoundedLog()
        self.time_limits = time_limits
        self.stop_cause: str | None = None
        """The limit that the sandbox exceeded, or how its command exited before it answered."""
        self._config = config
        self._times = Times()
        self._input, self._output = bytearray(), bytearray()
        self._output_bytes = 0
        self._is_awaited = self._is_closed = False
        self._memory_excess_time = math.inf
        self._lock = threading.RLock()
        self._monitor_error: BaseException | None = None
        started: Future[None] = Future()
        # The monitor also starts the sandbox, which therefore cannot outlive it.
        self._monitor = threading.Thread(
            target=self._run_monitor, args=(started, directory, command, kernel_caches), daemon=True
        )
        self._monitor.start()
        started.result()

    def send_line(self, line: bytes) -> None:
        if self.stop_cause is None and not self._is_closed:
            self._input += line + b"\n"
            self._flush_input()

    def receive_line(self) -> bytes:
        self._is_awaited = True
        try:
            while self.stop_cause is None:
                end = self._output.find(b"\n")
                if (len(self._output) if end < 0 else end) > MAX_LINE_BYTES:
                    self._stop_for("the output limit of 1 MiB for one line")
                elif end >= 0:
                    line = bytes(self._output[:end])
                    del self._output[: end + 1]
                    return line
                elif self._is_closed or not self._exchange_data(None):
                    self._record_exit()
        finally:
            self._is_awaited = False
        raise AgentProcessError(self.stop_cause)

    def write_log(self, line: bytes) -> None:
        self._add_output(line + b"\n", _MIN_LINE_COST_BYTES)

    def measure_times(self) -> Times:
        """Check every limit now, and return the times used. Raises `AgentProcessError` past a limit."""
        self._check_limits(0.0, is_quick=True)
        if self.stop_cause is not None:
            raise AgentProcessError(self.stop_cause)
        return self._times

    def wait_for_exit(self) -> None:
        end_time = monotonic() + EXIT_SECONDS
        while self.stop_cause is None and not self._is_closed and monotonic() < end_time:
            if not self._input:
                self._sandbox.stdin.close()
            is_open = self._exchange_data(end_time - monotonic())
            self._add_output(bytes(self._output))
            self._output.clear()
            if not is_open:
                return

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._sandbox.kill_processes()
            self._monitor.join()
            self._sandbox.close()

    def _flush_input(self) -> None:
        try:
            del self._input[: self._sandbox.stdin.write(self._input) or 0]
        except BrokenPipeError:
            self._input.clear()

    def _exchange_data(self, timeout: float | None) -> bool:
        """Wait until a stream is ready, write and read what is possible, and return False at end of file."""
        poller = select.poll()
        poller.register(self._sandbox.stdout, select.POLLIN)
        if self._input:
            poller.register(self._sandbox.stdin, select.POLLOUT)
        poller.poll(None if timeout is None else 1000 * max(timeout, 0))
        if self._input:
            self._flush_input()
        data = self._sandbox.stdout.read(_CHUNK_BYTES)
        self._output += data or b""
        return data != b""

    def _record_exit(self) -> None:
        """Set `stop_cause` at the end of standard output, or raise `WorkerError` for a machine's fault."""
        if self._monitor_error is not None:
            raise WorkerError(f"the sandbox's monitor failed: {self._monitor_error!r}")
        if self._is_closed:
            self.stop_cause = self.stop_cause or "the agent's process has been closed"
            return
        self._sandbox.wait_for_exit(None)  # the monitor's time limits still apply
        status = self._sandbox.get_exit_status()
        with self._lock:
            if self.stop_cause is not None:
                return
            was_killed = status == -signal.SIGKILL and self._memory_excess_time == math.inf
            if was_killed and count_out_of_memory_kills() > self._out_of_memory_kill_count:
                raise WorkerError(
                    "the machine ran out of memory and killed an agent that was within its limit; "
                    "lower --workers or --sandbox-memory"
                )
            self.stop_cause = describe_exit(status)

    def _add_output(self, data: bytes, min_cost_bytes: int = 0) -> None:
        self.log.write_bytes(data)
        with self._lock:
            self._output_bytes += max(len(data), min_cost_bytes)
            if self._output_bytes > MAX_OUTPUT_MB * 2**20:
                self._stop_for(f"the output limit of {MAX_OUTPUT_MB} MiB")

    def _stop_for(self, limit: str) -> None:
        with self._lock:
            self.stop_cause = self.stop_cause or f"the agent exceeded {limit} and was stopped"
            self._sandbox.kill_processes()

    def _run_monitor(
        self, started: Future[None], directory: Path, command: Sequence[str], kernel_caches: Sequence[str]
    ) -> None:
        try:
            self._sandbox = sandbox = Bubblewrap(self._config, directory, command, kernel_caches)
        except BaseException as error:
            started.set_exception(error)
            return
        try:
            memory_limit_bytes = self._config.memory_mb * 2**20
            self._meter = UsageMeter(sandbox.proc_descriptor, sandbox.tmp_descriptor, memory_limit_bytes)
            self._out_of_memory_kill_count = count_out_of_memory_kills()
            sandbox.release_command()
        except BaseException as error:
            sandbox.close()
            started.set_exception(error)
            return
        started.set_result(None)
        try:
            self._monitor_sandbox()
            sandbox.get_exit_status()  # the end of this thread would kill bubblewrap before it reports
        except BaseException as error:
            self._monitor_error = error
        finally:
            sandbox.kill_processes()

    def _monitor_sandbox(self) -> None:
        """Copy standard error to the log, and check the limits, until every process has exited."""
        sandbox, sample_time = self._sandbox, monotonic()
        while True:
            has_exited = sandbox.wait_for_exit(0)
            if not has_exited:
                wait_until_readable(sandbox.stderr.fileno(), sample_time + SAMPLE_SECONDS - monotonic())
            data = sandbox.stderr.read(_CHUNK_BYTES)
            if data:
                self._add_output(data)
            elif has_exited:
                return
            elif data is not None:
                sandbox.wait_for_exit(SAMPLE_SECONDS)
            if (interval := monotonic() - sample_time) >= SAMPLE_SECONDS:
                sample_time += interval
                self._check_limits(interval if self._is_awaited else 0.0)

    def _check_limits(self, awaited_seconds: float, *, is_quick: bool = False) -> None:
        """Take a sample after waiting `awaited_seconds` for an answer. Stop the sandbox past a limit."""
        with self._lock:
            if self.stop_cause is not None or self._is_closed:
                return
            usage, times = self._meter.sample_usage(is_quick=is_quick), self._times
            is_blocked = awaited_seconds and usage.cpu_seconds == times.cpu and not self._meter.is_runnable()
            # A long interval means that this thread did not run, and says nothing about the agent.
            self._times = Times(
                usage.cpu_seconds,
                times.blocked + (min(awaited_seconds, 2 * SAMPLE_SECONDS) if is_blocked else 0.0),
                times.wall + min(awaited_seconds, 20 * SAMPLE_SECONDS),
            )
            if limit := self._find_exceeded_limit(usage):
                self._stop_for(limit)

    def _find_exceeded_limit(self, usage: Usage) -> str | None:
        config, times, limits = self._config, self._times, self.time_limits
        if self._is_memory_exceeded(usage):
            return f"the memory limit of {config.memory_mb} MiB"
        if usage.thread_count > config.max_processes:
            return f"the limit of {config.max_processes} processes and threads"
        if usage.temporary_bytes > MAX_TEMPORARY_MB * 2**20:
            return f"the limit of {MAX_TEMPORARY_MB} MiB of temporary files"
        if usage.temporary_file_count > MAX_TEMPORARY_FILES:
            return f"the limit of {MAX_TEMPORARY_FILES} temporary files"
        if times.cpu > limits.cpu:
            return "its CPU time limit"
        if times.blocked > limits.blocked:
            return "its wall-clock limit while neither computing nor answering"
        return "its wall-clock limit" if times.wall > limits.wall else None

    def _is_memory_exceeded(self, usage: Usage) -> bool:
        if usage.memory_bytes is None:
            return False
        ratio, now = usage.memory_bytes / (self._config.memory_mb * 2**20), monotonic()
        self._memory_excess_time = min(self._memory_excess_time, now) if ratio > 1 else math.inf
        grace_seconds = SHARED_MEMORY_GRACE_SECONDS if usage.process_count > 1 and ratio <= 2 else 0
        return now - self._memory_excess_time >= grace_seconds
