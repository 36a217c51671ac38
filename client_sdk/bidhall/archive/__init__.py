"""An agent's files as one archive, in the form that the server stores and the workers run.

An archive's root holds `bidhall.toml`, or else `agent.py`, or else exactly one `.py` file.
"""

from bidhall.archive.errors import ArchiveError
from bidhall.archive.limits import MAX_ARCHIVE_BYTES, MAX_FILE_COUNT, MAX_UNPACKED_BYTES
from bidhall.archive.packing import AgentArchive, extract_archive, pack_path, pack_uploads

__all__ = [
    "MAX_ARCHIVE_BYTES",
    "MAX_FILE_COUNT",
    "MAX_UNPACKED_BYTES",
    "AgentArchive",
    "ArchiveError",
    "extract_archive",
    "pack_path",
    "pack_uploads",
]
