"""A cache of results on disk, keyed by a digest of everything that determines a result."""

import hashlib
import io
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from bidhall_workers.errors import WorkerError


class ResultCache:
    """Stores pickled results in the SQLite file `path`. Open only trusted files: unpickling can run code."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30)
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB)")
        except (OSError, sqlite3.Error) as error:
            raise WorkerError(f"cannot cache results in {path}: {error}") from None

    def get_result(self, key: bytes) -> bytes | None:
        """Return the pickled result under `key`, or None."""
        row = self._connection.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def add_results(self, results: Iterable[tuple[bytes, bytes]]) -> None:
        """Store `results`, which are pairs of a key and a pickled result, in one transaction."""
        try:
            with self._connection:
                self._connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", results)
        except sqlite3.Error as error:
            raise WorkerError(f"cannot cache results in {self._path}: {error}") from None

    def close(self) -> None:
        """Close the file, and delete it if it contains no results and no other tables."""
        table_count = self._connection.execute(
            "SELECT count(*) FROM sqlite_master WHERE type = 'table'"
        ).fetchone()[0]
        is_empty = table_count == 1 and not self._connection.execute("SELECT 1 FROM results").fetchone()
        self._connection.close()
        if is_empty:
            self._path.unlink(missing_ok=True)


def compute_digest(value: object) -> bytes:
    """Return a hash of `value` that is equal in every process, also for code from a notebook."""
    buffer = io.BytesIO()
    _StablePickler(buffer).dump(value)
    return hashlib.blake2b(buffer.getbuffer(), digest_size=16).digest()


class _StablePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Omits the data that differs between runs. Its output is only hashed, and never unpickled."""

    def persistent_id(self, value: object) -> bytes | None:
        # Pickle writes a repeated string as a reference, but only if it is the same object.
        return value.encode(errors="surrogatepass") if type(value) is str else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # The file name is omitted, since in a notebook it contains the process id.
            return list, ((value.co_code, value.co_consts, value.co_names, value.co_varnames),)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # A class that is pickled by value. cloudpickle's random tracking id is omitted.
            return list, ((value.__qualname__, value.__bases__),), reduced[2]
        return reduced
