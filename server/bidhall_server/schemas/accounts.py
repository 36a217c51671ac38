"""Requests and responses for teams, students, staff, tokens and rosters."""

from datetime import datetime
from typing import Literal

from pydantic import Base64Bytes, Field

from bidhall_server.db.models import StaffRole
from bidhall_server.schemas.base import (
    Confirmation,
    MutationRequest,
    Names,
    ReasonRequiredRequest,
    Schema,
    TeamName,
)
from bidhall_server.schemas.competition_config import ShortText


class AgentResponse(Schema):
    """A connected agent."""

    team: str
    game: str
    agent: str
    sha256: str | None
    builtin: bool
    practice: bool
    competition: str | None
    assignment: str | None
    ready: bool
    """Whether it has requested a game."""
    playing: list[int]


class MemberResponse(Schema):
    student_id: str
    name: str
    email: str


class TeamResponse(Schema):
    name: str
    alias: str | None
    """The name that others see, if `name` identifies a student."""
    active: bool
    """False for a roster's team with no students left, which enters no new stage."""
    has_token: bool
    """Whether the team or any of its members has a valid token."""
    members: list[MemberResponse]
    agents: list[AgentResponse]
    withdrawn_from: list[str]


class StaffResponse(Schema):
    name: str
    role: StaffRole
    has_token: bool


class OpenAssignmentResponse(Schema):
    """An assignment that a team can play now."""

    competition: str
    stage: str
    attempt: int
    """The attempt that the team would play next or resume, from 1."""
    attempts: int
    agents: Literal["connected", "submitted"]
    closes: datetime | None
    """When the team's work is due."""
    late_until: datetime | None
    """When its late period ends, if there is one."""
    late_penalty: float | None


class MeResponse(Schema):
    name: str
    """The team, or the member of staff."""
    role: Literal["team", "staff"]
    staff_role: StaffRole | None = None
    alias: str | None = None
    """The name under which others see the team, if `name` identifies a student."""
    student_id: str | None = None
    """The holder of a personal token."""
    agents: list[AgentResponse] = []
    extensions: dict[str, str] = {}
    """When the team's extended windows end, by `competition/stage`."""
    assignments: list[OpenAssignmentResponse] = []


class NamesRequest(MutationRequest):
    names: Names


class StaffRoleRequest(NamesRequest):
    role: StaffRole


class AddStaffRequest(NamesRequest):
    role: StaffRole = "assistant"


class RenameTeamRequest(MutationRequest):
    team: TeamName
    name: ShortText
    """The new name."""


class UndoMoveRequest(ReasonRequiredRequest):
    student: ShortText
    """The student's id, login, email or name."""


class TokensResponse(Schema):
    """New tokens. They are shown only in this response."""

    tokens: dict[str, str] = {}
    """The tokens of teams or of staff, by name."""
    student_tokens: dict[str, str] = {}
    """Personal tokens, by student id."""
    mail_merge: str = ""
    """CSV with a connect line for each student with a new token, and for each team without students."""


class RosterOptions(MutationRequest):
    apply: bool = False
    """With `false`, only report what would change."""
    drop_missing: bool = False
    """Drop enrolled students who are not in the file. Their teams and games are kept."""
    exclude: list[ShortText] = Field(default=[], max_length=5000)
    """Ids, logins or emails of rows that are not students. Later imports exclude them too."""
    include: list[ShortText] = Field(default=[], max_length=5000)
    """Ids, logins or emails to stop excluding."""


class RosterRequest(RosterOptions):
    filename: ShortText
    content: Base64Bytes
    """The CSV or xlsx file, in base64."""


class StudentChange(Schema):
    student_id: str
    name: str
    old_name: str | None = None
    """The enrolled name, if the file gives this id another."""
    old_team: str | None
    team: str


class TeamRename(Schema):
    old_name: str
    name: str


class SkippedRowResponse(Schema):
    line: int
    text: str
    reason: str
    excluded_as: str
    """The identifier by which the staff excluded the row, if they did."""


class RosterChanges(Schema):
    """What importing a roster does."""

    new_teams: list[str] = []
    renamed_teams: list[TeamRename] = []
    new_students: list[StudentChange] = []
    moved: list[StudentChange] = []
    updated: list[StudentChange] = []
    """Students with a new name, email or login."""
    missing: list[StudentChange] = []
    """Enrolled students who are not in the file. They stay, unless `drop_missing` is set."""
    excluded: list[StudentChange] = []
    """Enrolled students whose rows are now excluded. They are dropped."""
    skipped: list[SkippedRowResponse] = []
    """The rows of the file that are not students."""
    unchanged: int = 0


class RosterResponse(TokensResponse):
    changes: RosterChanges
    notes: list[str] = []
    """What else the staff should know before they apply the roster."""
    confirmation: Confirmation | None = None
    """In a preview, the confirmation that applying the roster needs, if any."""
