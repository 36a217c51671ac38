"""Packing a path or an upload into a normalized archive, and extracting one."""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from bidhall.archive.entries import Entry, PathParts, check_entries, quote_path, split_path
from bidhall.archive.errors import ArchiveError
from bidhall.archive.exclusions import find_environments, find_exclusion, find_token_line
from bidhall.archive.file_system import create_file_entry, list_directory_entries, read_file
from bidhall.archive.limits import check_entry_count, check_limits
from bidhall.archive.siblings import check_sibling_files
from bidhall.archive.zip_format import check_zip_size, get_file_mode, list_zip_entries, write_zip
from bidhall.formatting import strip_control_characters

MANIFEST_FILE = "bidhall.toml"
AGENT_FILE = "agent.py"
MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class AgentArchive:
    """An agent's files, checked and normalized."""

    data: bytes = field(repr=False)
    """A zip with sorted paths and no timestamps."""
    sha256: str
    """The hash of the paths and contents, which does not depend on how they were compressed."""
    name: str
    """A short label: the name of the file or directory."""
    file_count: int
    omitted: list[str]
    """Each path that was left out, with the reason: `.git/ (version control)`."""


def pack_path(path: Path) -> AgentArchive:
    """Return the archive of the Python file, directory or zip at `path`. Raises `ArchiveError`."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - `resolve` would rename a linked file
    try:
        if path.is_dir():
            return _pack_entries(path.name, *list_directory_entries(path))
        entry = create_file_entry(path, split_path(path.name), path.stat())
        check_entries([entry])
        if path.suffix.lower() == ".zip":
            check_zip_size(entry.size)
            return pack_uploads([(path.name, read_file(path, entry.size))])
        check_limits([entry])
        hints = check_sibling_files(path, entry.read_content()) if path.suffix == ".py" else {}
        return _pack_entries(path.name, [entry], hints)
    except OSError as error:
        raise ArchiveError(f"cannot read {error.filename or path}: {error.strerror}") from None


def pack_uploads(files: Sequence[tuple[str, bytes]]) -> AgentArchive:
    """Return the archive of untrusted `files`, given as (relative path, content). Raises `ArchiveError`.

    `files` is one zip, one Python file, or the files of a directory. Limits are checked before unpacking.
    """
    check_entry_count(len(files))
    # A browser sends an empty part without a name for a file input in which nothing was chosen.
    entries = [
        Entry(split_path(path), len(content), partial(bytes, content))
        for path, content in files
        if path or content
    ]
    name = entries[0].parts[-1] if len(entries) == 1 else "agent"
    if name.lower().endswith(".zip"):
        return _pack_entries(name[: -len(".zip")], list_zip_entries(entries[0].read_content()), {})
    return _pack_entries(name, entries, {})


def extract_archive(data: bytes, directory: Path) -> None:
    """Write the files of the zip `data` under `directory`, which is created if necessary.

    Raises `ArchiveError`, before writing anything, if `data` breaks a limit or a rule for paths. An existing
    file is never overwritten: that and other failures to write raise `OSError`.
    """
    files = _read_entries(list_zip_entries(data))
    directory.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        target = directory / path
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(content)
        target.chmod(get_file_mode(content))


def _pack_entries(name: str, entries: Sequence[Entry], known_omissions: Mapping[str, str]) -> AgentArchive:
    omissions = dict(known_omissions)
    # The root is found first, so that a virtual environment created in it does not exclude the agent.
    root, entries = _strip_common_directory(_remove_excluded(entries, set(), omissions))
    environments = find_environments(entry.parts for entry in entries)
    inner_root, entries = _strip_common_directory(_remove_excluded(entries, environments, omissions))
    files = _read_entries(entries)
    main_file = _find_main_file(files, omissions)
    _remove_token_files(files, main_file, omissions)
    label = strip_control_characters((name, *root, *inner_root)[-1])[:MAX_NAME_LENGTH].strip() or "agent"
    prefix = "".join(f"{part}/" for part in root)
    omitted = sorted(
        strip_control_characters(f"{path.removeprefix(prefix)} ({reason})")
        for path, reason in omissions.items()
    )
    return AgentArchive(write_zip(files), _hash_files(files), label, len(files), omitted)


def _read_entries(entries: Sequence[Entry]) -> dict[str, bytes]:
    check_limits(entries)
    check_entries(entries)
    return {entry.path: entry.read_content() for entry in entries}


def _remove_excluded(
    entries: Sequence[Entry], environments: Collection[PathParts], omissions: dict[str, str]
) -> list[Entry]:
    """Return the `entries` that are kept, and add the others to `omissions`."""
    kept = []
    for entry in entries:
        if exclusion := find_exclusion(entry.parts, environments):
            prefix, reason = exclusion
            omissions["/".join(prefix) + ("" if prefix == entry.parts else "/")] = reason
        else:
            kept.append(entry)
    return kept


def _strip_common_directory(entries: Sequence[Entry]) -> tuple[PathParts, list[Entry]]:
    """Return the directory that holds all of `entries`, and the entries relative to it."""
    levels = zip(*(entry.parts[:-1] for entry in entries), strict=False)
    root = tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
    return root, [replace(entry, parts=entry.parts[len(root) :]) for entry in entries]


def _find_main_file(paths: Collection[str], omissions: Collection[str]) -> str:
    """Return the path that defines the agent. Raises `ArchiveError` if there is none, or several."""
    for path in (MANIFEST_FILE, AGENT_FILE):
        if path in paths:
            return path
    python_files = sorted(path for path in paths if "/" not in path and path.endswith(".py"))
    if len(python_files) == 1:
        return python_files[0]
    if python_files:
        raise ArchiveError(
            f"the submission has several Python files ({_list_paths(python_files)}) and no {AGENT_FILE}; "
            f"rename the one that defines the agent to {AGENT_FILE}"
        )
    if not paths:
        detail = f" after leaving out {_list_paths(omissions)}" if omissions else ""
        raise ArchiveError(f"the submission has no files{detail}")
    if any(path.endswith(".ipynb") for path in paths):
        raise ArchiveError(f"a notebook cannot be run as an agent; copy the agent's class into {AGENT_FILE}")
    raise ArchiveError(
        f"the submission has no {AGENT_FILE} or {MANIFEST_FILE} at its top level, only {_list_paths(paths)}; "
        f"submit a .py file, or a directory with {AGENT_FILE} or (for another language) {MANIFEST_FILE}"
    )


def _remove_token_files(files: dict[str, bytes], main_file: str, omissions: dict[str, str]) -> None:
    """Move each file that holds a token to `omissions`. Raises `ArchiveError` if the agent starts from it."""
    manifest = files.get(MANIFEST_FILE, b"")[: 2**16]
    for path, content in list(files.items()):
        if (line := find_token_line(content)) is None:
            continue
        if path == main_file or any(f"{path}{quote}".encode() in manifest for quote in "\"'"):
            raise ArchiveError(
                f"{quote_path(path)} has a token on line {line}, and submissions are stored; remove it, and "
                "pass the token with --token-file or BIDHALL_TOKEN"
            )
        del files[path]
        omissions[path] = f"has a token on line {line}"


def _list_paths(paths: Collection[str]) -> str:
    return ", ".join(map(quote_path, sorted(paths)[:5])) + (", ..." if len(paths) > 5 else "")


def _hash_files(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for path, content in sorted(files.items()):
        digest.update(f"{path}\0{len(content)}\0".encode())
        digest.update(content)
    return digest.hexdigest()
