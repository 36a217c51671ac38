"""Choosing which of a tournament's scheduled games can start."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from time import monotonic

from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import TournamentStage
from bidhall_server.course.stages.tournament import Pairing
from bidhall_server.live.agent_registry import AgentRegistry, AgentState
from bidhall_server.live.game_spec import GameSpec, SeatAssignment, create_tournament_spec
from bidhall_server.live.presence import describe_outage, find_eligible_agent


class TournamentPlanner:
    """Plans one round of one tournament.

    `last_seen` holds the monotonic time at which each team was last available, from which its grace period
    runs. The constructor updates it, and the caller keeps it between rounds.
    """

    def __init__(
        self,
        course: Course,
        stage: TournamentStage,
        registry: AgentRegistry,
        last_seen: dict[int, float],
        now: datetime,
    ) -> None:
        self._course, self._stage, self._now = course, stage, now
        self._available: dict[int, AgentState] = {}
        """The agents that are ready or playing, by team id."""
        self._awaited_team_ids: set[int] = set()
        """The other teams that are within their grace period."""
        self._update_presence(registry, last_seen)
        missing_team_ids = self._get_missing_team_ids()
        self._may_be_outage = describe_outage(stage, missing_team_ids) is not None
        self.outage = describe_outage(stage, missing_team_ids - self._awaited_team_ids)
        """The reason to pause the stage, if there is one."""

    def plan_games(self, reserved: Counter[AgentState], *, has_running_games: bool) -> Iterator[GameSpec]:
        """Yield the games that can start. `reserved` counts each agent's requests used in this round."""
        stage, available = self._stage, self._available
        stage_team_ids, blocked_team_ids = set(stage.team_ids), set[int]()
        unattended_games: list[tuple[str, Pairing]] = []
        has_attended_games = has_running_games
        for slot, pairing in stage.iter_playable_games(self._now):
            if not stage.get_required_team_ids(slot, self._now) <= available.keys():
                continue
            team_ids = {team_id for team_id in pairing.team_ids if team_id in stage_team_ids}
            agents = [available[team_id] for team_id in team_ids if team_id in available]
            # Grace periods end at slightly different times, so a possible outage makes nobody absent yet.
            must_wait = bool(team_ids & self._awaited_team_ids) or (
                self._may_be_outage and len(agents) < len(team_ids)
            )
            if team_ids and not agents and not must_wait:
                unattended_games.append((slot, pairing))
                continue
            has_attended_games = True
            is_busy = any(agent.requested_game_count <= reserved[agent] for agent in agents)
            if must_wait or is_busy or team_ids & blocked_team_ids:
                blocked_team_ids |= team_ids & available.keys()  # their later games wait, so none starves
            else:
                reserved.update(agents)
                yield self._create_spec(slot, pairing)
            if available and len(blocked_team_ids) == len(available):
                break
        for team_id in blocked_team_ids:
            reserved[available[team_id]] = available[team_id].requested_game_count
        # Games in which every team is absent go last, and not while nobody at all is connected.
        if available and not has_attended_games:
            yield from (self._create_spec(slot, pairing) for slot, pairing in unattended_games)

    def _update_presence(self, registry: AgentRegistry, last_seen: dict[int, float]) -> None:
        config, current_time = self._stage.competition_config, monotonic()
        for team_id in self._stage.team_ids:
            agent = find_eligible_agent(registry, self._stage, team_id)
            if agent and (agent.requested_game_count > 0 or agent.seats):
                self._available[team_id], last_seen[team_id] = agent, current_time
                continue
            # A connected agent that is between games gets at least one deadline, however short `grace` is.
            grace = max(config.grace, config.deadline, 1) if agent else config.grace
            is_within_grace = current_time - last_seen.setdefault(team_id, current_time) < grace
            if is_within_grace and (agent or team_id in self._stage.expected_team_ids):
                self._awaited_team_ids.add(team_id)

    def _get_missing_team_ids(self) -> set[int]:
        """Return the unavailable teams that would be absent from a game, if they can be an outage."""
        stage = self._stage
        unavailable_team_ids = stage.expected_team_ids - self._available.keys()
        if describe_outage(stage, unavailable_team_ids) is None:
            return set()
        return unavailable_team_ids & {
            team_id
            for slot, pairing in stage.iter_playable_games(self._now)
            if not stage.get_required_team_ids(slot, self._now)
            for team_id in pairing.team_ids
        }

    def _create_spec(self, slot: str, pairing: Pairing) -> GameSpec:
        seats = [self._assign_seat(slot, team_id) for team_id in pairing.team_ids]
        return create_tournament_spec(self._course, self._stage, slot, pairing, seats)

    def _assign_seat(self, slot: str, team_id: int | None) -> SeatAssignment:
        if team_id is None or team_id in self._stage.competition.withdrawn_team_ids:
            return SeatAssignment()
        agent, cancellation = self._available.get(team_id), self._stage.cancellations.get(slot)
        is_excused = agent is None and cancellation is not None and team_id in cancellation.team_ids
        return SeatAssignment(self._course.teams[team_id], agent, is_excused)
