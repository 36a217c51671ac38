"""The options that a server is started with."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bidhall_workers.sandbox import SandboxConfig


@dataclass(frozen=True)
class ServerConfig:
    data_directory: Path
    """Holds the SQLite database, and any finished games that the database has not yet accepted."""
    database_url: str | None = None
    """Selects another database than SQLite in `data_directory`."""
    public_url: str | None = None
    """The address that students use behind a reverse proxy. Its path is the server's path prefix."""
    max_games: int = 100
    """The most games that stages run concurrently."""
    worker_count: int | None = None
    """The number of local processes that play submissions. The default is one for each CPU core."""
    cluster_address: str | None = None
    """The Dask scheduler that plays submissions instead."""
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)

    def get_sandbox(self) -> SandboxConfig:
        """Return `sandbox` with the data directory hidden, even where a visible directory contains it."""
        return replace(
            self.sandbox, hidden_paths=(*self.sandbox.hidden_paths, str(self.data_directory.resolve()))
        )
