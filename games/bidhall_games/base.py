"""The server-side interface of a game's plug-in, which the referee, server, lab and pages depend on."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from bidhall.errors import RulesError
from bidhall.messages import ActionT, Messages, ResultT, SetupT, TurnT
from bidhall.plugins import get_entry_points, load_game_plugin
from bidhall.timing import Clock
from bidhall_games.charts import Section
from bidhall_games.record import Record, RecordReader
from bidhall_games.tables import Table

RulesT = TypeVar("RulesT")
SECRET_KEYS = ("instance", "scenario")
"""The keys of a rules mapping that hold hidden values. The server shows them only to the staff."""


@dataclass(frozen=True)
class Seating:
    """The seed of one game, and the name and role of each seat."""

    seed: int
    names: Sequence[str]
    roles: Sequence[str] | None = None
    """A permutation of `GameType.roles` that a schedule has fixed, or None if the game assigns them."""

    def __len__(self) -> int:
        return len(self.names)

    def stream(self, purpose: str) -> np.random.Generator:
        """Return a random generator for `purpose`. It is independent of every other purpose's generator."""
        return np.random.default_rng(self._derive_seed(f"stream {purpose}", 16))

    def agent_seed(self, seat: int) -> int:
        """Return a seed for the agent in `seat`. It is a hash, so it does not reveal the game's seed."""
        return self._derive_seed(f"agent {seat}", 4)

    def _derive_seed(self, purpose: str, byte_count: int) -> int:
        digest = hashlib.blake2b(f"{self.seed} {purpose}".encode(), digest_size=byte_count).digest()
        return int.from_bytes(digest)


@dataclass(frozen=True)
class Outcome:
    """The data that a finished game stores in its record. The sequences are indexed by seat."""

    scores: Sequence[float]
    instance: Mapping[str, Any]
    """The hidden random values, as built-in types."""
    history: Mapping[str, Any]
    """The events of the game, as built-in types and NumPy arrays, from which `GameType.tables` is built."""
    roles: Sequence[str] = ()
    luck: Sequence[Mapping[str, float]] = ()
    """The random inputs of each seat that it could not influence. Standings adjust for them."""
    figures: Sequence[Mapping[str, float]] = ()
    """Additional measures of each seat, which standings average."""
    rules: Mapping[str, Any] | None = None
    """Equivalent rules to store instead of the given ones.

    A game that uses one part of a large scenario omits the rest, which keeps it secret and the record small.
    """


def split_by_seat(columns: Mapping[str, Any]) -> list[dict[str, float]]:
    """Convert `columns` to one dict for each seat, the form of `Outcome.luck` and `Outcome.figures`.

    Each column is an array indexed by seat, or one value for all seats.
    """
    rows = zip(*(values.tolist() for values in np.broadcast_arrays(*columns.values())), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


class Game(ABC, Generic[SetupT, TurnT, ActionT, ResultT]):
    """The state of one game, and each seat's view of it.

    A message must not share a mutable object with the game or with another seat's message.
    """

    @abstractmethod
    def setup(self, seat: int) -> SetupT:
        """Return the message that `seat` receives before the first turn."""

    @abstractmethod
    def turns(self) -> Mapping[int, TurnT]:
        """Return the view of each seat that acts now, or nothing if the game is over. Called once a turn."""

    @abstractmethod
    def advance(self, actions: Mapping[int, ActionT]) -> None:
        """Apply the turn's validated `actions`, by seat. A seat that missed the turn has no entry."""

    @abstractmethod
    def result(self, seat: int) -> ResultT:
        """Return the message that `seat` receives after the last turn."""

    @abstractmethod
    def outcome(self) -> Outcome:
        """Return the data for the finished game's record."""

    def public_scores(self) -> Sequence[float] | None:
        """Return the scores that spectators may see now, which each seat must already know of itself."""
        return None


class GameType(RecordReader, ABC, Generic[RulesT]):
    """The definition of a game. A package registers an instance as a `bidhall.games` entry point."""

    messages: Messages[Any, Any, Any, Any]
    title: str
    version: int = 1
    """The engine's version. Increase it whenever the same seed and actions would give another outcome."""
    seat_range: range
    usual_seats: int
    filler: str
    """The built-in agent that takes empty seats."""
    score_name: str = "score"
    history_holds_actions: bool = False
    """Whether `Outcome.history` stores the actions in a compact form, which `actions` then decodes."""
    supports_similarity: bool = False
    """Whether independent agents answer differently. A game that sets it defines the next two members."""
    bid_names: Sequence[str] = ()
    """The non-negative numbers of an action that a similarity report compares."""

    def extract_bids(self, action: Any) -> Mapping[str, float]:
        """Return a checked `action`'s values of `bid_names`. One that is left out keeps its last value."""
        raise NotImplementedError(f"{self.name} does not support similarity reports")

    @property
    def name(self) -> str:
        return self.messages.game

    @abstractmethod
    def parse_rules(self, settings: Mapping[str, Any], seats: int) -> RulesT:
        """Validate `settings` for a game with `seats` seats. Raises a `RulesError` that names the key."""

    @abstractmethod
    def length(self, rules: RulesT) -> int:
        """Return the maximum number of turns in a game under `rules`."""

    @abstractmethod
    def new_game(self, rules: RulesT, seating: Seating) -> Game[Any, Any, Any, Any]:
        """Create a game under `rules`, with random numbers only from `seating.stream`."""

    @abstractmethod
    def tables(self, record: Record) -> dict[str, Table]:
        """Return the tables of `record` without replaying it. The first table holds the seats' turns."""

    def replay(self) -> Sequence[Section]:
        """Return the sections of the replay page, whose charts refer to `tables`."""
        return ()

    def roles(self, rules: RulesT, seats: int) -> Sequence[str]:
        """Return one role for each of `seats` seats, for schedules to balance, or none if seats are equal."""
        return ()

    def parse_scenario(self, files: Mapping[str, bytes]) -> Any:
        """Convert `files`, by name, to the value of the rule `scenario`. Raises `RulesError`."""
        raise RulesError(f"{self.name} takes no scenario file")

    def check_ranked(self, rules: RulesT, games: int) -> None:
        """Raise `RulesError` if one team cannot fairly play `games` ranked games under `rules`."""

    def check_clock(self, rules: RulesT, clock: Clock) -> None:
        """Raise `RulesError` if `rules` offer a seat more time than `clock`, at its full bank, allows."""

    def actions(self, record: Record) -> Iterable[Mapping[int, Any]]:
        """Return the accepted actions of each turn in `record`, by seat."""
        action_type: Any = self.messages.action
        return msgspec.convert(record.raw_actions, list[dict[int, action_type]], str_keys=True)

    def check_seats(self, seats: int) -> None:
        """Raise `RulesError` if the number `seats` is outside `seat_range`."""
        if seats not in self.seat_range:
            low, high = self.seat_range[0], self.seat_range[-1]
            allowed = low if low == high else f"{low} to {high}"
            raise RulesError(f"{self.name} takes {allowed} seats, not {seats}")


def list_game_names() -> list[str]:
    """Return the sorted names of the installed games."""
    return sorted(get_entry_points("games").names)


def get_game_type(name: str) -> GameType[Any]:
    """Return the installed game `name`. Raises `RulesError` if there is none."""
    game_type: GameType[Any] = load_game_plugin("games", name)
    return game_type
