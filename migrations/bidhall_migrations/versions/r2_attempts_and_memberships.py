"""Attempts, membership history, personal tokens, aliases, staff roles and cancelled games.

No stored grade changes: an assignment keeps one attempt, and a closed stage keeps its points and members.
"""

import re
import secrets
import unicodedata
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_TIME = sa.DateTime(timezone=True)
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _add_columns()
    _create_tables()
    metadata = sa.MetaData()
    metadata.reflect(op.get_bind())
    tables = metadata.tables
    log = op.get_bind().execute(sa.select(tables["changes"]).order_by("id")).all()
    _fill_memberships(tables, log)
    _fill_teams(tables, log)
    _fill_stages(tables)
    op.execute(
        sa.update(tables["games"]).where(sa.column("kind") != "practice").values(uses_secret_rules=True)
    )


def _add_columns() -> None:
    def create_flag(name: str) -> sa.Column[bool]:
        return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())

    columns: dict[str, list[sa.Column[Any]]] = {
        "teams": [sa.Column("alias", sa.Text()), create_flag("from_roster"), create_flag("revoked")],
        "staff": [sa.Column("role", sa.Text(), nullable=False, server_default="instructor")],
        "students": [sa.Column("token_hash", sa.Text())],
        "competitions": [
            sa.Column("version", sa.Integer(), nullable=False, server_default="1"),
            sa.Column("history", _JSON),
        ],
        "stages": [
            sa.Column("pause_reason", sa.Text()),
            sa.Column("skipped_team_ids", _JSON),
            sa.Column("closed", _TIME),
            sa.Column("members", _JSON),
        ],
        "seats": [create_flag("excused")],
        "games": [
            sa.Column("cancelled_slot", sa.Text()),
            sa.Column("replay_deadline", _TIME),
            create_flag("uses_secret_rules"),
        ],
    }
    for table, new_columns in columns.items():
        for column in new_columns:
            op.add_column(table, column)
    op.create_index("ix_students_token_hash", "students", ["token_hash"], unique=True)
    op.create_index("ix_games_stage_id_cancelled_slot", "games", ["stage_id", "cancelled_slot"])


def _create_tables() -> None:
    op.create_table(
        "memberships",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("student_id", sa.Text(), nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.Column("started", _TIME, nullable=False),
        sa.Column("ended", _TIME),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name="fk_memberships_team_id"),
        sa.PrimaryKeyConstraint("id", name="pk_memberships"),
    )
    op.create_index("ix_memberships_student_id", "memberships", ["student_id"])
    op.create_table(
        "roster_exclusions",
        sa.Column("identifier", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("identifier", name="pk_roster_exclusions"),
    )
    op.create_table(
        "attempt_allowances",
        sa.Column("stage_id", sa.Integer(), nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.Column("inherited", sa.Integer(), nullable=False),
        sa.Column("granted", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["stage_id"], ["stages.id"], name="fk_attempt_allowances_stage_id"),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name="fk_attempt_allowances_team_id"),
        sa.PrimaryKeyConstraint("stage_id", "team_id", name="pk_attempt_allowances"),
    )
    op.create_table(
        "health_checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_health_checks"),
    )


def _fill_memberships(tables: Any, log: Any) -> None:
    """Give each student a membership of their current team, from when the audit log says that they joined."""
    join_times = {}
    for entry in log:
        if match := re.match("enrolled (.+?) in |moved (.+?) from ", entry.what):
            join_times[match[1] or match[2]] = entry.at
    default_time = datetime(2000, 1, 1, tzinfo=UTC)
    rows = [
        {
            "student_id": row.student_id,
            "team_id": row.team_id,
            "started": join_times.get(row.student_id, default_time),
        }
        for row in op.get_bind().execute(sa.select(tables["students"]))
    ]
    op.bulk_insert(tables["memberships"], rows)


def _fill_teams(tables: Any, log: Any) -> None:
    """Mark the rosters' teams and the revoked ones, and give an alias to each that may name a student."""
    connection, teams = op.get_bind(), tables["teams"]
    students = {row.student_id: row for row in connection.execute(sa.select(tables["students"]))}
    team_rows = connection.execute(sa.select(teams)).all()
    names = {team.id: team.name for team in team_rows}
    member_ids = defaultdict(set)
    for entry in log:
        if match := re.fullmatch("enrolled (.+?) in (.+)|moved (.+?) from .+? to (.+)", entry.what):
            student_id, team_name = match[1] or match[3], match[2] or match[4]
            member_ids[team_name].add(student_id)
    for student in students.values():
        member_ids[names[student.team_id]].add(student.student_id)
    populated_ids = {student.team_id for student in students.values()}
    used_keys = {team.key for team in team_rows}
    free_numbers = [number for number in range(10_000, 100_000) if f"team {number}" not in used_keys]
    for team, number in zip(
        team_rows, secrets.SystemRandom().sample(free_numbers, len(team_rows)), strict=True
    ):
        from_roster = bool(member_ids[team.name])
        members = [students.get(student_id) for student_id in member_ids[team.name]]
        values = {
            "from_roster": from_roster,
            "revoked": team.token_hash is None,
            "token_hash": None if from_roster and team.id not in populated_ids else team.token_hash,
            "alias": f"Team {number}" if _may_name_student(team.name, members) else None,
        }
        op.execute(sa.update(teams).where(teams.c.id == team.id).values(values))


def _may_name_student(team_name: str, members: list[Any]) -> bool:
    """`members` holds everyone who was ever in the team, with None for a student who has been dropped."""
    team_words = _split_words(team_name)
    if len(members) == 1:
        return members[0] is None or any(
            word.isalpha() for word in _split_words(members[0].name) & team_words
        )
    return any(member and member.name and _split_words(member.name) <= team_words for member in members)


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _fill_stages(tables: Any) -> None:
    """Give assignments one attempt, and key closed stages' results by team id instead of by name."""
    connection, stages = op.get_bind(), tables["stages"]
    team_ids = {team.name: team.id for team in connection.execute(sa.select(tables["teams"]))}
    for stage in connection.execute(sa.select(*stages.c["id", "plan", "results"])).all():
        values = {"plan": stage.plan | {"attempts": 1 if stage.plan["kind"] == "assignment" else None}}
        if results := stage.results:
            values["closed"] = datetime.now(UTC)
            values["members"] = {
                member["student_id"]: team_ids[member["team"]] for member in results["members"]
            }
            values["results"] = {
                "standings": [
                    row | {"entrant": str(team_ids[row["entrant"]])} for row in results["standings"]
                ],
                "attempts": [
                    {"team_id": team_ids[name], "points": points, "credited_at": None}
                    for name, points in results["points"].items()
                ],
            }
        op.execute(sa.update(stages).where(stages.c.id == stage.id).values(values))
