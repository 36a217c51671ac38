"""What an assignment connection is told of its attempt, and when that connection ends."""

from datetime import datetime

from sqlalchemy.orm import Session

from bidhall.protocol import Attempt
from bidhall_server.course.results import get_team_points, grade_attempts
from bidhall_server.course.scores import load_seat_scores
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import AssignmentStage
from bidhall_server.db.models import get_current_time
from bidhall_server.live.agent_registry import AgentState


def load_progress(
    session: Session, stage: AssignmentStage, team_id: int, attempt_number: int, game_id: int | None = None
) -> Attempt:
    """Return the frame that describes one attempt of the team, after the game `game_id` if one is given."""
    seats = load_seat_scores(session, stage.id, team_id=team_id)
    attempts = stage.score_team_attempts([team_id], seats, get_current_time())
    attempt = next((each for each in attempts if each.number == attempt_number), None)
    counted_scores = {seat.game_id: counted for seat, counted in attempt.seats} if attempt else {}
    return Attempt(
        competition=stage.competition.name,
        stage=stage.config.name,
        attempt=attempt_number,
        attempts=max(attempt_number, stage.get_attempt_limit(team_id)),
        games=stage.config.games,
        games_left=stage.config.games - len(counted_scores),
        game_id=game_id,
        counted=counted_scores.get(game_id or 0),
        mean=attempt.mean if attempt else None,
        points=get_team_points(grade_attempts(stage, [attempt] if attempt else [])).get(team_id),
        best_points=get_team_points(grade_attempts(stage, attempts)).get(team_id),
    )


def close_if_attempt_ended(agent: AgentState, course: Course, now: datetime) -> None:
    """Close the connection of an idle assignment agent whose attempt is complete or cannot be played."""
    stage, progress = course.stages.get(agent.key.assignment_id or 0), agent.progress
    if not isinstance(stage, AssignmentStage) or progress is None or agent.connection is None or agent.seats:
        return
    attempt_index = stage.to_attempt_index(agent.team_id, progress.attempt)
    if not progress.games_left or not stage.get_free_slots(agent.team_id, attempt_index):
        agent.close_connection("complete", f"attempt {progress.attempt} of {stage} is complete")
    elif error := stage.get_play_error(agent.team_id, attempt_index, now):
        agent.close_connection("closed", error)
