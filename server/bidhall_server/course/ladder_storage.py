"""What is stored of a ladder: a bounded number of games, and each entrant's rating over time."""

from datetime import datetime, timedelta

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from bidhall_server.course.scores import load_seat_scores
from bidhall_server.course.stages import LadderStage
from bidhall_server.db.models import GameRow, RatingRow

RATING_INTERVAL = timedelta(hours=6)
"""The history has one rating for each entrant and interval: the last one in it."""
MAX_RATING_AGE = timedelta(days=200)


def delete_old_games(session: Session, stage: LadderStage) -> None:
    of_stage = GameRow.stage_id == stage.id
    newest_first = select(GameRow.id).where(of_stage).order_by(GameRow.id.desc())
    if last_id := session.scalar(newest_first.offset(stage.max_stored_games).limit(1)):
        session.execute(delete(GameRow).where(of_stage, GameRow.id <= last_id, GameRow.status != "running"))


def record_ratings(session: Session, stage: LadderStage, now: datetime) -> None:
    """Store every entrant's rating at `now`, replacing the earlier ones of the same interval."""
    interval_start = now - timedelta(seconds=now.timestamp() % RATING_INTERVAL.total_seconds())
    is_obsolete = (RatingRow.at >= interval_start) | (RatingRow.at < now - MAX_RATING_AGE)
    session.execute(delete(RatingRow).where(RatingRow.stage_id == stage.id, is_obsolete))
    attempts = stage.score_attempts(load_seat_scores(session, stage.id, with_house=True), now)
    ratings = [
        {"stage_id": stage.id, "entrant_id": attempt.team_id, "at": now, "mean": attempt.mean}
        for attempt in attempts
        if attempt.mean is not None
    ]
    if ratings:
        session.execute(insert(RatingRow), ratings)
