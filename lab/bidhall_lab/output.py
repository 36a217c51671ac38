"""Prepare the paths of output files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bidhall_lab.errors import LabError


@contextmanager
def prepare_output_path(path: Path) -> Iterator[None]:
    """Create the parent directory of `path`, and convert an `OSError` in the block to a `LabError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise LabError(f"cannot write {path}: {error.strerror}") from None
