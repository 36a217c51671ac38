"""What the in-memory course knows of submissions: the newest accepted ones, and those being validated."""

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from bidhall_server.db.models import SubmissionRow


@dataclass(frozen=True)
class Submission:
    """A team's submission to a competition or, with neither of those, a staff agent."""

    id: int
    competition_id: int | None
    team_id: int | None
    assignment_id: int | None
    """The stage at which it spends an attempt, if it is accepted."""
    game: str
    name: str
    submitted: datetime
    has_priority: bool


def load_newest_submissions(session: Session) -> list[Submission]:
    """Load the newest accepted submission of each team in each competition, and of each staff agent."""
    accepted = select(func.max(SubmissionRow.id)).where(SubmissionRow.status == "accepted")
    of_teams = accepted.where(SubmissionRow.team_id.is_not(None)).group_by(
        SubmissionRow.competition_id, SubmissionRow.team_id
    )
    of_staff = accepted.where(SubmissionRow.team_id.is_(None)).group_by(SubmissionRow.name)
    return _load_submissions(session, SubmissionRow.id.in_(of_teams.union_all(of_staff)))


def load_pending_submissions(session: Session) -> list[Submission]:
    """Load the submissions that wait for validation, oldest first."""
    return _load_submissions(session, SubmissionRow.status == "validating")


def _load_submissions(session: Session, condition: ColumnElement[bool]) -> list[Submission]:
    columns = [getattr(SubmissionRow, field.name) for field in fields(Submission)]
    return [
        Submission(*row)
        for row in session.execute(select(*columns).where(condition).order_by(SubmissionRow.id))
    ]
