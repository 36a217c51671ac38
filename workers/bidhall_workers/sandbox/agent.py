"""A submitted archive as an `Agent` whose process runs in the sandbox."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bidhall import process_host
from bidhall.archive import ArchiveError, extract_archive
from bidhall.errors import AgentError, AgentProcessError, brief
from bidhall.plugins import get_messages
from bidhall.process.adapter import GAME_ID, ProcessAgent
from bidhall.process.directory import MANIFEST_FILE, Manifest, find_entry_point
from bidhall.protocol import Pass
from bidhall_workers.sandbox.channel import SandboxChannel
from bidhall_workers.sandbox.config import MAX_OPEN_FILES, MAX_TEMPORARY_MB, SandboxConfig
from bidhall_workers.sandbox.directories import create_agent_directory
from bidhall_workers.sandbox.file_system import AGENT_DIRECTORY
from bidhall_workers.sandbox.kernel_cache import prepare_kernel_caches
from bidhall_workers.sandbox.requirements import check_platform
from bidhall_workers.sandbox.time_budget import TimeBudget

# Importing the SDK creates no garbage, and the host enables collection again afterwards.
_HOST_PROGRAM = f"import gc; gc.disable(); from {process_host.__name__} import main; main()"
# When the kernel or a runtime refuses a request, the agent fails with its own message. These name the limit.
_HINTS = {
    r"MemoryError|heap out of memory|Cannot allocate memory|bad_alloc": (
        "the sandbox's memory limit is {config.memory_mb} MiB"
    ),
    r"can't start new thread|Resource temporarily unavailable|unable to create native thread": (
        "the sandbox's limit is {config.max_processes} processes and threads"
    ),
    r"No space left on device|File too large": f"the limit of temporary files is {MAX_TEMPORARY_MB} MiB",
    r"Too many open files": f"the sandbox's limit is {MAX_OPEN_FILES} open files for each process",
    r"Read-only file system|EROFS": "only /tmp is writable in the sandbox",
    r"Network is unreachable|name resolution|EAI_AGAIN|UnknownHostException": "the sandbox has no network",
    r"bidhall: .*not found": "the command's program is not installed in the sandbox",
}


@dataclass(frozen=True)
class InstalledAgent:
    """An extracted archive of an agent for `game`, and the `command` that runs it."""

    game: str
    directory: Path
    command: tuple[str, ...] = ()
    kernel_caches: tuple[str, ...] = ()
    defect: str | None = None
    """Why the archive cannot be run, if it cannot. That is the agent's failure, not the worker's."""


@contextmanager
def install_agent(game: str, archive: bytes) -> Iterator[InstalledAgent]:
    """Extract `archive` to a temporary directory, and run none of its code."""
    check_platform()
    with create_agent_directory() as directory:
        try:
            extract_archive(archive, directory)
            command = _get_command(game, directory)
        except (AgentError, ArchiveError) as error:
            installed = InstalledAgent(game, directory, defect=str(error).replace(f" {directory}", ""))
        else:
            for path in directory.rglob("*"):
                path.chmod(0o755)  # whatever the umask, since the sandbox may run as another user
            installed = InstalledAgent(
                game, directory, command, tuple(prepare_kernel_caches(game, directory))
            )
        yield installed


def _get_command(game: str, directory: Path) -> tuple[str, ...]:
    entry_point = find_entry_point(directory)
    if not isinstance(entry_point, Manifest):
        return sys.executable, "-P", "-c", _HOST_PROGRAM, f"{AGENT_DIRECTORY}/{entry_point.name}", game
    if entry_point.game != game:
        raise AgentError(f"{MANIFEST_FILE} says that the agent plays {brief(entry_point.game)}, not {game}")
    return entry_point.command


class SandboxedAgent(ProcessAgent):
    """Plays one game in a sandbox, which the constructor starts. Call `close`.

    `act` returns a `Pass` for a late answer, and for every turn once the process has exited or exceeded a
    limit. It raises only for a fault of the worker.
    """

    def __init__(self, installed: InstalledAgent, config: SandboxConfig, budget: TimeBudget) -> None:
        vars(self)["MESSAGES"] = get_messages(installed.game)
        self.budget = budget
        self.stop_cause = installed.defect
        """Why the agent answers no further turns."""
        self.turn_seconds = math.nan
        """The CPU time charged for the last turn, or NaN if there was no answer."""
        self.was_late = False
        self._config = config
        self._channel: SandboxChannel | None = None
        if installed.defect is None:
            self._channel = SandboxChannel(
                config, installed.directory, installed.command, budget.get_limits(), installed.kernel_caches
            )

    def open_channel(self) -> SandboxChannel:
        if self._channel is None:
            raise AgentProcessError(self.stop_cause)
        return self._channel

    def start(self, setup: Any) -> None:
        if self.stop_cause is None:
            super().start(setup)

    def act(self, turn: Any) -> Any:
        self.turn_seconds, self.was_late = math.nan, False
        if self.stop_cause is None:
            try:
                return self._request_action(turn)
            except AgentProcessError as error:
                self.stop_cause = str(error)
                self.close()
        return Pass(GAME_ID, self._turn_number, "error", self.stop_cause)

    def catch_up(self, turn: Any) -> None:
        if self.stop_cause is None:
            super().catch_up(turn)

    def refused(self, message: str) -> None:
        if self.stop_cause is None:
            super().refused(message)

    def finish(self, result: Any) -> None:
        if self.stop_cause is None:
            super().finish(result)

    def get_log(self) -> str:
        """Return what the agent printed, followed by the limits that it met."""
        text = self._channel.log.get_text() if self._channel else ""
        notes = [*self.list_hints(), self.stop_cause or (self._channel and self._channel.stop_cause)]
        return text + "".join(f"bidhall: {note}\n" for note in notes if note)

    def list_hints(self) -> list[str]:
        """Return the sandbox's restrictions that the errors in the agent's log point to."""
        text = self._channel.log.get_text() if self._channel else ""
        return [
            hint.format(config=self._config) for pattern, hint in _HINTS.items() if re.search(pattern, text)
        ]

    def _request_action(self, turn: Any) -> Any:
        channel, allowed_seconds = self.open_channel(), self.budget.get_allowed_seconds()
        self.set_time_limit(allowed_seconds)
        action = super().act(turn)
        self.turn_seconds = self.budget.charge_turn(channel.measure_times())
        channel.time_limits = self.budget.get_limits()
        self.was_late = self.turn_seconds > allowed_seconds
        if not self.was_late:
            return action
        cause = (
            f"the agent was late: it used {self.turn_seconds:.3g} s of CPU time, of {allowed_seconds:.3g} s"
        )
        return Pass(GAME_ID, self._turn_number, "error", cause)
