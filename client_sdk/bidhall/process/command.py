"""An agent's directory whose `bidhall.toml` names a command."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bidhall.errors import AgentError, RulesError
from bidhall.plugins import get_messages
from bidhall.process.adapter import Channel, ProcessAgent
from bidhall.process.directory import MANIFEST_FILE, Manifest


@dataclass(frozen=True)
class AgentCommand:
    """The command of the directory at `path`. It pickles with the files, so it runs on any worker."""

    path: Path
    manifest: Manifest
    sha256: str | None
    archive: bytes | None = field(repr=False)
    """The directory's files, or None if they exceed the limits of a submission."""

    def find_class(self) -> type[ProcessAgent]:
        """Return an agent class whose every instance runs the command once."""
        try:
            messages = get_messages(self.manifest.game)
        except RulesError as error:
            raise AgentError(f"{MANIFEST_FILE}: {error}") from None

        def open_channel(_: ProcessAgent) -> Channel:
            from bidhall.process.local import LocalChannel  # Python agents do not pay for `subprocess`

            return LocalChannel(self.manifest.command, self._find_directory())

        return type(self.path.name, (ProcessAgent,), {"MESSAGES": messages, "open_channel": open_channel})

    def _find_directory(self) -> Path:
        if self.archive is None or (self.path / MANIFEST_FILE).is_file():
            return self.path
        return Path(_extract_once(self.archive).name)


@cache
def _extract_once(archive: bytes) -> "TemporaryDirectory[str]":
    """Return a copy of `archive`'s files that lasts until this process exits."""
    from bidhall.archive import extract_archive

    directory = TemporaryDirectory(prefix="bidhall-agent-", ignore_cleanup_errors=True)
    extract_archive(archive, Path(directory.name))
    return directory
