"""Storing submissions, recording their validation, and turning them into attempts."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, exists, func, select

from bidhall.archive import AgentArchive
from bidhall_server.course.allowances import get_allowance_row
from bidhall_server.course.snapshot import Team
from bidhall_server.course.stages import Competition, SubmittedAssignmentStage
from bidhall_server.course.stages.ladder import PRIORITY_PERIOD
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.game_repository import to_storable_text
from bidhall_server.db.models import ArchiveRow, SubmissionRow, SubmittedAttemptRow
from bidhall_server.errors import ConflictError, RateLimitError

MAX_SUBMISSIONS_PER_HOUR = 30
MAX_PENDING_SUBMISSIONS = 3
MAX_STORED_BYTES = 2**30
"""These three limits are for one team. Archives with equal contents are stored and counted once."""


def check_can_submit(transaction: Transaction, team: Team, size: int) -> None:
    """Raise unless `team` is within its limits with another submission of `size` bytes."""
    session, of_team = transaction.session, SubmissionRow.team_id == team.id
    is_recent = SubmissionRow.submitted > transaction.now - timedelta(hours=1)
    if (session.scalar(select(func.count()).where(of_team, is_recent)) or 0) >= MAX_SUBMISSIONS_PER_HOUR:
        raise RateLimitError(
            f"your team has made {MAX_SUBMISSIONS_PER_HOUR} submissions in an hour; try later"
        )
    if (
        sum(each.team_id == team.id for each in transaction.course.pending_submissions)
        >= MAX_PENDING_SUBMISSIONS
    ):
        raise RateLimitError(
            f"your team has {MAX_PENDING_SUBMISSIONS} submissions in validation; wait for them"
        )
    sizes = session.execute(select(SubmissionRow.sha256, SubmissionRow.size).where(of_team).distinct())
    if size + sum(row.size for row in sizes) > MAX_STORED_BYTES:
        raise ConflictError(
            f"your team's submissions would exceed {MAX_STORED_BYTES >> 20} MiB; send smaller files"
        )


def add_team_submission(
    transaction: Transaction,
    competition: Competition,
    team: Team,
    sender: str,
    archive: AgentArchive,
    assignment: SubmittedAssignmentStage | None,
) -> int:
    """Store a new version of the team's agent for validation, and return its id."""
    if team.id in competition.withdrawn_team_ids:
        raise ConflictError(f"your team is withdrawn from {competition.name}")
    if assignment:
        _check_can_attempt(assignment, team, transaction.now)
    check_can_submit(transaction, team, len(archive.data))
    row = SubmissionRow(
        competition_id=competition.id,
        team_id=team.id,
        assignment_id=assignment.id if assignment else None,
        game=competition.config.game,
        name=archive.name,
        sender=sender,
    )
    versions = (SubmissionRow.team_id == team.id) & (SubmissionRow.competition_id == competition.id)
    return _insert_submission(transaction, row, archive, versions)


def add_staff_agent(transaction: Transaction, name: str, game: str, archive: AgentArchive) -> int:
    """Store a new version of the staff agent `name` for validation, and return its id."""
    if (earlier := transaction.course.staff_agents.get(name)) and earlier.game != game:
        raise ConflictError(
            f"game: the staff agent {name} plays {earlier.game}, not {game}; choose another name"
        )
    transaction.log_change(f"uploaded the staff agent {name}")
    row = SubmissionRow(game=game, name=name, sender=transaction.author)
    return _insert_submission(
        transaction, row, archive, SubmissionRow.team_id.is_(None) & (SubmissionRow.name == name)
    )


def record_validation(
    transaction: Transaction, submission_id: int, accepted: bool, message: str, log: str
) -> None:
    """Store the outcome of a validation. An accepted submission spends the attempt that it asked for."""
    row = transaction.session.get_one(SubmissionRow, submission_id)
    if row.status != "validating":
        return
    row.status = "accepted" if accepted else "failed"
    row.message, row.log = to_storable_text(message), to_storable_text(log)
    if not accepted or row.team_id is None:
        return
    had_priority = exists().where(
        SubmissionRow.team_id == row.team_id,
        SubmissionRow.competition_id == row.competition_id,
        SubmissionRow.has_priority,
        SubmissionRow.submitted > row.submitted - PRIORITY_PERIOD,
    )
    row.has_priority = not transaction.session.scalar(select(had_priority))
    stage = transaction.course.stages.get(row.assignment_id or 0)
    if isinstance(stage, SubmittedAssignmentStage) and stage.has_attempt_left(row.team_id):
        _add_attempt(transaction, stage, row.team_id, row.id)


def collect_submissions(
    transaction: Transaction, stage: SubmittedAssignmentStage, cutoffs: Iterable[tuple[int, datetime]]
) -> None:
    """Grade each team's newest submission at its cutoff, unless that code has been or no attempt is left."""
    session = transaction.session
    for team_id, cutoff in cutoffs:
        get_allowance_row(transaction, stage, team_id).collected_until = cutoff
        newest = session.scalar(
            select(SubmissionRow)
            .where(SubmissionRow.competition_id == stage.competition.id, SubmissionRow.team_id == team_id)
            .where(SubmissionRow.status == "accepted", SubmissionRow.submitted <= cutoff)
            .order_by(SubmissionRow.id.desc())
            .limit(1)
        )
        graded_ids = [attempt.submission_id for attempt in stage.attempts.get(team_id, ())]
        graded_hashes = session.scalars(select(SubmissionRow.sha256).where(SubmissionRow.id.in_(graded_ids)))
        if newest and newest.sha256 not in set(graded_hashes) and stage.has_attempt_left(team_id):
            _add_attempt(transaction, stage, team_id, newest.id)


def _check_can_attempt(stage: SubmittedAssignmentStage, team: Team, now: datetime) -> None:
    if error := stage.get_play_error(team.id, stage.count_started_attempts(team.id), now):
        raise ConflictError(f"{error}; nothing was submitted")
    if stage.find_playable_attempt(team.id, now) is None:
        limit = stage.get_attempt_limit(team.id)
        raise ConflictError(
            f"your team has used every attempt at {stage} ({limit} of {limit}); nothing was submitted"
        )


def _insert_submission(
    transaction: Transaction, row: SubmissionRow, archive: AgentArchive, earlier_versions: ColumnElement[bool]
) -> int:
    session = transaction.session
    if not session.scalar(select(exists().where(ArchiveRow.sha256 == archive.sha256))):
        session.add(ArchiveRow(sha256=archive.sha256, data=archive.data))
        session.flush()
    row.version = 1 + (session.scalar(select(func.max(SubmissionRow.version)).where(earlier_versions)) or 0)
    row.sha256, row.size, row.submitted = archive.sha256, len(archive.data), transaction.now
    session.add(row)
    session.flush()
    return row.id


def _add_attempt(
    transaction: Transaction, stage: SubmittedAssignmentStage, team_id: int, submission_id: int
) -> None:
    index = stage.count_started_attempts(team_id)
    transaction.session.add(
        SubmittedAttemptRow(
            stage_id=stage.id, team_id=team_id, attempt_index=index, submission_id=submission_id
        )
    )
