"""Aborting and voiding games. Either frees the game's slot, and gives its teams time to play it again."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update

from bidhall_server.course.scores import ALL_GAMES
from bidhall_server.course.stages import Stage
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.game_repository import get_game
from bidhall_server.db.models import GameRow
from bidhall_server.errors import ConflictError

REPLAY_PERIOD = timedelta(hours=72)
"""How long a cancelled game can be played again, even after its stage's `closes`."""


def abort_games(transaction: Transaction, condition: ColumnElement[bool], reason: str) -> int:
    """Store the running games that match `condition` as aborted, and return their number."""
    games = transaction.session.scalars(select(GameRow).where(GameRow.status == "running", condition)).all()
    for game in games:
        game.status, game.reason, game.ended = "aborted", reason, transaction.now
        _release_slot(transaction, game)
    return len(games)


def void_game(transaction: Transaction, game_id: int) -> None:
    """Remove a finished game from the standings. Its stage plays it again with a new seed."""
    game = get_game(transaction.session, game_id, ALL_GAMES)
    if game.status != "finished" or game.stage_id is None:
        raise ConflictError(
            f"only a stage's finished game can be voided; game {game_id} is {game.status} ({game.kind})"
        )
    stage = transaction.course.stages[game.stage_id]
    check_not_closed(stage)
    game.status, game.reason = "void", "the staff voided it"
    _release_slot(transaction, game)
    transaction.log_change(f"voided game {game_id} of {stage}")


def set_replay_deadlines(transaction: Transaction, stage: Stage, deadline: datetime | None) -> None:
    """Move the replay deadlines of `stage` that have not passed to `deadline`. None suspends them."""
    transaction.session.execute(
        update(GameRow)
        .where(GameRow.stage_id == stage.id, GameRow.cancelled_slot.is_not(None))
        .where(GameRow.replay_deadline.is_(None) | (GameRow.replay_deadline > transaction.now))
        .values(replay_deadline=deadline)
    )


def check_not_closed(stage: Stage) -> None:
    if stage.state == "closed":
        raise ConflictError(f"{stage} is closed, and so frozen; `bidhall admin reopen` it first")


def _release_slot(transaction: Transaction, game: GameRow) -> None:
    if game.stage_id is not None:
        is_paused = transaction.course.stages[game.stage_id].state == "paused"
        game.cancelled_slot, game.slot = game.slot, None
        game.replay_deadline = None if is_paused else transaction.now + REPLAY_PERIOD
