"""Storage that an agent keeps between games."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec


def _to_builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a note holds numbers, text, lists and dicts, not {type(value).__name__}")


_encode_note = msgspec.json.Encoder(enc_hook=_to_builtin).encode


class Memory:
    """Notes by topic, such as an opponent's name. A note is any value that JSON can represent.

    Notes are append-only, so concurrent games cannot overwrite each other's notes.
    """

    def __init__(self) -> None:
        self._notes: dict[str, list[bytes]] = {}

    def remember(self, topic: str, note: object) -> None:
        """Append `note` to `topic`. Raises `TypeError` if JSON cannot represent it."""
        self._notes.setdefault(topic, []).append(_encode_note(note))

    def recall(self, topic: str) -> list[Any]:
        """Return a copy of every note in `topic`, oldest first."""
        return [msgspec.json.decode(note) for note in self._notes.get(topic, ())]


class DiskMemory(Memory):
    """A `Memory` in the SQLite file `path`, created on the first write. It is safe for concurrent use."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def remember(self, topic: str, note: object) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(self._open_database()) as database, database:
            database.execute("INSERT INTO notes VALUES (?, ?)", (topic, _encode_note(note)))

    def recall(self, topic: str) -> list[Any]:
        if not self.path.exists():
            return []
        with closing(self._open_database()) as database:
            rows = database.execute("SELECT note FROM notes WHERE topic = ? ORDER BY rowid", (topic,))
            return [msgspec.json.decode(note) for (note,) in rows]

    def _open_database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=30)
        database.execute("CREATE TABLE IF NOT EXISTS notes (topic TEXT, note BLOB)")
        return database
