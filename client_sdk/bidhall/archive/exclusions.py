"""The files that are left out of an archive: caches, environments, version control and credentials.

`node_modules` is kept, because the sandbox has no network from which to install it again.
"""

import codecs
import re
from collections.abc import Collection, Iterable

from bidhall.archive.entries import MAX_PATH_DEPTH, PathParts

VIRTUAL_ENVIRONMENT = "virtual environment"
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
"""A directory that holds one of these names is a virtual environment, whatever its own name."""

_NAME_PATTERNS = {
    "version control": r"\.git|\.hg|\.svn|\.jj",
    "cache": r"__pycache__|.*\.pyc|\.\w+_cache|\.(cache|gradle|hypothesis|ipynb_checkpoints|tox)",
    "editor settings": r"\.idea|\.vscode|\.vs",
    "system metadata": r"__MACOSX|\.DS_Store|\._.*|Icon\r|Thumbs\.db|desktop\.ini|.*:Zone\.Identifier",
    "memory of connected games": r"bidhall-memory",
    "credentials": r"\.env(\..*)?|\.envrc|\.netrc|\.npmrc|\.ssh|connect-lines.*\.csv|token\.txt|.*\.token",
}
_EXCLUDED_NAME = re.compile("|".join(_NAME_PATTERNS.values()), re.I | re.S)
_NAME_REASONS = {re.compile(pattern, re.I | re.S): reason for reason, pattern in _NAME_PATTERNS.items()}
# What `python -m venv .` creates beside the agent's own files.
_ENVIRONMENT_CONTENTS = {*ENVIRONMENT_MARKERS, "bin", "etc", "include", "lib", "lib64", "scripts", "share"}
# `re` searches for a literal prefix much faster than for an alternation.
_TOKEN_PATTERNS = [
    re.compile(rb"%s_[0-9a-f]{40}(?![0-9a-f])" % role) for role in (b"student", b"team", b"staff")
]


def find_environments(paths: Iterable[PathParts]) -> set[PathParts]:
    """Return the directories among `paths` that are virtual environments."""
    return {
        parts[: parts.index(marker)] for parts in paths for marker in ENVIRONMENT_MARKERS if marker in parts
    }


def find_exclusion(parts: PathParts, environments: Collection[PathParts]) -> tuple[PathParts, str] | None:
    """Return the shortest prefix of `parts` that is left out, with the reason; None if the path is kept."""
    if () in environments and parts[0].lower() in _ENVIRONMENT_CONTENTS:
        return parts[:1], VIRTUAL_ENVIRONMENT
    # A path that is too deep even without a zip's enclosing directories is refused later.
    for depth, name in enumerate(parts[: MAX_PATH_DEPTH + 4], 1):
        prefix = parts[:depth]
        if prefix in environments:
            return prefix, VIRTUAL_ENVIRONMENT
        if prefix[-2:] == ("node_modules", ".bin"):
            return prefix, "links to npm commands"
        if _EXCLUDED_NAME.fullmatch(name):
            return prefix, next(
                reason for pattern, reason in _NAME_REASONS.items() if pattern.fullmatch(name)
            )
    return None


def find_token_line(content: bytes) -> int | None:
    """Return the number of the first line of `content` that holds a bidhall token, or None."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Windows PowerShell writes UTF-16
        content = content.decode("utf-16", "replace").encode()
    offsets = [match.start() for pattern in _TOKEN_PATTERNS if (match := pattern.search(content))]
    return content.count(b"\n", 0, min(offsets)) + 1 if offsets else None
