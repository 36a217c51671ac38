"""An agent's command as an ordinary child process, with the user's own rights."""

import codecs
import io
import logging
import os
import shutil
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue
from time import monotonic
from typing import IO, cast

from bidhall.errors import AgentError, AgentProcessError, brief
from bidhall.process import watchdog
from bidhall.process.adapter import MAX_LINE_BYTES, describe_exit
from bidhall.timing import DEFAULT_DEADLINE

EXIT_SECONDS = 5.0
POLL_SECONDS = 0.2
SILENCE_WARNING_SECONDS = DEFAULT_DEADLINE
MAX_QUEUED_LINES = 10_000
MAX_QUOTED_LOG_BYTES = 4000

log = logging.getLogger("bidhall")


class LocalChannel:
    """Runs `command` in `directory`, and copies its log to `sys.stderr`.

    The process and its descendants end on `close`, on garbage collection, and when this process dies.
    Raises `AgentError` if the command cannot be started.
    """

    def __init__(self, command: Sequence[str], directory: Path) -> None:
        try:
            self._process = subprocess.Popen(
                [_find_program(command[0], directory), *command[1:]],
                cwd=directory,
                env={name: value for name, value in os.environ.items() if name != "BIDHALL_TOKEN"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise AgentError(f"cannot start {brief(command[0])} in {directory}: {error.strerror}") from None
        watchdog_process = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        closed = threading.Event()
        self._finalizer = weakref.finalize(self, _end_process, self._process, watchdog_process, closed)
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._lines: Queue[bytes] = Queue(MAX_QUEUED_LINES)
        self._log_tail: deque[int] = deque(maxlen=MAX_QUOTED_LOG_BYTES)
        self._failure_cause: str | None = None
        self._has_warned = False
        # The threads hold no reference to `self`, so that an abandoned channel is collected.
        self._output_thread = threading.Thread(
            target=_queue_lines, args=(self._process.stdout, self._lines, closed), daemon=True
        )
        self._log_thread = threading.Thread(
            target=_copy_log, args=(self._process.stderr, self._log_tail), daemon=True
        )
        self._output_thread.start()
        self._log_thread.start()

    def send_line(self, line: bytes) -> None:
        with suppress(OSError, ValueError):  # `receive_line` reports the exit
            self._stdin.write(line + b"\n")
            self._stdin.flush()

    def receive_line(self) -> bytes:
        start_time, has_exited = monotonic(), False
        while self._failure_cause is None:
            try:
                line = self._lines.get(timeout=POLL_SECONDS)  # Windows cannot interrupt an endless wait
            except Empty:
                if not has_exited:  # a descendant may hold the pipe open after the process has exited
                    has_exited = self._process.poll() is not None
                    self._warn_of_silence(monotonic() - start_time)
                    continue
                line = b""
            if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                self._failure_cause = "the agent wrote a line longer than a frame's limit of 1 MiB"
            elif line:
                return line.rstrip(b"\r\n")
            else:
                self.wait_for_exit()
                status = self._process.poll()
                self._failure_cause = (
                    "the agent closed its standard output" if status is None else describe_exit(status)
                )
        self.close()
        error = AgentProcessError(self._failure_cause)
        if log_tail := bytes(self._log_tail.copy()).decode(errors="replace").strip():
            error.add_note(f"The end of its log:\n{log_tail}")
        raise error

    def write_log(self, line: bytes) -> None:
        _print_log(line.decode(errors="replace") + "\n")

    def wait_for_exit(self) -> None:
        with suppress(OSError):
            self._stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)

    def close(self) -> None:
        if self._finalizer.alive:
            self._finalizer()
            self._log_thread.join(1)
            self._output_thread.join(1)
            for _ in range(self._lines.qsize()):  # what it printed after its last answer
                if line := self._lines.get_nowait().strip():
                    self.write_log(line)

    def _warn_of_silence(self, seconds: float) -> None:
        if seconds > SILENCE_WARNING_SECONDS and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The agent's process has not answered for %g s. It must write each answer to standard "
                "output as one line that ends in a newline, and flush it.",
                SILENCE_WARNING_SECONDS,
            )


def _find_program(program: str, directory: Path) -> str:
    """Return the path of `program`: in `directory` if it has a separator, and otherwise on `PATH`."""
    if "/" in program or os.sep in program:
        return shutil.which(str(directory / program)) or str(directory / program)
    if path := shutil.which(program):  # on Windows, this also finds `.cmd` and `.bat` files
        return str(Path(path).absolute())
    fix = f"write ./{program} for the agent's own file" if (directory / program).is_file() else "install it"
    raise AgentError(f"the program {brief(program)} of bidhall.toml is not on PATH; {fix}")


def _end_process(
    process: "subprocess.Popen[bytes]", watchdog_process: "subprocess.Popen[bytes]", closed: threading.Event
) -> None:
    closed.set()
    if sys.platform != "win32" or process.poll() is None:
        watchdog.kill_process_tree(process.pid)
    for child in (process, watchdog_process):
        child.kill()
        child.wait()
        with suppress(OSError):
            cast(IO[bytes], child.stdin).close()


def _queue_lines(stream: IO[bytes], lines: "Queue[bytes]", closed: threading.Event) -> None:
    """Put each line of `stream` in `lines`, and then an empty one."""
    with stream:
        while True:
            line = stream.readline(MAX_LINE_BYTES + 1)
            while True:
                try:
                    lines.put(line, timeout=POLL_SECONDS)
                    break
                except Full:
                    if closed.is_set():
                        return
            if not line.endswith(b"\n") and not 0 < len(line) <= MAX_LINE_BYTES:
                return


def _copy_log(stream: io.BufferedReader, tail: deque[int]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with stream:
        while chunk := stream.read1(2**16):
            tail.extend(chunk[-MAX_QUOTED_LOG_BYTES:])
            _print_log(decoder.decode(chunk))


def _print_log(text: str) -> None:
    with suppress(OSError, ValueError):  # a closed console must not block the agent
        encoding = getattr(sys.stderr, "encoding", None) or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=sys.stderr, flush=True)
