"""The database's tables. A change here needs a revision in `bidhall_migrations`."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

GameStatus = Literal["running", "finished", "aborted", "void"]
GameKind = Literal["practice", "scrimmage", "assignment", "qualifying", "final", "ladder"]
StageState = Literal["waiting", "running", "paused", "closing", "closed"]
StaffRole = Literal["instructor", "assistant"]
SubmissionStatus = Literal["validating", "accepted", "failed"]
MAX_ID = 2**31 - 1


def get_current_time() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """A datetime in UTC. SQLite stores no time zone, so it is restored on reading."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        GameStatus: Text,
        GameKind: Text,
        StageState: Text,
        StaffRole: Text,
        SubmissionStatus: Text,
    }


class AccountRow(Base):
    """A named holder of a token."""

    __abstract__ = True
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    """`get_name_key(name)`, which is equal for two spellings of one name."""
    token_hash: Mapped[str | None] = mapped_column(unique=True)


class TeamRow(AccountRow):
    __tablename__ = "teams"
    alias: Mapped[str | None]
    """The public name of a team whose `name` identifies a student."""
    from_roster: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Whether a roster created the team, which is then active only while it has students."""
    revoked: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Whether the staff revoked the team, which also disables its members' tokens."""


class StaffRow(AccountRow):
    __tablename__ = "staff"
    role: Mapped[StaffRole] = mapped_column(server_default="instructor")


class StudentRow(Base):
    __tablename__ = "students"
    student_id: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)
    name: Mapped[str]
    email: Mapped[str]
    login: Mapped[str]
    ids: Mapped[dict[str, Any]]
    token_hash: Mapped[str | None] = mapped_column(index=True, unique=True)


class MembershipRow(Base):
    """One period that a student spent in a team. It is kept when the student is dropped."""

    __tablename__ = "memberships"
    id: Mapped[int] = mapped_column(primary_key=True)
    student_id: Mapped[str] = mapped_column(index=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    started: Mapped[datetime]
    ended: Mapped[datetime | None]


class RosterExclusionRow(Base):
    """A case-folded id, login or email whose roster row is not a student."""

    __tablename__ = "roster_exclusions"
    identifier: Mapped[str] = mapped_column(primary_key=True)


class CompetitionRow(Base):
    __tablename__ = "competitions"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    source: Mapped[str]
    """The TOML file as the staff wrote it."""
    config: Mapped[dict[str, Any]] = mapped_column("terms")
    version: Mapped[int] = mapped_column(server_default="1", default=1)
    """Incremented by each save, to detect a stale one."""
    history: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """A `SettingHistory` for each setting that a save has changed."""


class WithdrawalRow(Base):
    __tablename__ = "withdrawals"
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)


class StageRow(Base):
    __tablename__ = "stages"
    __table_args__ = (UniqueConstraint("competition_id", "name"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    position: Mapped[int | None]
    """The index in the competition's file, or None for an ad hoc scrimmage."""
    config: Mapped[dict[str, Any]] = mapped_column("plan")
    state: Mapped[StageState] = mapped_column(default="waiting")
    pause_reason: Mapped[str | None]
    """Why the server paused the stage."""
    seed: Mapped[str]
    """The secret seed of the schedule."""
    team_ids: Mapped[list[Any] | None] = mapped_column("entrants")
    """A tournament's teams, fixed when it starts."""
    skipped_team_ids: Mapped[list[Any] | None]
    """The missing teams that the staff told a tournament to continue without."""
    submission_ids: Mapped[dict[str, Any] | None]
    """A submitted tournament's submission of each team, by team id, fixed when it starts."""
    staff_submission_ids: Mapped[dict[str, Any] | None]
    """The version of each staff agent, by name, fixed when the stage starts or is regraded."""
    close_requested: Mapped[datetime | None]
    """When the staff closed the stage."""
    schedule: Mapped[list[Any] | None] = mapped_column(deferred=True)
    closed: Mapped[datetime | None]
    """When `members` was recorded."""
    members: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """Each student's team id when the stage first closed. Reopening the stage for an appeal keeps it."""
    competition_config: Mapped[dict[str, Any] | None] = mapped_column("terms")
    """The competition's configuration when the stage closed."""
    results: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """The `Results` when the stage closed."""


class ExtensionRow(Base):
    __tablename__ = "extensions"
    stage_id: Mapped[int] = mapped_column(ForeignKey("stages.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    until: Mapped[datetime]


class AttemptAllowanceRow(Base):
    """The adjustments to one team's number of attempts at an assignment."""

    __tablename__ = "attempt_allowances"
    stage_id: Mapped[int] = mapped_column(ForeignKey("stages.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    inherited: Mapped[int]
    """Attempts that its members had used in their earlier teams."""
    granted: Mapped[int]
    """Extra attempts from the staff."""
    collected_until: Mapped[datetime | None]
    """In a submitted assignment, the last deadline at which the team's newest submission was collected."""


class ArchiveRow(Base):
    """The files of one or more submissions, as a zip file."""

    __tablename__ = "archives"
    sha256: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class SubmissionRow(Base):
    """One version of a team's agent for a competition or, with neither of those, of a staff agent."""

    __tablename__ = "submissions"
    id: Mapped[int] = mapped_column(primary_key=True)
    competition_id: Mapped[int | None] = mapped_column(ForeignKey("competitions.id"))
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"), index=True)
    assignment_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    """The stage at which it spends an attempt, if it is accepted."""
    game: Mapped[str]
    name: Mapped[str]
    version: Mapped[int]
    sender: Mapped[str]
    submitted: Mapped[datetime]
    sha256: Mapped[str] = mapped_column(ForeignKey("archives.sha256"))
    size: Mapped[int]
    status: Mapped[SubmissionStatus] = mapped_column(default="validating", index=True)
    has_priority: Mapped[bool] = mapped_column(default=False)
    """Whether ladders give it their first games."""
    message: Mapped[str] = mapped_column(default="")
    log: Mapped[str] = mapped_column(default="", deferred=True)


class SubmittedAttemptRow(Base):
    """The submission that plays one attempt at an assignment."""

    __tablename__ = "submitted_attempts"
    stage_id: Mapped[int] = mapped_column(ForeignKey("stages.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    attempt_index: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))


class RatingRow(Base):
    """One point of a ladder's rating history."""

    __tablename__ = "ratings"
    stage_id: Mapped[int] = mapped_column(ForeignKey("stages.id"), primary_key=True)
    entrant_id: Mapped[int] = mapped_column(primary_key=True)
    """A team's id or, for a house agent, a negative number."""
    at: Mapped[datetime] = mapped_column(primary_key=True)
    mean: Mapped[float]


class GameRow(Base):
    __tablename__ = "games"
    __table_args__ = (
        UniqueConstraint("stage_id", "slot"),
        Index(None, "stage_id", "cancelled_slot"),
        *(Index(None, column, "id") for column in ("competition_id", "stage_id", "game", "status", "kind")),
        {"sqlite_autoincrement": True},
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    game: Mapped[str]
    kind: Mapped[GameKind]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    stage_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    slot: Mapped[str | None]
    """Which of its stage's games this is. It is unique, so no game counts twice."""
    cancelled_slot: Mapped[str | None]
    """The slot that an aborted or void game held."""
    replay_deadline: Mapped[datetime | None]
    """Until when `cancelled_slot` can be played again. None while the stage is paused."""
    uses_secret_rules: Mapped[bool] = mapped_column(server_default=false())
    """Whether the game was played with any `scenario` and `instance` of its competition."""
    status: Mapped[GameStatus]
    reason: Mapped[str | None]
    seed: Mapped[str]
    started: Mapped[datetime] = mapped_column(default=get_current_time)
    ended: Mapped[datetime | None]
    seats: Mapped[list["SeatRow"]] = relationship(order_by="SeatRow.seat", lazy="selectin")


class SeatRow(Base):
    __tablename__ = "seats"
    __table_args__ = (Index(None, "team_id", "game_id"),)
    game_id: Mapped[int] = mapped_column(ForeignKey("games.id", ondelete="CASCADE"), primary_key=True)
    seat: Mapped[int] = mapped_column(primary_key=True)
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"))
    absent: Mapped[bool]
    """Whether a house agent replaced the team."""
    excused: Mapped[bool] = mapped_column(server_default=false())
    """Whether this absence does not count, because the team attended the cancelled game of this slot."""
    name: Mapped[str]
    """The house agent's name, or the team's when the game started."""
    submission_id: Mapped[int | None]
    agent: Mapped[str]
    sha256: Mapped[str | None]
    role: Mapped[str | None]
    score: Mapped[float | None]
    reference: Mapped[float | None]
    """In an assignment, the reference agent's score from the same seat and seed."""
    missed_turns: Mapped[int] = mapped_column(default=0)
    mean_seconds: Mapped[float | None]
    max_seconds: Mapped[float | None]
    luck: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    figures: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    log: Mapped[str | None] = mapped_column(deferred=True)
    """What a submission wrote to standard error."""


class RecordRow(Base):
    """A game's record file. It has its own table, so that listing games reads no records."""

    __tablename__ = "records"
    game_id: Mapped[int] = mapped_column(ForeignKey("games.id", ondelete="CASCADE"), primary_key=True)
    data: Mapped[bytes]


class AuditEntryRow(Base):
    """One entry of the audit log."""

    __tablename__ = "changes"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=get_current_time)
    who: Mapped[str]
    what: Mapped[str]
    reason: Mapped[str]


class HealthCheckRow(Base):
    """The one row that a health check overwrites, to test that the database accepts writes."""

    __tablename__ = "health_checks"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
