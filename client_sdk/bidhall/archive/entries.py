"""A file of a directory, a zip or an upload before it is read, and the rules for its path."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bidhall.archive.errors import ArchiveError
from bidhall.errors import brief

MAX_PATH_BYTES = 240
MAX_PATH_DEPTH = 20

PathParts = tuple[str, ...]

_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:")
_INVALID_ON_WINDOWS = re.compile(r'[<>:"|?*\\]|[. ]\Z|\A(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z)', re.I)


@dataclass(frozen=True)
class Entry:
    """One file, whose content is read only after every limit has been checked."""

    parts: PathParts
    size: int
    """The declared size in bytes. `read_content` never returns more."""
    read_content: Callable[[], bytes]
    defect: str | None = None
    """Why the file is refused unless it is excluded, as a predicate: "is a link"."""

    @property
    def path(self) -> str:
        return "/".join(self.parts)


def quote_path(path: str) -> str:
    """Return an untrusted `path` in quotes, on one line and of bounded length."""
    return brief(path[:200], 120)


def split_path(path: str) -> PathParts:
    """Return the components of a relative `path` with either separator, in Unicode form NFC.

    Raises `ArchiveError` if `path` is absolute or has a `..` component.
    """
    if len(path) > 4096:
        raise ArchiveError(f"the path {quote_path(path)} is longer than {MAX_PATH_BYTES} bytes")
    normalized = unicodedata.normalize("NFC", path).replace("\\", "/")
    parts = tuple(part for part in normalized.split("/") if part not in ("", "."))
    if _ABSOLUTE_PATH.match(normalized) or ".." in parts:
        raise ArchiveError(
            f"the path {quote_path(path)} leaves the archive; paths must be relative, without .."
        )
    if not parts:
        raise ArchiveError(f"the path {quote_path(path)} has no file name")
    return parts


def check_entries(entries: Iterable[Entry]) -> None:
    """Raise `ArchiveError` unless `entries` are regular files that Linux, macOS and Windows can all hold."""
    seen: dict[str, tuple[str, bool]] = {}
    for entry in entries:
        if entry.defect:
            raise ArchiveError(f"{quote_path(entry.path)} {entry.defect}")
        _check_portable_path(entry)
        for depth in range(1, len(entry.parts) + 1):
            path, is_file = "/".join(entry.parts[:depth]), depth == len(entry.parts)
            key = path.casefold()
            if key not in seen:
                seen[key] = path, is_file
                continue
            other_path, other_is_file = seen[key]
            if other_path != path:
                raise ArchiveError(
                    f"{quote_path(other_path)} and {quote_path(path)} differ only in case; rename one"
                )
            if is_file or other_is_file:
                raise ArchiveError(f"the path {quote_path(path)} occurs twice")


def _check_portable_path(entry: Entry) -> None:
    quoted = quote_path(entry.path)
    if any(unicodedata.category(character) in ("Cc", "Cf", "Cs") for character in entry.path):
        raise ArchiveError(f"the path {quoted} has a control character or is not Unicode; rename the file")
    if len(entry.path.encode()) > MAX_PATH_BYTES:
        raise ArchiveError(f"the path {quoted} is longer than {MAX_PATH_BYTES} bytes")
    if len(entry.parts) > MAX_PATH_DEPTH:
        raise ArchiveError(f"the path {quoted} has more than {MAX_PATH_DEPTH} components")
    for part in entry.parts:
        if match := _INVALID_ON_WINDOWS.search(part):
            raise ArchiveError(f"the path {quoted} is invalid on Windows because of {match[0]!r}; rename it")
