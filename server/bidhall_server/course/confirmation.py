"""The check that no change lowers a grade until the staff have seen whose, and confirmed it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall_server.course.grades import StudentGrader
from bidhall_server.course.results import get_attempt_results, get_team_points
from bidhall_server.course.snapshot import Course
from bidhall_server.db.models import StudentRow
from bidhall_server.errors import ConflictError
from bidhall_server.schemas.base import Confirmation, PointsLoss

MAX_LOSSES_IN_MESSAGE = 5


class ConfirmationRequiredError(ConflictError):
    """A change was rolled back because its request lacked `confirmation.code`."""

    def __init__(self, confirmation: Confirmation) -> None:
        sentences = list(confirmation.warnings)
        if losses := confirmation.losses:
            listed = "; ".join(map(_describe_loss, losses[:MAX_LOSSES_IN_MESSAGE]))
            omitted_count = len(losses) - MAX_LOSSES_IN_MESSAGE
            suffix = f"; and {omitted_count} more" if omitted_count > 0 else ""
            sentences.append(f"This lowers the points of {listed}{suffix}.")
        sentences.append(f'Nothing was changed; to go ahead, repeat it with confirm = "{confirmation.code}".')
        super().__init__(" ".join(sentences))
        self.confirmation = confirmation


@dataclass(frozen=True)
class GradeSnapshot:
    """Every grade of the course. A holder is a student's id, or a team's id."""

    points: dict[tuple[str, str | int], float]
    """By stage and holder."""
    names: dict[str | int, str]
    """The name of each student, and of each team that holds its own grades because it has no students."""


def load_grade_snapshot(session: Session, course: Course, now: datetime) -> GradeSnapshot:
    stages = [stage for stage in course.stages.values() if stage.config.points and stage.state != "waiting"]
    snapshot = GradeSnapshot({}, {})
    if not stages:
        return snapshot
    for student_id, name in session.execute(select(StudentRow.student_id, StudentRow.name)):
        snapshot.names[student_id] = name or student_id
    for team in course.teams.values():
        if team.is_active and not team.has_students:
            snapshot.names[team.id] = team.name
    grader = StudentGrader(session)
    for stage in stages:
        attempts, stage_name = get_attempt_results(session, stage, now), str(stage)
        for student_id, points in grader.get_points(stage, attempts).items():
            snapshot.points[stage_name, student_id] = points
        for team_id, points in get_team_points(attempts).items():
            snapshot.points[stage_name, team_id] = points
    return snapshot


def get_confirmation(
    before: GradeSnapshot, after: GradeSnapshot, warnings: Sequence[str]
) -> Confirmation | None:
    """Return what must be confirmed about a change from `before` to `after`, or None if nothing must."""
    losses = [
        PointsLoss(
            student_id=holder if isinstance(holder, str) else None,
            name=before.names[holder],
            stage=stage,
            before=points,
            after=after.points.get((stage, holder)),
        )
        for (stage, holder), points in before.points.items()
        if holder in before.names and after.points.get((stage, holder), 0) < points
    ]
    if not losses and not warnings:
        return None
    losses.sort(key=lambda loss: (loss.stage, loss.name, loss.student_id or ""))
    # The code is a digest of the list, so it confirms nothing that its sender has not been shown.
    digest = hashlib.sha256(msgspec.json.encode([warnings, [loss.model_dump() for loss in losses]]))
    return Confirmation(code=digest.hexdigest()[:8], warnings=list(warnings), losses=losses)


def _describe_loss(loss: PointsLoss) -> str:
    after = "none" if loss.after is None else f"{loss.after:g}"
    return f"{loss.name} in {loss.stage} from {loss.before:g} to {after}"
