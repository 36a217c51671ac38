"""Course snapshots with given schedules, loaded from an in-memory database."""

from datetime import UTC, datetime

from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from bidhall_server.course.snapshot import load_course
from bidhall_server.db.models import Base, CompetitionRow, StageRow, TeamRow, WithdrawalRow
from bidhall_server.schemas.competition_config import CompetitionConfig, StageConfig

NOW = datetime(2030, 1, 1, tzinfo=UTC)
GRACE_SECONDS, DEADLINE_SECONDS = 60, 10


def _build_stage_row(state, **settings):
    config = StageConfig(**settings).model_dump(mode="json")
    return StageRow(competition_id=1, name=config["name"], config=config, state=state, seed="1")


def build_tournament(*games, name="q", kind="qualifying", state="running", first_seed=None, **settings):
    """Return a stage whose schedule is `games`, each a list of team ids with None for a house agent."""
    row = _build_stage_row(state, name=name, kind=kind, games=1, **settings)
    row.team_ids = sorted({team_id for game in games for team_id in game if team_id})
    row.schedule = [
        [game, [], None if first_seed is None else str(first_seed + index)]
        for index, game in enumerate(games)
    ]
    return row


def build_assignment(state="running", **settings):
    return _build_stage_row(
        state, name="hw", kind="assignment", games=3, attempts=2, reference="starter", **settings
    )


def create_course(*stage_rows, withdrawn_team_ids=(), **settings):
    """Return a course of teams 1 to 8 and one competition of two seats. Stage ids count from 1."""
    defaults = {"name": "ads", "seats": 2, "grace": GRACE_SECONDS, "deadline": DEADLINE_SECONDS}
    config = CompetitionConfig(**defaults | settings).model_dump(mode="json")
    engine = create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add_all(TeamRow(id=team_id, name=f"T{team_id}", key=f"t{team_id}") for team_id in range(1, 9))
        session.add(CompetitionRow(id=1, name="ads", source="", config=config))
        session.add_all(WithdrawalRow(competition_id=1, team_id=team_id) for team_id in withdrawn_team_ids)
        session.add_all(stage_rows)
        course = load_course(session)
    engine.dispose()
    return course
