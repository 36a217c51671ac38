"""The lab's exception."""

from bidhall.errors import BidhallError


class LabError(BidhallError, ValueError):
    """An experiment cannot be run with the given arguments."""
