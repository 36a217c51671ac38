"""Submissions, the attempts and seats that they play, and the ladder's rating history."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_TIME = sa.DateTime(timezone=True)
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.create_table(
        "archives",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="pk_archives"),
    )
    op.create_table(
        "submissions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("competition_id", sa.Integer()),
        sa.Column("team_id", sa.Integer()),
        sa.Column("assignment_id", sa.Integer()),
        sa.Column("game", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("submitted", _TIME, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("has_priority", sa.Boolean(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("log", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["competition_id"], ["competitions.id"], name="fk_submissions_competition_id"
        ),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name="fk_submissions_team_id"),
        sa.ForeignKeyConstraint(["assignment_id"], ["stages.id"], name="fk_submissions_assignment_id"),
        sa.ForeignKeyConstraint(["sha256"], ["archives.sha256"], name="fk_submissions_sha256"),
        sa.PrimaryKeyConstraint("id", name="pk_submissions"),
    )
    op.create_index("ix_submissions_team_id", "submissions", ["team_id"])
    op.create_index("ix_submissions_status", "submissions", ["status"])
    op.create_table(
        "submitted_attempts",
        sa.Column("stage_id", sa.Integer(), nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.Column("attempt_index", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["stage_id"], ["stages.id"], name="fk_submitted_attempts_stage_id"),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name="fk_submitted_attempts_team_id"),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submissions.id"], name="fk_submitted_attempts_submission_id"
        ),
        sa.PrimaryKeyConstraint("stage_id", "team_id", "attempt_index", name="pk_submitted_attempts"),
    )
    op.create_table(
        "ratings",
        sa.Column("stage_id", sa.Integer(), nullable=False),
        sa.Column("entrant_id", sa.Integer(), nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("mean", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["stage_id"], ["stages.id"], name="fk_ratings_stage_id"),
        sa.PrimaryKeyConstraint("stage_id", "entrant_id", "at", name="pk_ratings"),
    )
    columns: dict[str, list[sa.Column[Any]]] = {
        "stages": [
            sa.Column("close_requested", _TIME),
            sa.Column("submission_ids", _JSON),
            sa.Column("staff_submission_ids", _JSON),
        ],
        "attempt_allowances": [sa.Column("collected_until", _TIME)],
        "seats": [sa.Column("submission_id", sa.Integer()), sa.Column("log", sa.Text())],
    }
    for table, new_columns in columns.items():
        for column in new_columns:
            op.add_column(table, column)
    stages = sa.table("stages", sa.column("id"), sa.column("plan", _JSON))
    for stage in op.get_bind().execute(sa.select(stages)).all():
        op.get_bind().execute(
            sa.update(stages).where(stages.c.id == stage.id).values(plan=stage.plan | {"agents": "connected"})
        )
