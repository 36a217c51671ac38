"""Closing the connections whose tokens a change has made invalid."""

from bidhall_server.course.snapshot import Course
from bidhall_server.live.agent_registry import AgentRegistry
from bidhall_server.live.game_manager import GameManager


def close_revoked_connections(registry: AgentRegistry, game_manager: GameManager, course: Course) -> None:
    """Close each connection whose token no longer acts for its team in `course`."""
    for agent in registry:
        if agent.connection is None:
            continue
        principal = course.principals.get(agent.connection.principal.token_hash or "")
        if principal is None:
            agent.close_connection("token", "this token has been revoked; ask the staff for your new one")
        elif principal.team_id != agent.team_id:
            agent.close_connection(
                "token", f"you have been moved to the team {principal.name}; connect again"
            )
        else:
            continue
        if agent.key.assignment_id is not None:  # the team must not lose a graded game to the staff's change
            game_manager.cancel_games(list(agent.seats), "the staff changed its agent's token or team")
