"""Playing all of a submitted stage's games again, after a fix."""

from sqlalchemy import exists, select, update

from bidhall_server.course.cancellations import REPLAY_PERIOD
from bidhall_server.course.scores import REGRADE_REASON
from bidhall_server.course.stage_lifecycle import pin_staff_agents, set_state
from bidhall_server.course.stages import LadderStage, Stage
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import GameRow, StageState
from bidhall_server.errors import ConflictError, RequestError


def regrade_stage(transaction: Transaction, stage: Stage) -> None:
    """Void every game of `stage`, which plays each again with the same submissions and seed.

    The new games use the newest staff agents and the competition's current settings.
    """
    session, of_stage = transaction.session, GameRow.stage_id == stage.id
    if not transaction.reason:
        raise RequestError("reason: regrading a stage requires one, for the log")
    if not stage.config.is_submitted or isinstance(stage, LadderStage):
        raise ConflictError(
            f"{stage} cannot be regraded: only an assignment or a tournament of submissions can"
        )
    if stage.competition_config.seat_count != stage.competition.config.seat_count:
        raise ConflictError(f"`seats` has changed since {stage} closed; restore its value first")
    if session.scalar(select(exists().where(of_stage, GameRow.status == "running"))):
        raise ConflictError(f"{stage} has running games; `bidhall admin abort` it first")
    state: StageState = "closing" if stage.close_requested and stage.drains_when_closing else "running"
    row = set_state(transaction, stage, "regraded", ("running", "paused", "closing", "closed"), state)
    row.competition_config = row.results = None
    pin_staff_agents(transaction, row)
    session.execute(
        update(GameRow)
        .where(of_stage, GameRow.status == "finished")
        .values(status="void", reason=REGRADE_REASON, cancelled_slot=GameRow.slot, slot=None)
    )
    cancelled = update(GameRow).where(of_stage, GameRow.cancelled_slot.is_not(None))
    session.execute(cancelled.values(replay_deadline=transaction.now + REPLAY_PERIOD))
