"""Creating and updating competitions, and withdrawing teams from them."""

from collections.abc import Iterable

from pydantic import BaseModel
from sqlalchemy import delete, exists, select

from bidhall.errors import brief, suggest_name
from bidhall_server.course.competition_file import CompetitionFile
from bidhall_server.course.setting_history import flatten_settings, record_changes
from bidhall_server.course.snapshot import Team
from bidhall_server.course.stage_lifecycle import create_stage_row, unfreeze_stage
from bidhall_server.course.stages import Competition, Stage
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import (
    AttemptAllowanceRow,
    CompetitionRow,
    ExtensionRow,
    GameRow,
    StageRow,
    WithdrawalRow,
)
from bidhall_server.errors import ConflictError, RequestError
from bidhall_server.schemas.competition_config import SCORING_KEYS, StageConfig, get_changed_keys

_MUTABLE_STAGE_KEYS = {"closes", "points", "attempts", "late_days", "late_penalty", "least_turn_time"}
"""The settings that may change in a stage that is in progress."""


def create_competition(transaction: Transaction, file: CompetitionFile) -> None:
    session, name = transaction.session, file.config.name
    if any(competition.name == name for competition in transaction.course.competitions.values()):
        raise ConflictError(f"the competition {name} exists; change it with `bidhall admin update`")
    _check_staff_agents(transaction, file)
    row = CompetitionRow(name=name, source=file.source, config=file.config.model_dump(mode="json"))
    session.add(row)
    session.flush()
    for position, config in enumerate(file.stages):
        session.add(create_stage_row(row.id, config, position))
        _warn_if_closes_passed(transaction, config)
    transaction.log_change(f"created the competition {name}")


def update_competition(transaction: Transaction, file: CompetitionFile, version: int | None) -> None:
    """Make a competition match `file`, unless that would change games that were already played.

    `version` is the version that `file` was edited from. Without it, a stale save is detected by its content.
    """
    competition = transaction.course.get_competition(file.config.name)
    row = transaction.session.get_one(CompetitionRow, competition.id)
    _check_not_stale(transaction, competition, row, file, version)
    _check_staff_agents(transaction, file)
    changed = get_changed_keys(competition.config, file.config)
    if "game" in changed:
        raise ConflictError("game: a competition keeps its game; create another with a new name")
    notes = _describe_changes("", competition.config, file.config, changed)
    notes += _update_stages(transaction, competition, file.stages)
    if scoring_keys := changed & SCORING_KEYS:
        in_progress = select(StageRow.name).where(
            StageRow.competition_id == competition.id, StageRow.state.not_in(("waiting", "closed"))
        )
        if stage_name := transaction.session.scalar(in_progress):
            raise ConflictError(
                f"{min(scoring_keys)}: this cannot change while the stage {stage_name} is in progress"
            )
    row.source, row.config, row.version = file.source, file.config.model_dump(mode="json"), row.version + 1
    summary = "; ".join(notes) or "no setting changed"
    transaction.log_change(f"updated the competition {competition.name}: {summary}")


def set_withdrawn(transaction: Transaction, competition: Competition, team: Team, withdrawn: bool) -> None:
    """Remove `team` from the competition's open and later stages, or reinstate it."""
    row = transaction.session.merge(WithdrawalRow(competition_id=competition.id, team_id=team.id))
    if not withdrawn:
        transaction.session.flush()
        transaction.session.delete(row)
    transaction.log_change(f"{'withdrew' if withdrawn else 'reinstated'} {team.name} in {competition.name}")


def _check_staff_agents(transaction: Transaction, file: CompetitionFile) -> None:
    known_names = [
        name for name, agent in transaction.course.staff_agents.items() if agent.game == file.config.game
    ]
    for name in file.list_staff_agents():
        if name not in known_names:
            raise RequestError(
                f"no accepted staff agent of {file.config.game} is called {brief(name)}; "
                f"{suggest_name(name, known_names)}. Upload one with `bidhall admin upload-agent`"
            )


def _check_not_stale(
    transaction: Transaction,
    competition: Competition,
    row: CompetitionRow,
    file: CompetitionFile,
    version: int | None,
) -> None:
    if version not in (None, row.version):
        raise ConflictError(
            f"version: this edit began at version {version} of {competition.name}, and version {row.version} "
            "has been saved since; load the file again and repeat your edit"
        )
    stage_configs = [stage.config for stage in competition.stages.values() if stage.is_in_file]
    old_settings = flatten_settings(competition.config, stage_configs)
    conflicts = record_changes(transaction, row, old_settings, flatten_settings(file.config, file.stages))
    if conflicts and version is None:
        transaction.warnings.append(
            f"This file may be an outdated copy, since it undoes changes to {', '.join(conflicts)}. "
            f"`bidhall admin file {competition.name}` fetches the current one."
        )


def _update_stages(
    transaction: Transaction, competition: Competition, configs: list[StageConfig]
) -> list[str]:
    session, notes = transaction.session, []
    for position, config in enumerate(configs):
        if (stage := competition.stages.get(config.name)) is None:
            session.add(create_stage_row(competition.id, config, position))
            _warn_if_closes_passed(transaction, config)
            notes.append(f"added the stage {config.name}")
            continue
        changed = get_changed_keys(stage.config, config)
        if stage.state == "closed" and stage.closes <= transaction.now and "closes" in changed:
            _correct_closes(transaction, stage, config, changed)
        else:
            _check_keys_can_change(stage, changed)
        if "closes" in changed:
            _warn_if_closes_passed(transaction, config)
        row = session.get_one(StageRow, stage.id)
        row.position, row.config = position, config.model_dump(mode="json")
        notes += _describe_changes(f"{config.name}.", stage.config, config, changed)
    for name in sorted(competition.stages.keys() - {config.name for config in configs}):
        if (stage := competition.stages[name]).is_in_file:
            _delete_stage(transaction, stage)
            notes.append(f"removed the stage {name}")
    return notes


def _correct_closes(transaction: Transaction, stage: Stage, config: StageConfig, changed: set[str]) -> None:
    """Open a closed stage again, because its `closes` is moved from the past to the future."""
    if config.closes and config.closes <= transaction.now:
        raise ConflictError(f"stage {config.name}: it is closed, so its `closes` can only move to the future")
    if frozen_keys := changed - _MUTABLE_STAGE_KEYS - {"opens"}:
        raise ConflictError(f"stage {config.name}: it has begun, so its `{min(frozen_keys)}` cannot change")
    row = unfreeze_stage(transaction, stage, "running")
    row.members = row.closed = None
    has_games = transaction.session.scalar(select(exists().where(GameRow.stage_id == stage.id)))
    if not has_games and not stage.list_submission_ids() and config.opens and config.opens > transaction.now:
        row.state, row.team_ids, row.schedule = "waiting", None, None
    transaction.warnings.append(f"{stage} is closed, and its new `closes` opens it again for every team.")


def _delete_stage(transaction: Transaction, stage: Stage) -> None:
    if stage.state != "waiting":
        raise ConflictError(f"the stage {stage.config.name} has begun, so it must stay in the file")
    for model in (ExtensionRow, AttemptAllowanceRow):
        transaction.session.execute(delete(model).where(model.stage_id == stage.id))
    transaction.session.execute(delete(StageRow).where(StageRow.id == stage.id))


def _check_keys_can_change(stage: Stage, changed: set[str]) -> None:
    name = stage.config.name
    if stage.state == "closed" and changed:
        raise ConflictError(f"stage {name}: it is closed, so its `{min(changed)}` is frozen")
    if stage.state != "waiting" and (frozen_keys := changed - _MUTABLE_STAGE_KEYS):
        raise ConflictError(f"stage {name}: it has begun, so its `{min(frozen_keys)}` cannot change")


def _warn_if_closes_passed(transaction: Transaction, config: StageConfig) -> None:
    if config.closes and config.closes <= transaction.now:
        effect = "all further work is late" if config.late_days else "nobody can play its remaining games"
        transaction.warnings.append(
            f"`closes` of the stage {config.name} is {config.closes.isoformat()}, which has passed, so "
            f"{effect}."
        )


def _describe_changes(prefix: str, old: BaseModel, new: BaseModel, keys: Iterable[str]) -> list[str]:
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    return [
        f"{prefix}{key} from {brief(before[key], 200)} to {brief(after[key], 200)}" for key in sorted(keys)
    ]
