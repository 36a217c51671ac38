"""A finished game as one viewer may see it on a replay page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bidhall_games.base import GameType, get_game_type
from bidhall_games.chart_set import ChartSet
from bidhall_games.record import Player, Record
from bidhall_games.tables import filter_visible_tables


@dataclass(frozen=True)
class Replay(ChartSet):
    """A record's charts, players and tables. It holds no data that its viewer may not see."""

    game_type: GameType[Any]
    players: Sequence[Player]
    only_seat: int | None

    @classmethod
    def from_record(cls, record: Record, only_seat: int | None = None) -> "Replay":
        """Return a replay of all of `record` or, with `only_seat`, of the rows that this seat may see."""
        game_type = get_game_type(record.game)
        tables = record.build_replay_tables()
        return cls(
            game_sections=game_type.replay(),
            tables=tables if only_seat is None else filter_visible_tables(tables, only_seat),
            player_names=record.names,
            scores=record.scores,
            turn_name=game_type.messages.turn_name,
            turns=len(record.seconds),
            game_type=game_type,
            players=record.players,
            only_seat=only_seat,
        )
