"""Listing games, and aborting and voiding them."""

from collections.abc import Sequence

from bidhall_server.course.cancellations import void_game
from bidhall_server.course.principal import PUBLIC, Principal
from bidhall_server.course.stages import Stage
from bidhall_server.course.store import CourseStore
from bidhall_server.db import game_repository
from bidhall_server.db.database import Database
from bidhall_server.db.game_repository import GameFilter
from bidhall_server.db.models import GameRow, SeatRow
from bidhall_server.errors import ConflictError, NotFoundError, RequestError
from bidhall_server.live.game_manager import GameManager, RunningGame
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.schemas.games import GameListResponse, GameQuery, GameResponse, SeatResponse
from bidhall_server.services import permissions

_SEAT_DETAIL_FIELDS = ("reference", "agent", "sha256", "role", "mean_seconds", "max_seconds")


class GameService:
    def __init__(self, store: CourseStore, database: Database, game_manager: GameManager) -> None:
        self._store, self._database, self._game_manager = store, database, game_manager

    def list_games(self, principal: Principal, query: GameQuery) -> GameListResponse:
        """Return one page of the games that match `query` and that `principal` may see, newest first."""
        filters = self._resolve_query(principal, query)
        visibility = permissions.get_game_visibility(principal, self._store.course)
        with self._database.open_session() as session:
            rows = game_repository.list_games(session, filters, visibility, query.limit + 1)
            games = [self._to_game_response(principal, row) for row in rows[: query.limit]]
        return GameListResponse(games=games, next=games[-1].id if len(rows) > query.limit else None)

    def get_game(self, principal: Principal, game_id: int) -> GameResponse:
        visibility = permissions.get_game_visibility(principal, self._store.course)
        with self._database.open_session() as session:
            return self._to_game_response(principal, game_repository.get_game(session, game_id, visibility))

    def find_seat_log(self, principal: Principal, game_id: int, seat: int) -> str | None:
        """Return what the submission in `seat` wrote to standard error, if `principal` may read it."""
        course = self._store.course
        with self._database.open_session() as session:
            game = game_repository.get_game(
                session, game_id, permissions.get_game_visibility(principal, course)
            )
            row = game.seats[seat]
            return row.log if permissions.can_view_seat_log(principal, course, game, row) else None

    def get_page_audience(self, principal: Principal, game_id: int) -> Principal:
        """Return `PUBLIC` if the game is public, so that its spectators can share one feed."""
        try:
            self.get_game(PUBLIC, game_id)
        except NotFoundError:
            return principal
        return PUBLIC

    def get_score_history(self, game: GameResponse) -> list[Sequence[float]]:
        """Return the public scores after each turn of `game`, while it runs."""
        live_game = self._game_manager.running_games.get(game.id)
        return live_game.score_history[:] if live_game and game.status == "running" else []

    def count_running_games(self) -> int:
        return len(self._game_manager.running_games)

    async def abort_game(self, principal: Principal, game_id: int, request: MutationRequest) -> None:
        if game_id not in self._game_manager.running_games:
            raise ConflictError(f"game {game_id} is not running")
        await self._store.apply_staff_change(
            principal, request, lambda each: each.log_change(f"aborted game {game_id}")
        )
        await self._game_manager.abort_games([game_id], "the staff aborted it")

    async def void_game(self, principal: Principal, game_id: int, request: MutationRequest) -> None:
        await self._store.apply_staff_change(principal, request, lambda each: void_game(each, game_id))

    def _resolve_query(self, principal: Principal, query: GameQuery) -> GameFilter:
        course, competition_id, stage_id = self._store.course, None, None
        team_id = (
            None if query.team is None else permissions.get_visible_team(principal, course, query.team).id
        )
        if query.competition is not None:
            competition = permissions.get_visible_competition(principal, course, query.competition)
            if query.stage:  # with the stage alone, the query uses the stage's index
                stage_id = competition.get_stage(query.stage).id
            else:
                competition_id = competition.id
        elif query.stage is not None:
            raise RequestError(f"stage: {query.stage!r} needs the name of its competition too")
        return GameFilter(competition_id, stage_id, team_id, query.game, query.status, query.before)

    def _to_game_response(self, principal: Principal, row: GameRow) -> GameResponse:
        course = self._store.course
        stage = None if row.stage_id is None else course.stages[row.stage_id]
        live_game = self._game_manager.running_games.get(row.id) if row.status == "running" else None
        is_record_open, slot = (
            permissions.can_view_record(principal, course, row),
            row.slot or row.cancelled_slot,
        )
        counting_stage = stage if row.status == "finished" else None
        return GameResponse(
            id=row.id,
            game=row.game,
            competition=course.competitions[row.competition_id].name,
            stage=stage.config.name if stage else None,
            kind=row.kind,
            attempt=stage.get_attempt_number(slot) if stage and slot else None,
            status=row.status,
            reason=row.reason,
            started=row.started,
            ended=row.ended,
            turn=live_game.turn if live_game else None,
            turns=live_game.turn_count if live_game else None,
            record_open=is_record_open,
            seed=row.seed if is_record_open else None,
            seats=[
                self._to_seat_response(principal, seat, counting_stage, live_game, is_record_open)
                for seat in row.seats
            ],
        )

    def _to_seat_response(
        self,
        principal: Principal,
        row: SeatRow,
        stage: Stage | None,
        live_game: RunningGame | None,
        is_record_open: bool,
    ) -> SeatResponse:
        team = None if row.team_id is None else self._store.course.teams[row.team_id]
        details = {}
        if permissions.can_view_seat_details(principal, row, is_record_open=is_record_open):
            details = {name: getattr(row, name) for name in _SEAT_DETAIL_FIELDS}
            if team and stage and not row.excused:
                details["counts"] = stage.get_counted_score(row)
            if team and not permissions.can_view_agent_name(principal, team):
                del details["agent"]
        return SeatResponse(
            seat=row.seat,
            name=permissions.get_team_name(principal, team) if team else row.name,
            house=team is None,
            absent=row.absent,
            score=live_game.score_history[-1][row.seat]
            if live_game and live_game.score_history
            else row.score,
            missed_turns=row.missed_turns,
            submission=row.submission_id
            if permissions.can_view_team_details(principal, row.team_id)
            else None,
            state=live_game.get_seat_state(row.seat) if live_game else None,
            **details,
        )
