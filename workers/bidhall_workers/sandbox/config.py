"""The sandbox's settings, its fixed limits and its exception."""

from dataclasses import dataclass

from bidhall_workers.errors import WorkerError

MIN_MEMORY_MB = 128
MIN_PROCESSES = 8
MAX_TEMPORARY_MB = 64
MAX_TEMPORARY_FILES = 2000
MAX_OPEN_FILES = 256
MAX_OUTPUT_MB = 16
"""The most that an agent may print in one game, not counting its answers."""
MAX_LOG_BYTES = 32 * 2**10
"""How much of that output is kept: its beginning and its end."""


class SandboxError(WorkerError):
    """The sandbox cannot start on this machine. The message gives the fix."""


@dataclass(frozen=True)
class SandboxConfig:
    """What an instructor can change about the sandbox. Raises `SandboxError` for a limit that is too low."""

    memory_mb: int = 1024
    """The memory of all of one agent's processes together, in MiB."""
    max_processes: int = 64
    """The number of one agent's processes and threads together."""
    extra_paths: tuple[str, ...] = ()
    """Absolute paths of read-only directories that add runtimes and packages."""
    hidden_paths: tuple[str, ...] = ()
    """Absolute paths, such as the server's data directory, that stay hidden even inside a visible one."""

    def __post_init__(self) -> None:
        for name, minimum in (("memory_mb", MIN_MEMORY_MB), ("max_processes", MIN_PROCESSES)):
            if (value := getattr(self, name)) < minimum:
                raise SandboxError(f"the sandbox's {name} must be at least {minimum}, not {value}")
