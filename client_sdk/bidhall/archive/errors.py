"""The error of the archive package."""

from bidhall.errors import BidhallError


class ArchiveError(BidhallError):
    """An agent's files cannot be packed or extracted. The message names the file and the cause."""
