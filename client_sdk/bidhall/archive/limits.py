"""The limits on an archive's size and file count."""

from collections import Counter
from collections.abc import Sequence

from bidhall.archive.entries import Entry, quote_path
from bidhall.archive.errors import ArchiveError

MAX_ARCHIVE_BYTES = 10 * 2**20
MAX_UNPACKED_BYTES = 50 * 2**20
MAX_FILE_COUNT = 500
MAX_ENTRY_COUNT = 20_000
"""The most entries that are examined, including directories and excluded files."""


def check_entry_count(entry_count: int) -> None:
    """Raise `ArchiveError` if `entry_count` is too large to examine."""
    if entry_count > MAX_ENTRY_COUNT:
        raise ArchiveError(
            f"there are more than {MAX_ENTRY_COUNT:,} files and directories, and a submission may have "
            f"{MAX_FILE_COUNT} files; put the agent in a directory of its own"
        )


def check_limits(entries: Sequence[Entry]) -> None:
    """Raise `ArchiveError` if `entries` exceed `MAX_FILE_COUNT` or `MAX_UNPACKED_BYTES`."""
    if len(entries) > MAX_FILE_COUNT:
        directories = Counter(entry.parts[0] for entry in entries if len(entry.parts) > 1)
        detail = "".join(f"; {quote_path(name)} has {count:,}" for name, count in directories.most_common(1))
        raise ArchiveError(
            f"the submission has {len(entries):,} files, and the limit is {MAX_FILE_COUNT}{detail}"
        )
    if (total_bytes := sum(entry.size for entry in entries)) > MAX_UNPACKED_BYTES:
        largest = max(entries, key=lambda entry: entry.size)
        raise ArchiveError(
            f"the submission is {format_size(total_bytes)} unpacked, and the limit is "
            f"{MAX_UNPACKED_BYTES >> 20} MiB; its largest file is {quote_path(largest.path)} "
            f"({format_size(largest.size)})"
        )


def format_size(byte_count: int) -> str:
    """Return `byte_count` in KiB or MiB, rounded up so that an excess never prints as the limit."""
    unit, unit_bytes = ("MiB", 2**20) if byte_count >= 2**20 else ("KiB", 2**10)
    return f"{-(-byte_count * 10 // unit_bytes) / 10:,.1f} {unit}"
