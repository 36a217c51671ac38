"""The course in memory: what sockets, requests and the scheduler read without a query."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall.errors import brief
from bidhall_server.course.principal import Principal, hash_token
from bidhall_server.course.stages import STAGE_CLASSES, AssignmentStage, Competition, Stage
from bidhall_server.course.submission_index import (
    Submission,
    load_newest_submissions,
    load_pending_submissions,
)
from bidhall_server.db.models import CompetitionRow, StaffRow, StageRow, StudentRow, TeamRow, WithdrawalRow
from bidhall_server.errors import NotFoundError
from bidhall_server.names import get_name_key
from bidhall_server.schemas.competition_config import CompetitionConfig


@dataclass(frozen=True)
class Team:
    id: int
    name: str
    alias: str | None
    """The public name, if `name` identifies a student."""
    has_students: bool
    is_active: bool
    """False for a roster's team with no students left."""

    @property
    def public_name(self) -> str:
        return self.alias or self.name


@dataclass(eq=False)
class Course:
    teams: dict[int, Team] = field(default_factory=dict)
    teams_by_key: dict[str, Team] = field(default_factory=dict)
    """Each team by the key of its name, and of its alias."""
    principals: dict[str, Principal] = field(default_factory=dict)
    """The holder of each valid token, by the token's hash."""
    competitions: dict[int, Competition] = field(default_factory=dict)
    stages: dict[int, Stage] = field(default_factory=dict)
    staff_agents: dict[str, Submission] = field(default_factory=dict)
    """The newest accepted version of each, by name."""
    pending_submissions: list[Submission] = field(default_factory=list)
    _active_secrets: dict[int, bool] = field(default_factory=dict)

    @property
    def staff_submission_ids(self) -> dict[str, int]:
        return {name: submission.id for name, submission in self.staff_agents.items()}

    def find_principal(self, token: str) -> Principal | None:
        return self.principals.get(hash_token(token))

    def get_team(self, name: str) -> Team:
        """Return the team with the name or alias `name`. Raise `NotFoundError` if there is none."""
        if (team := self.teams_by_key.get(get_name_key(name))) is None:
            raise NotFoundError(f"there is no team {brief(name)}")
        return team

    def get_competition(self, name: str) -> Competition:
        """Return the competition called `name`. Raise `NotFoundError` if there is none."""
        for competition in self.competitions.values():
            if competition.name == name.lower():
                return competition
        raise NotFoundError(f"there is no competition {brief(name)}")

    def iter_assignments(self) -> Iterator[AssignmentStage]:
        return (stage for stage in self.stages.values() if isinstance(stage, AssignmentStage))

    def iter_open_assignments(self, team_id: int, now: datetime) -> Iterator[tuple[AssignmentStage, int]]:
        """Yield each assignment that the team can play at `now`, with the number of its next attempt."""
        for stage in self.iter_assignments():
            index = stage.find_playable_attempt(team_id, now) if stage.is_in_progress else None
            if index is not None and stage.get_play_error(team_id, index, now) is None:
                yield stage, stage.to_attempt_number(team_id, index)

    def has_active_secret(self, stage: Stage) -> bool:
        """Return whether an unfinished ranked stage of any competition shares a secret rule of `stage`."""
        if stage.id not in self._active_secrets:  # comparing large scenarios is slow
            self._active_secrets[stage.id] = any(
                stage.competition_config.has_secret_in_common(other.competition_config)
                for other in self.stages.values()
                if other.config.is_ranked and other.state != "closed"
            )
        return self._active_secrets[stage.id]


def load_course(session: Session) -> Course:
    course = Course()
    _load_accounts(session, course)
    for row in session.scalars(select(CompetitionRow).order_by(CompetitionRow.id)):
        course.competitions[row.id] = Competition(row.id, CompetitionConfig.model_validate(row.config))
    for withdrawal in session.scalars(select(WithdrawalRow)):
        course.competitions[withdrawal.competition_id].withdrawn_team_ids.add(withdrawal.team_id)
    _load_submissions(session, course)
    _load_stages(session, course)
    return course


def _load_accounts(session: Session, course: Course) -> None:
    students = session.execute(select(StudentRow.student_id, StudentRow.team_id, StudentRow.token_hash)).all()
    populated_team_ids = {student.team_id for student in students}
    principals, revoked_team_ids = [], set()
    for row in session.scalars(select(TeamRow).order_by(TeamRow.id)):
        has_students = row.id in populated_team_ids
        team = Team(row.id, row.name, row.alias, has_students, is_active=has_students or not row.from_roster)
        course.teams[row.id] = course.teams_by_key[row.key] = team
        if row.alias:
            course.teams_by_key[get_name_key(row.alias)] = team
        if row.revoked:
            revoked_team_ids.add(row.id)
        principals.append(Principal(row.name, row.token_hash, team_id=row.id))
    for student_id, team_id, token_hash in students:
        if team_id not in revoked_team_ids:
            principals.append(Principal(course.teams[team_id].name, token_hash, team_id, student_id))
    for member in session.scalars(select(StaffRow)):
        principals.append(Principal(member.name, member.token_hash, staff_role=member.role))
    course.principals = {principal.token_hash: principal for principal in principals if principal.token_hash}


def _load_submissions(session: Session, course: Course) -> None:
    for submission in load_newest_submissions(session):
        if submission.competition_id is None or submission.team_id is None:
            course.staff_agents[submission.name] = submission
        else:
            course.competitions[submission.competition_id].newest_submissions[submission.team_id] = submission
    course.pending_submissions = load_pending_submissions(session)
    for submission in course.pending_submissions:
        if submission.competition_id is not None:
            course.competitions[submission.competition_id].pending_submissions.append(submission)


def _load_stages(session: Session, course: Course) -> None:
    active_team_ids = dict.fromkeys(team.id for team in course.teams.values() if team.is_active)
    for row in session.scalars(select(StageRow).order_by(StageRow.position.nulls_last(), StageRow.id)):
        competition = course.competitions[row.competition_id]
        stage = STAGE_CLASSES[row.config["kind"], row.config["agents"]](
            session, row, competition, active_team_ids
        )
        course.stages[row.id] = competition.stages[row.name] = stage
