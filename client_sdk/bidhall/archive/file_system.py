"""Listing an agent's files on disk."""

import os
import stat
import unicodedata
from functools import partial
from pathlib import Path

from bidhall.archive.entries import MAX_PATH_DEPTH, Entry, PathParts
from bidhall.archive.errors import ArchiveError
from bidhall.archive.exclusions import ENVIRONMENT_MARKERS, find_exclusion
from bidhall.archive.limits import check_entry_count
from bidhall.archive.zip_format import LINK_DEFECT, SPECIAL_FILE_DEFECT

_WINDOWS_JUNCTION_TAG = 0xA0000003


def list_directory_entries(root: Path) -> tuple[list[Entry], dict[str, str]]:
    """Return the files under `root`, and the reason for each excluded path, which is not descended into."""
    entries: list[Entry] = []
    omissions: dict[str, str] = {}
    environments: set[PathParts] = {()} if _is_environment(root) else set()
    pending: list[tuple[Path, PathParts]] = [(root, ())]
    entry_count = 0
    while pending:
        directory, parent_parts = pending.pop()
        for path in sorted(directory.iterdir()):
            entry_count += 1
            check_entry_count(entry_count)
            parts = (*parent_parts, unicodedata.normalize("NFC", path.name))
            status = path.lstat()
            is_directory = stat.S_ISDIR(status.st_mode) and not _is_link(status)
            if not stat.S_ISREG(status.st_mode) and _is_environment(path):
                environments.add(parts)
            if exclusion := find_exclusion(parts, environments):
                omissions["/".join(parts) + ("/" if is_directory else "")] = exclusion[1]
            elif is_directory and len(parts) <= MAX_PATH_DEPTH:
                pending.append((path, parts))
            else:
                entries.append(create_file_entry(path, parts, status))
    return entries, omissions


def create_file_entry(path: Path, parts: PathParts, status: os.stat_result) -> Entry:
    """Return the entry named `parts` for the file at `path`, whose `lstat` or `stat` is `status`."""
    defect = None
    if _is_link(status):
        defect = LINK_DEFECT
    elif stat.S_ISDIR(status.st_mode):
        defect = f"has more than {MAX_PATH_DEPTH} components"
    elif not stat.S_ISREG(status.st_mode):
        defect = SPECIAL_FILE_DEFECT
    return Entry(parts, status.st_size, partial(read_file, path, status.st_size), defect)


def read_file(path: Path, expected_size: int) -> bytes:
    """Return the content of `path`. Raises `ArchiveError` if it is no longer `expected_size` bytes."""
    with path.open("rb") as file:
        content = file.read(expected_size + 1)
    if len(content) != expected_size:
        raise ArchiveError(f"{path} changed while it was being read; try again")
    return content


def _is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION_TAG


def _is_environment(directory: Path) -> bool:
    return any(os.path.lexists(directory / marker) for marker in ENVIRONMENT_MARKERS)
