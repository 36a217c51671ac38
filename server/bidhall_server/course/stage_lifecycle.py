"""A stage's transitions: waiting, running (or paused), closing while its last games end, and closed."""

import itertools
from collections.abc import Collection

import msgspec
from sqlalchemy import select

from bidhall_games.referee import generate_seed
from bidhall_games.schedule import Match, create_schedule
from bidhall_server.course.cancellations import REPLAY_PERIOD, set_replay_deadlines
from bidhall_server.course.results import get_results
from bidhall_server.course.scores import load_seat_scores
from bidhall_server.course.stages import Competition, Stage
from bidhall_server.course.stages.tournament import get_size_error, serialize_schedule
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import StageRow, StageState, StudentRow
from bidhall_server.errors import ConflictError, RequestError
from bidhall_server.schemas.competition_config import SCORING_KEYS, StageConfig, get_changed_keys

_IN_PROGRESS: tuple[StageState, ...] = ("running", "paused", "closing")


def create_stage_row(competition_id: int, config: StageConfig, position: int | None) -> StageRow:
    return StageRow(
        competition_id=competition_id,
        name=config.name,
        position=position,
        config=config.model_dump(mode="json"),
        seed=str(generate_seed()),
    )


def start_stage(transaction: Transaction, stage: Stage) -> None:
    """Open an assignment, or fix a tournament's teams and draw its schedule."""
    if stage.state == "waiting" and (error := stage.get_start_error()):
        raise ConflictError(f"{stage} cannot begin: {error}")
    row = set_state(transaction, stage, "began", ("waiting",), "running")
    stage.initialize_row(transaction.session, row)
    pin_staff_agents(transaction, row)
    _warn_if_expired(transaction, stage)


def pin_staff_agents(transaction: Transaction, row: StageRow) -> None:
    """Fix the staff agents' versions, so that a later upload cannot change how some teams are scored."""
    row.staff_submission_ids = transaction.course.staff_submission_ids


def pause_stage(transaction: Transaction, stage: Stage, log_verb: str = "paused") -> None:
    """Start no more games, and suspend the time to replay cancelled ones."""
    set_state(transaction, stage, log_verb, _IN_PROGRESS, "paused")
    set_replay_deadlines(transaction, stage, None)


def pause_stage_with_reason(transaction: Transaction, stage: Stage) -> None:
    """Pause `stage`, and show `transaction.reason` with it until it resumes."""
    pause_stage(transaction, stage)
    transaction.session.get_one(StageRow, stage.id).pause_reason = transaction.reason


def resume_stage(transaction: Transaction, stage: Stage) -> None:
    row = set_state(transaction, stage, "resumed", ("paused",), "running")
    set_replay_deadlines(transaction, stage, transaction.now + REPLAY_PERIOD)
    if row.closed is None:  # after an appeal, closing again is the purpose
        _warn_if_expired(transaction, stage)


def continue_stage(transaction: Transaction, stage: Stage, missing_team_ids: Collection[int]) -> None:
    """Resume a tournament if it is paused, and stop pausing or waiting for `missing_team_ids`."""
    if stage.state != "running":
        resume_stage(transaction, stage)
    row = transaction.session.get_one(StageRow, stage.id)
    row.skipped_team_ids = sorted({*(row.skipped_team_ids or ()), *missing_team_ids})
    transaction.log_change(f"continued {stage} without {len(missing_team_ids)} missing teams")


def request_close(transaction: Transaction, stage: Stage) -> None:
    """Start no more games. The scheduler freezes the stage when the running ones have ended."""
    row = set_state(transaction, stage, "asked to close", ("running", "paused"), "closing")
    row.close_requested = transaction.now
    if not stage.config.points:
        return
    attempts = stage.score_attempts(load_seat_scores(transaction.session, stage.id), transaction.now)
    teams = [transaction.course.teams[team_id] for team_id in stage.get_forfeiting_team_ids(attempts)]
    if names := sorted(team.name for team in teams if team.is_active):
        transaction.warnings.append(
            f"These teams still have time in {stage} and no complete attempt, so their unplayed games "
            f"would count 0: {', '.join(names)}."
        )


def freeze_stage(transaction: Transaction, stage: Stage) -> None:
    """Store the settings, results and team members that `stage` closes with."""
    session = transaction.session
    results = get_results(session, transaction.course, stage, transaction.now)
    row = set_state(transaction, stage, "closed", ("running", "closing"), "closed")
    row.competition_config = stage.competition_config.model_dump(mode="json")
    row.results = msgspec.to_builtins(results)
    if not row.members:  # an appeal must not apply later roster changes to the stage
        row.members = dict(session.execute(select(StudentRow.student_id, StudentRow.team_id)).all())
    row.closed = row.closed or transaction.now
    set_replay_deadlines(transaction, stage, transaction.now)


def reopen_stage(transaction: Transaction, stage: Stage) -> None:
    """Unfreeze `stage` for an appeal. It stays paused, so that the staff can extend or void first."""
    if not transaction.reason:
        raise RequestError("reason: reopening a stage requires one, for the log")
    unfreeze_stage(transaction, stage, "paused")


def unfreeze_stage(transaction: Transaction, stage: Stage, state: StageState) -> StageRow:
    """Move a closed stage to `state`, unless the competition's scoring has changed since it closed."""
    if changed := get_changed_keys(stage.competition_config, stage.competition.config) & SCORING_KEYS:
        raise ConflictError(f"`{min(changed)}` has changed since {stage} closed; restore its value first")
    row = set_state(transaction, stage, "reopened", ("closed",), state)
    row.competition_config = row.results = None
    return row


def start_scrimmage(
    transaction: Transaction, competition: Competition, team_ids: list[int], games: int, seed: int | None
) -> str:
    """Create a running scrimmage of `games` games for each of `team_ids`, and return its name.

    Teams that fit one game are seated in the given order, so that `seed` gives the same game as local play.
    """
    if error := get_size_error(len(team_ids), games):
        raise ConflictError(f"no games can start: {error}")
    seat_count = competition.config.seat_count
    name = next(name for n in itertools.count(1) if (name := f"games-{n}") not in competition.stages)
    row = create_stage_row(competition.id, StageConfig(name=name, kind="scrimmage", games=games), None)
    if len(team_ids) <= seat_count:
        matches = [Match((*range(len(team_ids)), *[None] * (seat_count - len(team_ids))), ())] * games
    else:
        matches = create_schedule(
            len(team_ids), seat_count, games, competition.config.get_roles(), int(row.seed)
        )
    row.state, row.team_ids, row.schedule = "running", team_ids, serialize_schedule(team_ids, matches, seed)
    pin_staff_agents(transaction, row)
    transaction.session.add(row)
    transaction.log_change(f"started {len(matches)} games as {competition.name}/{name}")
    return name


def _warn_if_expired(transaction: Transaction, stage: Stage) -> None:
    if stage.closes <= transaction.now and not stage.has_games_to_start(transaction.now):
        transaction.warnings.append(
            f"`closes` of {stage} is {stage.closes.isoformat()}, which has passed, so the stage would close "
            "at once with its games unplayed. Move `closes` first to give the teams time."
        )


def set_state(
    transaction: Transaction, stage: Stage, log_verb: str, sources: tuple[StageState, ...], state: StageState
) -> StageRow:
    if stage.state not in sources:
        raise ConflictError(f"{stage} is {stage.state}, not {' or '.join(sources)}")
    row = transaction.session.get_one(StageRow, stage.id)
    row.state, row.pause_reason = state, None
    if state not in ("closing", "closed"):
        row.close_requested = None
    transaction.log_change(f"{log_verb} {stage}")
    return row
