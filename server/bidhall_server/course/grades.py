"""From teams' attempts to students' points."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall_server.course.scores import NO_DEADLINE, AttemptResult
from bidhall_server.course.stages import Stage
from bidhall_server.db.models import MembershipRow, StageRow, StudentRow, TeamRow
from bidhall_server.import_export.roster import Student


def list_students(session: Session) -> list[Student]:
    """Return every enrolled student, ordered by team."""
    query = select(StudentRow.__table__, TeamRow.name.label("team")).join(TeamRow)
    rows = session.execute(query.order_by(StudentRow.team_id, StudentRow.student_id))
    return [Student(row.student_id, row.name, row.email, row.login, row.team, ids=row.ids) for row in rows]


class StudentGrader:
    """Computes the points of every enrolled student, or only of `student_id`."""

    def __init__(self, session: Session, student_id: str | None = None) -> None:
        self._session = session
        students = select(StudentRow.student_id, StudentRow.team_id)
        memberships = select(MembershipRow.__table__)
        if student_id is not None:
            students = students.where(StudentRow.student_id == student_id)
            memberships = memberships.where(MembershipRow.student_id == student_id)
        self._current_team_ids = dict(session.execute(students).all())
        self._memberships = session.execute(memberships).all()

    def get_points(self, stage: Stage, attempts: Sequence[AttemptResult]) -> dict[str, float]:
        """Return each student's points in `stage`, by student id, omitting those who have none.

        A student gets the best of their team's `attempts`, and of those that an earlier team completed
        while they were in it.
        """
        attempts_by_team = defaultdict(list)
        for attempt in attempts:
            attempts_by_team[attempt.team_id].append(attempt)
        credits = {
            student_id: list(attempts_by_team.get(team_id or 0, ()))
            for student_id, team_id in self._get_team_ids(stage)
        }
        for membership in self._memberships:
            credits.get(membership.student_id, []).extend(
                attempt
                for attempt in attempts_by_team.get(membership.team_id, ())
                if attempt.credited_at
                and membership.started <= attempt.credited_at < (membership.ended or NO_DEADLINE)
            )
        return {
            student_id: max(attempt.points for attempt in credited)
            for student_id, credited in credits.items()
            if credited
        }

    def _get_team_ids(self, stage: Stage) -> Iterable[tuple[str, int | None]]:
        """Return each student's team for `stage`, which is fixed once the stage has closed."""
        members = self._session.scalar(select(StageRow.members).where(StageRow.id == stage.id))
        return (
            (student_id, members.get(student_id) if members else team_id)
            for student_id, team_id in self._current_team_ids.items()
        )
