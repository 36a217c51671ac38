"""Handing in agents, and reading and downloading them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session, undefer
from starlette.concurrency import run_in_threadpool

from bidhall.archive import pack_uploads
from bidhall.errors import brief
from bidhall_games import get_game_type
from bidhall_server.course import submissions
from bidhall_server.course.principal import Principal
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import Competition, SubmittedAssignmentStage
from bidhall_server.course.store import CourseStore
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.database import Database
from bidhall_server.db.models import ArchiveRow, StudentRow, SubmissionRow, SubmittedAttemptRow
from bidhall_server.errors import ConflictError, NotFoundError, RequestError
from bidhall_server.import_export.submission_export import write_submission_export
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.schemas.submissions import SandboxResponse, SubmissionResponse
from bidhall_server.services import permissions

Uploads = Sequence[tuple[str, bytes]]
"""The name and content of each uploaded file."""


class SubmissionService:
    def __init__(self, store: CourseStore, database: Database, pool: JobPool) -> None:
        self._store, self._database, self._pool = store, database, pool

    def list_accepting_competitions(self) -> list[str]:
        """Return the names of the competitions that take submissions, newest first."""
        return [
            each.name
            for each in reversed(self._store.course.competitions.values())
            if each.accepts_submissions
        ]

    def find_sandbox(self) -> SandboxResponse | None:
        """Return what the sandbox offers, or None if it has not been tested yet."""
        info, config = self._pool.sandbox_info, self._pool.sandbox
        if info is None:
            return None
        return SandboxResponse(
            runtimes=info.runtimes,
            packages=info.packages,
            memory_mb=config.memory_mb,
            max_processes=config.max_processes,
        )

    async def get_sandbox(self) -> SandboxResponse:
        """Return what the sandbox offers. Raise `WorkerError` if it does not work."""
        if self._pool.sandbox_info is None:
            await self._pool.check_sandbox()
        sandbox = self.find_sandbox()
        assert sandbox is not None
        return sandbox

    async def submit_agent(
        self,
        principal: Principal,
        uploads: Uploads,
        competition_name: str | None,
        assignment_name: str | None,
    ) -> SubmissionResponse:
        """Store `uploads` as the team's next version. `assignment_name` makes it an attempt."""
        team_id = permissions.require_team(principal)
        _resolve_target(self._store.course, competition_name, assignment_name)
        await run_in_threadpool(self._check_limits, team_id)  # before the cost of unpacking
        archive = await run_in_threadpool(pack_uploads, uploads)

        def apply_change(transaction: Transaction) -> int:
            competition, assignment = _resolve_target(transaction.course, competition_name, assignment_name)
            student = (
                transaction.session.get(StudentRow, principal.student_id) if principal.student_id else None
            )
            sender = (
                f"{student.name} ({student.student_id})".strip() if student else "the team's shared token"
            )
            team = transaction.course.teams[team_id]
            return submissions.add_team_submission(
                transaction, competition, team, sender, archive, assignment
            )

        async with self._store.acquire_lock():
            submission_id = await self._store.apply_server_change(apply_change)
        return await run_in_threadpool(self.get_submission, principal, submission_id)

    async def upload_staff_agent(
        self, principal: Principal, uploads: Uploads, name: str, game: str
    ) -> SubmissionResponse:
        game_name = get_game_type(game).name
        await self.get_sandbox()
        archive = await run_in_threadpool(pack_uploads, uploads)
        submission_id = await self._store.apply_staff_change(
            principal,
            MutationRequest(),
            lambda each: submissions.add_staff_agent(each, name, game_name, archive),
        )
        return await run_in_threadpool(self.get_submission, principal, submission_id)

    def get_submission(self, principal: Principal, submission_id: int) -> SubmissionResponse:
        with self._database.open_session() as session:
            row = _get_visible_row(session, principal, submission_id)
            return self._to_responses(session, [row])[0].model_copy(update={"log": row.log})

    def list_submissions(
        self, principal: Principal, competition: str | None, team: str | None, before_id: int, limit: int
    ) -> list[SubmissionResponse]:
        """Return the newest `limit` team submissions below `before_id` that `principal` may see."""
        course, conditions = (
            self._store.course,
            [SubmissionRow.team_id.is_not(None), SubmissionRow.id < before_id],
        )
        if competition is not None:
            conditions.append(SubmissionRow.competition_id == course.get_competition(competition).id)
        if team is not None:
            conditions.append(
                SubmissionRow.team_id == permissions.get_visible_team(principal, course, team).id
            )
        return self._query_submissions(limit, _get_visibility(principal), *conditions)

    def list_staff_agents(self) -> list[SubmissionResponse]:
        """Return every version of every staff agent, newest first."""
        return self._query_submissions(None, SubmissionRow.team_id.is_(None))

    def get_archive(self, principal: Principal, submission_id: int) -> bytes:
        with self._database.open_session() as session:
            return session.get_one(
                ArchiveRow, _get_visible_row(session, principal, submission_id).sha256
            ).data

    def export_submissions(self, competition_name: str, directory: Path, *, all_versions: bool) -> Path:
        """Write a zip file into `directory` with every version, or else each newest or graded one."""
        competition = self._store.course.get_competition(competition_name)
        condition: ColumnElement[bool] = SubmissionRow.competition_id == competition.id
        if not all_versions:
            condition &= SubmissionRow.id.in_(competition.list_graded_submission_ids())
        path = directory / f"{competition.name}-submissions.zip"
        with self._database.open_session() as session:
            entries = self._query_submissions(None, condition)[::-1]
            write_submission_export(
                path,
                [entry.model_dump(exclude={"log"}) for entry in entries],
                lambda sha256: session.scalars(
                    select(ArchiveRow.data).where(ArchiveRow.sha256 == sha256)
                ).one(),
            )
        return path

    def _check_limits(self, team_id: int) -> None:
        course = self._store.course
        with self._database.open_session() as session:
            submissions.check_can_submit(Transaction(session, course), course.teams[team_id], 0)

    def _query_submissions(
        self, limit: int | None, *conditions: ColumnElement[bool]
    ) -> list[SubmissionResponse]:
        with self._database.open_session() as session:
            query = select(SubmissionRow).where(*conditions).order_by(SubmissionRow.id.desc()).limit(limit)
            return self._to_responses(session, session.scalars(query).all())

    def _to_responses(self, session: Session, rows: Sequence[SubmissionRow]) -> list[SubmissionResponse]:
        of_teams = SubmittedAttemptRow.team_id.in_({row.team_id for row in rows})
        attempts: dict[int, dict[int, int]] = {}
        for attempt in session.scalars(
            select(SubmittedAttemptRow).where(of_teams).order_by(SubmittedAttemptRow.stage_id)
        ):
            attempts.setdefault(attempt.submission_id, {})[attempt.stage_id] = attempt.attempt_index
        return [_to_response(self._store.course, row, attempts.get(row.id, {})) for row in rows]


def _get_visibility(principal: Principal) -> ColumnElement[bool]:
    team_id = permissions.get_submission_scope(principal)
    return true() if team_id is None else SubmissionRow.team_id == team_id


def _get_visible_row(session: Session, principal: Principal, submission_id: int) -> SubmissionRow:
    query = select(SubmissionRow).where(SubmissionRow.id == submission_id, _get_visibility(principal))
    if (row := session.scalar(query.options(undefer(SubmissionRow.log)))) is None:
        raise NotFoundError(f"there is no submission {submission_id}")
    return row


def _resolve_target(
    course: Course, competition_name: str | None, assignment_name: str | None
) -> tuple[Competition, SubmittedAssignmentStage | None]:
    """Return the one competition, and the assignment in it, that the given names can mean."""
    candidates = (
        [course.get_competition(competition_name)] if competition_name else list(course.competitions.values())
    )
    if assignment_name and not competition_name:
        candidates = [each for each in candidates if assignment_name.lower() in each.stages] or candidates
    accepting = [each for each in candidates if each.accepts_submissions]
    if len(accepting) > 1:
        names = ", ".join(each.name for each in accepting)
        raise RequestError(f"competition: {names} all take submissions; choose one with --competition")
    if not accepting:
        subject = candidates[0].name if len(candidates) == 1 else "this server"
        raise ConflictError(
            f"{subject} has no open or upcoming stage that takes submissions; use `bidhall connect`"
        )
    if not assignment_name:
        return accepting[0], None
    stage = accepting[0].get_stage(assignment_name)
    if not isinstance(stage, SubmittedAssignmentStage):
        raise RequestError(
            f"assignment: {brief(assignment_name)} is a {stage.config.agents} {stage.config.kind} stage, "
            "not an assignment that takes submissions"
        )
    return accepting[0], stage


def _to_response(course: Course, row: SubmissionRow, attempt_indexes: dict[int, int]) -> SubmissionResponse:
    """`attempt_indexes` holds the submission's attempt at each stage that has graded it, by stage id."""
    stage = course.stages.get(row.assignment_id or max(attempt_indexes, default=0))
    assignment: dict[str, Any] = {"assignment": None, "attempt": None, "attempts": None, "late_days": 0}
    if isinstance(stage, SubmittedAssignmentStage) and row.team_id is not None:
        index = attempt_indexes.get(stage.id)
        assignment = {
            "assignment": stage.config.name,
            "attempt": None if index is None else stage.to_attempt_number(row.team_id, index),
            "attempts": stage.get_attempt_limit(row.team_id),
            "late_days": stage.count_late_days(row.team_id, row.submitted),
        }
    copied_fields = (
        "id",
        "game",
        "version",
        "name",
        "sha256",
        "size",
        "submitted",
        "sender",
        "status",
        "message",
    )
    return SubmissionResponse(
        **{name: getattr(row, name) for name in copied_fields},
        **assignment,
        competition=None if row.competition_id is None else course.competitions[row.competition_id].name,
        team=None if row.team_id is None else course.teams[row.team_id].name,
        log="",
    )
