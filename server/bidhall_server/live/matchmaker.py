"""Choosing the games to start: tournaments first, then assignments, then practice."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bidhall_games.referee import generate_seed
from bidhall_games.schedule import create_solo_match
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import AssignmentStage, TournamentStage
from bidhall_server.live.agent_registry import AgentRegistry, AgentState
from bidhall_server.live.game_spec import GameSpec, SeatAssignment
from bidhall_server.live.tournament_planner import TournamentPlanner

STAGE_GAMES_PER_PRACTICE_GAME = 5
"""Practice may run one game for every this many that stages may run."""
MAX_PRACTICE_GAMES_PER_TEAM = 2


@dataclass(frozen=True)
class RoundPlan:
    games: list[GameSpec]
    outages: dict[int, str]
    """The reason to pause each tournament that has an outage, by stage id."""


class Matchmaker:
    """`max_games` is the most live games that stages may run at once."""

    def __init__(self, registry: AgentRegistry, max_games: int) -> None:
        self._registry, self._max_games = registry, max_games
        self._last_seen: dict[int, dict[int, float]] = {}
        """For each running tournament, when each team was last available."""

    def plan_round(self, course: Course, running: Sequence[GameSpec], now: datetime) -> RoundPlan:
        """Return the games that can start at `now`, beside the `running` ones."""
        tournaments = [
            s
            for s in course.stages.values()
            if isinstance(s, TournamentStage) and s.starts_games and not s.config.is_submitted
        ]
        self._last_seen = {stage.id: self._last_seen.get(stage.id, {}) for stage in tournaments}
        planners = {
            stage.id: TournamentPlanner(course, stage, self._registry, self._last_seen[stage.id], now)
            for stage in tournaments
        }
        reserved: Counter[AgentState] = Counter()
        busy_stage_ids = {spec.stage_id for spec in running}
        stage_games = itertools.chain(
            *(
                planner.plan_games(reserved, has_running_games=stage_id in busy_stage_ids)
                for stage_id, planner in planners.items()
                if planner.outage is None
            ),
            self._plan_assignment_games(course, now),
        )
        practice = [spec for spec in running if spec.stage is None]
        stage_capacity = self._max_games - sum(bool(spec.stage) and not spec.is_submitted for spec in running)
        practice_capacity = max(1, self._max_games // STAGE_GAMES_PER_PRACTICE_GAME) - len(practice)
        games = [
            *itertools.islice(stage_games, max(0, stage_capacity)),
            *itertools.islice(self._plan_practice_games(course, practice), max(0, practice_capacity)),
        ]
        return RoundPlan(games, {stage_id: each.outage for stage_id, each in planners.items() if each.outage})

    def _plan_assignment_games(self, course: Course, now: datetime) -> Iterator[GameSpec]:
        for agent in self._registry:
            stage = course.stages.get(agent.key.assignment_id or 0)
            if not (isinstance(stage, AssignmentStage) and agent.progress and agent.requested_game_count > 0):
                continue
            attempt_index = stage.to_attempt_index(agent.team_id, agent.progress.attempt)
            if stage.state != "running" or stage.get_play_error(agent.team_id, attempt_index, now):
                continue
            free_slots = stage.get_free_slots(agent.team_id, attempt_index)
            own_seat = SeatAssignment(course.teams[agent.team_id], agent)
            for offset, slot in itertools.islice(free_slots.items(), agent.requested_game_count):
                match = create_solo_match(
                    offset, stage.competition_config.seat_count, stage.roles, generate_seed()
                )
                seats = [SeatAssignment() if entrant is None else own_seat for entrant in match.entrants]
                yield GameSpec(
                    stage.competition,
                    seats,
                    stage,
                    slot,
                    list(match.roles),
                    uses_secret_rules=True,
                    staff_submission_ids=stage.staff_submission_ids,
                )

    def _plan_practice_games(self, course: Course, running: Sequence[GameSpec]) -> Iterator[GameSpec]:
        game_counts = Counter(team_id for spec in running for team_id in spec.team_ids)
        for agent in self._registry:
            if not agent.hello.practice:
                continue
            for _ in range(
                min(agent.requested_game_count, MAX_PRACTICE_GAMES_PER_TEAM - game_counts[agent.team_id])
            ):
                game_counts[agent.team_id] += 1
                competition = course.get_competition(str(agent.hello.competition))
                seats = [SeatAssignment()] * competition.config.seat_count
                seats[generate_seed() % len(seats)] = SeatAssignment(course.teams[agent.team_id], agent)
                yield GameSpec(competition, seats, staff_submission_ids=course.staff_submission_ids)
