"""The temporary directories that hold agents' files while they play."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

_PREFIX = "bidhall-sandbox-"
_LOCK_FILE = "lock"
_MIN_ABANDONED_SECONDS = 60
"""A younger directory may not have been locked yet."""


@contextmanager
def create_agent_directory() -> Iterator[Path]:
    """Yield an empty directory that other users of this machine cannot reach, and remove it afterwards."""
    _remove_abandoned_directories()
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as parent, FileLock(Path(parent, _LOCK_FILE)):
        directory = Path(parent, "agent")
        directory.mkdir()
        directory.chmod(0o755)
        yield directory


@cache
def _remove_abandoned_directories() -> None:
    """Remove the directories of workers that were killed, once in each process."""
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # includes the timeout of a lock that is held
            status = path.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _MIN_ABANDONED_SECONDS:
                with FileLock(path / _LOCK_FILE, timeout=0):
                    shutil.rmtree(path)
