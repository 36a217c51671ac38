"""Standings, scores and grades."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
from sqlalchemy import select

from bidhall_games.standings import Standing
from bidhall_server.course.grades import StudentGrader, list_students
from bidhall_server.course.principal import Principal
from bidhall_server.course.results import get_attempt_results, get_results, get_team_points
from bidhall_server.course.scores import Results, load_seat_scores
from bidhall_server.course.stages import Stage
from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import Database
from bidhall_server.db.models import RatingRow, get_current_time
from bidhall_server.errors import ConflictError
from bidhall_server.import_export.gradebooks import Grade, GradebookFormat, write_gradebook
from bidhall_server.schemas.competitions import RatingHistoryResponse, StandingResponse, StandingsResponse
from bidhall_server.services import permissions
from bidhall_server.services.stages import to_stage_response

SCORE_COLUMNS = (
    "game",
    "seat",
    "name",
    "house",
    "absent",
    "score",
    "reference",
    "counts",
    "missed_turns",
    "attempt",
)
CACHED_STAGE_COUNT = 32


class ResultService:
    def __init__(self, store: CourseStore, database: Database) -> None:
        self._store, self._database = store, database
        self._load_cached_results = lru_cache(CACHED_STAGE_COUNT)(self._load_results)

    def get_standings(self, principal: Principal, competition: str, stage_name: str) -> StandingsResponse:
        stage = permissions.get_visible_competition(principal, self._store.course, competition).get_stage(
            stage_name
        )
        results, is_complete = self._get_results(stage), permissions.can_view_standings(principal, stage)
        rows, points = results.standings, get_team_points(results.attempts)
        if not is_complete:  # a rank would reveal how the others did
            own_rows = (row for row in rows if permissions.can_view_team_details(principal, int(row.entrant)))
            rows = [msgspec.structs.replace(row, rank=1, clear_of_next=False) for row in own_rows]
        return StandingsResponse(
            stage=to_stage_response(principal, stage),
            measure=stage.measure,
            complete=is_complete,
            rows=[self._to_standing_response(principal, stage, row, points) for row in rows],
        )

    def list_ratings(
        self, principal: Principal, competition: str, stage_name: str
    ) -> list[RatingHistoryResponse]:
        """Return the rating history of each entrant of a ladder that `principal` may see."""
        stage = permissions.get_visible_competition(principal, self._store.course, competition).get_stage(
            stage_name
        )
        if not permissions.can_view_standings(principal, stage):
            return []
        histories = {
            entrant_id: RatingHistoryResponse(
                team=self._get_entrant_name(principal, stage, entrant_id),
                house=entrant_id in stage.house_entrants,
                times=[],
                means=[],
            )
            for entrant_id in (*stage.standings_team_ids, *stage.house_entrants)
        }
        with self._database.open_session() as session:
            for row in session.scalars(
                select(RatingRow).where(RatingRow.stage_id == stage.id).order_by(RatingRow.at)
            ):
                if history := histories.get(row.entrant_id):
                    history.times.append(row.at)
                    history.means.append(row.mean)
        return [history for history in histories.values() if history.times]

    def list_scores(self, principal: Principal, competition: str, stage_name: str) -> list[Sequence[object]]:
        """Return `SCORE_COLUMNS` for each seat of the stage's finished games that `principal` may see."""
        course = self._store.course
        stage = permissions.get_visible_competition(principal, course, competition).get_stage(stage_name)
        permissions.require_score_access(principal, stage)
        visibility = permissions.get_game_visibility(principal, course)
        with self._database.open_session() as session:
            seats = load_seat_scores(session, stage.id, with_house=True, visibility=visibility)
        teams = self._store.course.teams
        return [
            (
                seat.game_id,
                seat.seat,
                seat.name
                if seat.team_id is None
                else permissions.get_team_name(principal, teams[seat.team_id]),
                seat.team_id is None,
                seat.absent,
                None if seat.absent else seat.score,
                seat.reference,
                None if seat.team_id is None or seat.excused else stage.get_counted_score(seat),
                seat.missed_turns,
                stage.get_attempt_number(seat.slot),
            )
            for seat in seats
            if seat.ended
        ]

    def get_own_points(self, principal: Principal) -> dict[str, float]:
        """Return the points of the student `principal`, or else of its team, by `competition/stage`."""
        stages = [s for s in self._store.course.stages.values() if s.config.points and s.state != "waiting"]
        attempts = {stage: self._get_results(stage).attempts for stage in stages}
        if principal.student_id is None:
            points = {stage: get_team_points(attempts[stage]).get(principal.team_id or 0) for stage in stages}
        else:
            with self._database.open_session() as session:
                grader = StudentGrader(session, principal.student_id)
                points = {
                    stage: grader.get_points(stage, attempts[stage]).get(principal.student_id)
                    for stage in stages
                }
        return {str(stage): value for stage, value in points.items() if value is not None}

    def export_gradebook(self, competition_name: str, gradebook_format: GradebookFormat) -> bytes:
        """Return each student's points in each graded stage, as CSV."""
        competition, now = self._store.course.get_competition(competition_name), get_current_time()
        stages = {
            f"{competition.name} {name}": s for name, s in competition.stages.items() if s.config.points
        }
        if not stages:
            raise ConflictError(f"no stage of {competition.name} has `points`, so it gives no grades")
        with self._database.open_session() as session:
            if not (students := list_students(session)):
                raise ConflictError("grades go to students, and there are none; import a roster first")
            grader = StudentGrader(session)
            points = {
                column: grader.get_points(stage, get_attempt_results(session, stage, now))
                for column, stage in stages.items()
            }
        grades = [
            Grade(each, {column: points[column].get(each.student_id) for column in stages})
            for each in students
        ]
        possible = {
            column: max(value for _, value in stage.config.points or ()) for column, stage in stages.items()
        }
        return write_gradebook(gradebook_format, grades, possible)

    def _get_results(self, stage: Stage) -> Results:
        """Return cached results. They expire with each change, and each minute since deadlines pass."""
        return self._load_cached_results(stage.id, self._store.revision, get_current_time().timestamp() // 60)

    def _load_results(self, stage_id: int, _revision: int, _minute: float) -> Results:
        course = self._store.course
        with self._database.open_session() as session:
            return get_results(session, course, course.stages[stage_id], get_current_time())

    def _to_standing_response(
        self, principal: Principal, stage: Stage, row: Standing, points: dict[int, float]
    ) -> StandingResponse:
        entrant_id = int(row.entrant)
        return StandingResponse(
            **msgspec.structs.asdict(row),
            team=self._get_entrant_name(principal, stage, entrant_id),
            house=entrant_id in stage.house_entrants,
            points=points.get(entrant_id)
            if permissions.can_view_team_details(principal, entrant_id)
            else None,
        )

    def _get_entrant_name(self, principal: Principal, stage: Stage, entrant_id: int) -> str:
        return stage.house_entrants.get(entrant_id) or permissions.get_team_name(
            principal, self._store.course.teams[entrant_id]
        )
