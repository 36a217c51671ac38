"""The record of a finished game, and its versioned, compressed file."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec
import numpy as np
from msgspec import Struct

from bidhall.errors import BidhallError, RecordError
from bidhall.messages import Messages
from bidhall.plugins import load_game_plugin
from bidhall_games import record_codec
from bidhall_games.chart_set import FAULT_TABLE, TIMING_TABLE, ChartSet
from bidhall_games.charts import Section
from bidhall_games.tables import Table

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FORMAT = 1
SUFFIX = ".bidhall"

FaultKind = Literal["invalid", "late", "error", "away"]


class Fault(Struct, frozen=True):
    """A turn on which a seat's action did not count. `message` is the text that its agent received."""

    turn: int
    seat: int
    kind: FaultKind
    message: str


class Player(Struct, frozen=True):
    """The occupant of a seat: a team's or built-in agent's `name`, and its file's name and hash."""

    name: str
    agent: str = ""
    sha256: str | None = None
    house: bool = False
    """Whether a server played this seat itself."""
    stands_in_for: str | None = None
    """The absent team that this house agent replaced."""


class RecordReader(Protocol):
    """The part of a game's plug-in that interprets its records. Every `GameType` implements it."""

    messages: Messages[Any, Any, Any, Any]

    def actions(self, record: "Record") -> Iterable[Mapping[int, Any]]: ...

    def tables(self, record: "Record") -> dict[str, Table]: ...

    def replay(self) -> Sequence[Section]: ...


class Record(Struct, kw_only=True, eq=False):
    """A finished game, which can be read without replaying it.

    `players`, `roles`, `scores`, `luck` and `figures` are indexed by seat.
    """

    format: int = FORMAT
    game: str
    engine: int
    """The `GameType.version` that played it."""
    seed_text: str = msgspec.field(name="seed")
    """The seed in decimal, because neither MessagePack nor JavaScript has 128-bit integers."""
    rules: dict[str, Any]
    players: list[Player]
    roles: list[str]
    roles_pinned: bool
    scores: list[float]
    luck: list[dict[str, float]]
    figures: list[dict[str, float]]
    instance: dict[str, Any]
    history: dict[str, Any]
    raw_actions: list[Any] = msgspec.field(name="actions")
    faults: list[Fault]
    seconds: Any
    """An array of thinking times in seconds, by turn and seat, with NaN where a seat gave no answer."""

    def __repr__(self) -> str:
        scores = ", ".join(
            f"{name}: {score:.6g}" for name, score in zip(self.names, self.scores, strict=True)
        )
        return f"<Record of {self.game}, seed {self.seed}; {scores}>"

    @property
    def seed(self) -> int:
        return int(self.seed_text)

    @property
    def names(self) -> list[str]:
        return [player.name for player in self.players]

    @property
    def _reader(self) -> RecordReader:
        reader: RecordReader = load_game_plugin("games", self.game)
        return reader

    def actions(self) -> list[Mapping[int, Any]]:
        """Return each turn's accepted actions by seat. Raises `RecordError` if the record is damaged."""
        with translate_record_errors():
            return list(self._reader.actions(self))

    def tables(self) -> dict[str, Table]:
        """Return the game's tables by name. Raises `RecordError` if the record is damaged.

        `pandas.DataFrame(table.columns)` converts a table to a data frame.
        """
        with translate_record_errors():
            tables = self._reader.tables(self)
            for name, table in tables.items():
                if len(set(map(len, table.columns.values()))) > 1:
                    raise ValueError(f"the columns of {name} differ in length")
        return tables

    def charts(self, seat: int = 0, **choices: object) -> "dict[str, Figure]":
        """Return the replay's charts as plotly figures, by title.

        Charts that compare two seats show `seat`. `choices` selects rows by column, as in
        `record.charts(query="flat:tv")`. Raises `RecordError` if either is invalid.
        """
        chart_set = ChartSet(
            game_sections=self._reader.replay(),
            tables=self.build_replay_tables(),
            player_names=self.names,
            scores=self.scores,
            turn_name=self._reader.messages.turn_name,
            turns=len(self.seconds),
        )
        return chart_set.build_plotly_figures(seat, choices)

    def build_replay_tables(self) -> dict[str, Table]:
        """Return the game's `tables`, plus one of thinking times and one of faults."""
        tables = self.tables()
        turn_name = self._reader.messages.turn_name
        turns, seats = np.nonzero(~np.isnan(self.seconds))
        times = {turn_name: turns, "seat": seats, "milliseconds": 1000 * self.seconds[turns, seats]}
        fields = {turn_name: "turn", "seat": "seat", "kind": "kind", "message": "message"}
        faults = {name: [getattr(fault, field) for fault in self.faults] for name, field in fields.items()}
        return tables | {
            TIMING_TABLE: Table("Thinking times", times, "seat"),
            FAULT_TABLE: Table("Actions that did not count", faults, "seat"),
        }

    def list_differences(self, other: "Record") -> list[str]:
        """Return the names of the fields that differ from `other`, ignoring players and thinking times."""
        fields = ("game", "seed_text", "rules", "roles", "scores", "instance", "raw_actions", "faults")
        pairs = {field: (getattr(self, field), getattr(other, field)) for field in fields}
        for key in sorted(self.history.keys() | other.history.keys()):
            pairs[f"history.{key}"] = (self.history.get(key), other.history.get(key))
        return [
            field
            for field, (value, other_value) in pairs.items()
            if record_codec.encode_canonically(value) != record_codec.encode_canonically(other_value)
        ]

    def to_json(self) -> bytes:
        """Return the record as JSON, with arrays as nested lists and NaN as null."""
        return msgspec.json.encode(self, enc_hook=record_codec.to_builtin)

    def to_bytes(self) -> bytes:
        """Return the content of the record's file."""
        return record_codec.compress_record(msgspec.msgpack.encode(self, enc_hook=record_codec.encode_numpy))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        """Decode `data`, the result of `to_bytes`. Raises `RecordError` if it is not a valid record."""
        try:
            encoded = record_codec.decompress_record(data)
            if (version := msgspec.msgpack.decode(encoded, type=_RecordHeader).format) > FORMAT:
                raise RecordError(f"it has format {version}, from a newer bidhall; upgrade to open it")
            record = msgspec.msgpack.decode(encoded, type=cls, ext_hook=record_codec.decode_array)
        except RecordError:
            raise
        except (OSError, EOFError, zlib.error, ValueError, TypeError, RecursionError) as error:
            raise RecordError(f"it is not a bidhall record, or it is damaged ({error})") from None
        if not _is_consistent(record):
            raise RecordError("it is damaged: its seed, seats, scores and timings are inconsistent")
        return record

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record to the file `path`."""
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Record":
        """Read the record in the file `path`. Raises `RecordError` if it is unreadable or invalid."""
        try:
            with Path(path).open("rb") as file:
                return cls.from_bytes(file.read(record_codec.MAX_BYTES))
        except OSError as error:
            raise RecordError(f"cannot read {path}: {error.strerror}") from None
        except RecordError as error:
            raise RecordError(f"cannot open {path}: {error}") from None


@contextmanager
def translate_record_errors() -> Iterator[None]:
    """Raise `RecordError` for an exception in a game's code that reads a record.

    A game assumes that its `history` is well formed, so such an exception means that the record is damaged.
    """
    try:
        yield
    except BidhallError:
        raise
    except (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise RecordError(f"the record is damaged ({type(error).__name__}: {str(error)[:200]})") from error


class _RecordHeader(Struct):
    format: int


def _is_consistent(record: Record) -> bool:
    seat_count, seconds = len(record.players), record.seconds
    return (
        re.fullmatch("[0-9]{1,39}", record.seed_text) is not None
        and 0 < seat_count == len(record.scores) == len(record.luck) == len(record.figures)
        and len(record.roles) in (0, seat_count)
        and isinstance(seconds, np.ndarray)
        and seconds.shape[1:] == (seat_count,)
        and seconds.dtype.kind == "f"
        and all(0 <= fault.seat < seat_count for fault in record.faults)
    )
