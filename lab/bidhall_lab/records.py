"""Find and load game records, on disk and on a server."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bidhall.errors import ApiError, RecordError
from bidhall_games.record import SUFFIX, Record

if TYPE_CHECKING:
    from bidhall import Client


class RecordEntry(NamedTuple):
    """Holds a record and its `source`. If it could not be loaded, `record` is the error message."""

    source: str
    record: Record | str
    game_id: int | None = None
    """The game's id on the server, if the record came from one."""


def find_record_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files in `paths`, and the records under its directories, without duplicates.

    Raises `RecordError` if a directory contains no record.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        matches = sorted(path.rglob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not matches:
            raise RecordError(f"{path} contains no {SUFFIX} files")
        files |= {file.resolve(): file for file in matches}
    return list(files.values())


def load_record_entry(file: Path) -> RecordEntry:
    """Load the record in `file`. An error is returned in the entry, not raised."""
    try:
        return RecordEntry(str(file), Record.load(file))
    except RecordError as error:
        return RecordEntry(str(file), str(error).removeprefix(f"cannot open {file}: "))


def server_records(
    client: "Client", competition: str | None = None, team: str | None = None, game: str | None = None
) -> Iterator[RecordEntry]:
    """Yield the finished games of the server of `client` that match the filters, oldest first.

    The entry of a game that is damaged, or that the client's token may not read, holds the error message.
    Raises `ApiError` for any other failed request.
    """
    games = client.games(competition=competition, team=team, game=game, status="finished")
    for game_id in sorted(row["id"] for row in games):
        try:
            yield RecordEntry(f"game {game_id}", Record.from_bytes(client.record(game_id)), game_id)
        except (ApiError, RecordError) as error:
            if isinstance(error, ApiError) and error.status != 403:
                raise
            yield RecordEntry(f"game {game_id}", str(error), game_id)
