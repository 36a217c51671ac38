"""Serving games' records, as far as each principal may see them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from bidhall_games import Record
from bidhall_games.record import Fault, Player
from bidhall_games.replay import Replay
from bidhall_games.tables import Table, filter_visible_tables
from bidhall_server.course.principal import Principal
from bidhall_server.course.store import CourseStore
from bidhall_server.db import game_repository
from bidhall_server.db.database import Database
from bidhall_server.db.models import SeatRow
from bidhall_server.errors import ForbiddenError, NotFoundError
from bidhall_server.schemas.games import FaultResponse, SeatDetailResponse
from bidhall_server.services import permissions
from bidhall_server.services.games import GameService


@dataclass(frozen=True)
class _OpenedRecord:
    record: Record
    """With each team under its current public name."""
    stored_bytes: bytes | None
    """The stored file, if it equals `record`."""
    only_seat: int | None
    """The one seat whose view may be shown, or None if all of the record is open."""


class RecordService:
    def __init__(self, store: CourseStore, database: Database, games: GameService) -> None:
        self._store, self._database, self._games = store, database, games

    def get_record(self, principal: Principal, game_id: int) -> Record:
        return self._open_whole_record(principal, game_id).record

    def get_record_bytes(self, principal: Principal, game_id: int) -> bytes:
        opened = self._open_whole_record(principal, game_id)
        return opened.stored_bytes or opened.record.to_bytes()

    def get_replay(self, principal: Principal, game_id: int) -> Replay:
        """Return the whole game or, until its record opens, what the own seat of `principal` knew."""
        opened = self._open_record(principal, game_id)
        return Replay.from_record(opened.record, opened.only_seat)

    def get_tables(self, principal: Principal, game_id: int) -> Mapping[str, Table]:
        return self.get_replay(principal, game_id).tables

    def list_faults(self, principal: Principal, game_id: int, seat: int) -> list[Fault]:
        return [fault for fault in self._open_seat(principal, game_id, seat).faults if fault.seat == seat]

    def get_seat_detail(self, principal: Principal, game_id: int, seat: int) -> SeatDetailResponse:
        record = self._open_seat(principal, game_id, seat)
        first_table = next(iter(filter_visible_tables(record.tables(), seat).values()))
        return SeatDetailResponse(
            seat=self._games.get_game(principal, game_id).seats[seat],
            turns=list(first_table.rows()),
            log=self._games.find_seat_log(principal, game_id, seat),
            faults=[FaultResponse.model_validate(fault) for fault in record.faults if fault.seat == seat],
            seconds=[
                None if math.isnan(value) else round(value, 4) for value in record.seconds[:, seat].tolist()
            ],
        )

    def _open_seat(self, principal: Principal, game_id: int, seat: int) -> Record:
        opened = self._open_record(principal, game_id)
        if seat >= len(opened.record.players):
            raise NotFoundError(f"game {game_id} has seats 0 to {len(opened.record.players) - 1}, not {seat}")
        if opened.only_seat not in (None, seat):
            raise _create_closed_error(game_id)
        return opened.record

    def _open_whole_record(self, principal: Principal, game_id: int) -> _OpenedRecord:
        opened = self._open_record(principal, game_id)
        if opened.only_seat is not None:
            raise _create_closed_error(game_id)
        return opened

    def _open_record(self, principal: Principal, game_id: int) -> _OpenedRecord:
        visibility = permissions.get_game_visibility(principal, self._store.course)
        with self._database.open_session() as session:
            game = game_repository.get_game(session, game_id, visibility)
            data, only_seat = game_repository.get_record_bytes(session, game), None
        is_open = permissions.can_view_record(principal, self._store.course, game)
        if not is_open and (only_seat := permissions.find_own_seat(principal, game)) is None:
            raise _create_closed_error(game_id)
        record = Record.from_bytes(data)
        players = [
            self._rename_player(principal, *pair) for pair in zip(record.players, game.seats, strict=True)
        ]
        return _OpenedRecord(
            replace(record, players=players), data if players == record.players else None, only_seat
        )

    def _rename_player(self, principal: Principal, player: Player, seat: SeatRow) -> Player:
        """Give `player` its team's public name, even for the staff, since record files are passed on."""
        if seat.team_id is None:
            return player
        team = self._store.course.teams[seat.team_id]
        if seat.absent:
            return replace(player, stands_in_for=team.public_name)
        agent = player.agent if permissions.can_view_agent_name(principal, team) else ""
        return replace(player, name=team.public_name, agent=agent)


def _create_closed_error(game_id: int) -> ForbiddenError:
    return ForbiddenError(
        f"game {game_id} opens when its stage closes, and any other ranked stage with its secret scenario or "
        "instance; until then a team sees its own seat only"
    )
