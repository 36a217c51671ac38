"""Export games as tidy tables, with the data that seats observed separate from the hidden data."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from bidhall.loader import split_parameters
from bidhall.plugins import get_builtin_agents
from bidhall_games import Record
from bidhall_games.record import Player
from bidhall_games.tables import Column, Table
from bidhall_games.tabular.csv_writer import to_csv
from bidhall_lab.arena import PathName
from bidhall_lab.dataset_writer import DatasetWriter
from bidhall_lab.errors import LabError
from bidhall_lab.output import prepare_output_path
from bidhall_lab.records import RecordEntry, find_record_files, load_record_entry
from bidhall_workers import Failure, Workers

_DIRECTORY_BY_VISIBILITY = {"all": "public", "seat": "seen", "nobody": "hidden"}


@dataclass
class Dataset:
    """Describes what was written to `folder`: each file's row count, and why each source was `skipped`."""

    folder: Path
    games: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)


def dataset(
    records: Iterable[Record | RecordEntry | PathName] | PathName,
    folder: PathName,
    *,
    game: str | None = None,
    anonymous: bool = False,
    workers: Workers | None = None,
) -> Dataset:
    """Write the tables of `records` to the new directory `folder`, as CSV files with a `game` column.

    `records` are records, files, directories or the result of `server_records`. With `game`, the records of
    other games are ignored. A server's game has its id in the `game` column. With `anonymous`, teams become
    `team-1`, `team-2`, …, and file names, sources and server ids are omitted. Raises `LabError` if `folder`
    is not empty, or if the records are of several games, share an id or are all skipped.
    """
    result, workers = Dataset(Path(folder)), workers or Workers()
    if result.folder.exists() and (not result.folder.is_dir() or any(result.folder.iterdir())):
        raise LabError(f"{folder} already exists; specify a new or empty directory")
    entries = _expand_directories([records] if isinstance(records, str | PathLike) else records)
    aliases: dict[str, str] = {}
    sources: deque[str] = deque()

    def generate_jobs() -> Iterator[tuple[int, str, Record]]:
        selected_game = game
        used_ids: set[int] = set()
        has_server_games = isinstance(entries, list) and any(
            isinstance(item, RecordEntry) and item.game_id is not None for item in entries
        )
        for index, item in enumerate(entries):
            source, record, game_id = load_record_entry(item) if isinstance(item, Path) else item
            has_server_games |= game_id is not None
            if game_id is None or anonymous:
                game_id = -1 - index if has_server_games else index  # no server id is negative
            if isinstance(record, str):
                result.skipped[source] = record
            elif record.game == (selected_game := selected_game or record.game):
                if game_id in used_ids:
                    raise LabError(
                        f"two records have the game id {game_id}; write a data set for each source"
                    )
                used_ids.add(game_id)
                sources.append(source)
                yield (
                    (game_id, "", _replace_team_names(record, aliases))
                    if anonymous
                    else (game_id, source, record)
                )
            elif game is None:
                raise LabError(
                    f"the records include {selected_game} and {record.game}; select one with --game"
                )

    # The files are moved to `folder` only when all of them are complete.
    with (
        prepare_output_path(result.folder),
        TemporaryDirectory(dir=result.folder.resolve().parent, prefix=".bidhall-") as temp_directory,
    ):
        writer = DatasetWriter(Path(temp_directory))
        with workers.track_progress("Tabulating", len(entries) if isinstance(entries, Sized) else None):
            for csv_files in workers.map(_convert_to_csv, generate_jobs()):
                source = sources.popleft()
                if isinstance(csv_files, Failure):
                    result.skipped[source] = csv_files.cause
                    continue
                result.games += 1
                for file_name, (row_count, content) in csv_files.items():
                    result.rows[file_name] += row_count
                    writer.append_csv(file_name, content)
        if not result.games:
            reasons = (f"{source}: {reason}" for source, reason in islice(result.skipped.items(), 3))
            raise LabError("\n".join(["there are no games to write", *reasons]))
        writer.move_files(result.folder)
    return result


def build_tables(record: Record) -> dict[str, Table]:
    """Return the tables of `record`, by relative path in a data set."""
    seats = range(len(record.players))
    players: dict[str, Column] = {"seat": seats, "name": record.names}
    players |= {"agent": [player.agent for player in record.players], "score": record.scores}
    # The seed determines all hidden values. It is text, since CSV readers have no 128-bit integers.
    hidden: dict[str, Column] = {"seat": seats, "seed": [record.seed_text] * len(seats)}
    if record.roles:
        hidden["role"] = record.roles
    for prefix, measures in (("luck", record.luck), ("figure", record.figures)):
        hidden |= {
            f"{prefix}.{name}": [row.get(name) for row in measures]
            for name in dict.fromkeys(chain(*measures))
        }
    return {
        "seats.csv": Table("Players and scores", players, "all"),
        "hidden-seats.csv": Table("Seeds, roles and luck", hidden, "nobody"),
        **{
            f"{_DIRECTORY_BY_VISIBILITY[table.known_to]}/{name}.csv": table
            for name, table in record.tables().items()
        },
    }


def _expand_directories(records: Iterable[Record | RecordEntry | PathName]) -> Iterable[RecordEntry | Path]:
    """Replace the directories in `records` with their files. A sized input gives a list."""

    def generate_entries() -> Iterator[RecordEntry | Path]:
        seen_paths: set[Path] = set()
        for index, item in enumerate(records):
            if isinstance(item, Record | RecordEntry):
                yield item if isinstance(item, RecordEntry) else RecordEntry(f"record {index}", item)
                continue
            files = [file for file in find_record_files([Path(item)]) if file.resolve() not in seen_paths]
            seen_paths.update(file.resolve() for file in files)
            yield from files

    return list(generate_entries()) if isinstance(records, Sized) else generate_entries()


def _replace_team_names(record: Record, aliases: dict[str, str]) -> Record:
    builtin_agents = get_builtin_agents(record.game)

    def replace_team_name(player: Player) -> Player:
        if player.name == player.agent and split_parameters(player.name)[0] in builtin_agents:
            return player
        return Player(aliases.setdefault(player.name, f"team-{len(aliases) + 1}"))

    return replace(record, players=list(map(replace_team_name, record.players)))


def _convert_to_csv(job: tuple[int, str, Record]) -> Mapping[str, tuple[int, bytes]]:
    """Return the row count and the CSV content of each table of the record in `job`, by relative path."""
    game_id, source, record = job
    metadata: dict[str, Column] = {"source": [source], "type": [record.game], "engine": [record.engine]}
    csv_files = {}
    for name, table in ({"games.csv": Table("Games", metadata, "all")} | build_tables(record)).items():
        columns = {"game": [game_id] * len(table), **table.to_lists()}
        csv_files[name] = len(table), to_csv(list(columns), zip(*columns.values(), strict=True))
    return csv_files
