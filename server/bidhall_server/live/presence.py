"""Which of a tournament's teams are connected, and whether so many are missing that it is an outage."""

from collections.abc import Set as AbstractSet

from bidhall_server.course.stages import TournamentStage
from bidhall_server.live.agent_registry import AgentKey, AgentRegistry, AgentState


def find_eligible_agent(registry: AgentRegistry, stage: TournamentStage, team_id: int) -> AgentState | None:
    """Return the team's agent, if it is connected and may play in `stage`."""
    agent = registry.find_agent(AgentKey(team_id, stage.competition_config.game))
    if agent is None or agent.connection is None or (stage.config.is_ranked and agent.hello.builtin):
        return None
    return agent if agent.hello.competition in (None, stage.competition.name) else None


def get_unresponsive_team_ids(registry: AgentRegistry, stage: TournamentStage) -> set[int]:
    """Return the expected teams of `stage` whose agents are not connected, or are silent."""
    agents = {team_id: find_eligible_agent(registry, stage, team_id) for team_id in stage.expected_team_ids}
    return {team_id for team_id, agent in agents.items() if agent is None or agent.is_silent}


def describe_outage(stage: TournamentStage, missing_team_ids: AbstractSet[int]) -> str | None:
    """Return the reason to pause `stage` if it affects grades and most teams are missing, else None."""
    expected_count, missing_count = (
        len(stage.expected_team_ids),
        len(missing_team_ids & stage.expected_team_ids),
    )
    if not stage.affects_grades or 2 * missing_count <= expected_count:
        return None
    return (
        f"{missing_count} of {expected_count} teams are missing, as after a network failure. The staff can "
        "resume the stage when they are back, or continue without them."
    )
