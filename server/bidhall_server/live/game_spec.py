"""A game that is about to start: its seats, rules and seed."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec.structs import replace
from sqlalchemy.orm import Session

from bidhall.formatting import strip_control_characters
from bidhall_games.record import Player
from bidhall_games.referee import generate_seed
from bidhall_server.course.snapshot import Course, Team
from bidhall_server.course.stages import Competition, Stage, TournamentStage
from bidhall_server.course.stages.tournament import Pairing
from bidhall_server.db import game_repository
from bidhall_server.db.database import Database
from bidhall_server.db.models import GameKind
from bidhall_server.db.submission_repository import load_agent_sources
from bidhall_server.live.agent_registry import AgentState
from bidhall_server.live.house.protocol import StaffAgents
from bidhall_server.schemas.competition_config import STAFF_AGENT_PREFIX, list_staff_agent_names
from bidhall_workers.game_job import AgentSource, GameJob
from bidhall_workers.sandbox import SandboxConfig


@dataclass(frozen=True)
class SeatAssignment:
    """One seat. Without `agent` or `submission_id`, a house agent plays it, and any `team` is absent."""

    team: Team | None = None
    agent: AgentState | None = None
    is_excused: bool = False
    """Whether the team's absence does not count."""
    submission_id: int | None = None
    house_agent: str | None = None
    """The house agent, if it is not simply the next one in the stage's list."""

    @property
    def is_house(self) -> bool:
        return self.agent is None and self.submission_id is None


@dataclass
class GameSpec:
    competition: Competition
    seats: list[SeatAssignment]
    stage: Stage | None = None
    """None for a practice game."""
    slot: str | None = None
    roles: list[str] = field(default_factory=list)
    seed: int = field(default_factory=generate_seed)
    uses_secret_rules: bool = False
    staff_submission_ids: Mapping[str, int] = field(default_factory=dict)
    """The version of each staff agent to play, by name."""

    @property
    def is_submitted(self) -> bool:
        return self.stage is not None and self.stage.config.is_submitted

    @property
    def reference_agent(self) -> str | None:
        return self.stage.config.reference if self.stage else None

    @property
    def kind(self) -> GameKind:
        return self.stage.config.kind if self.stage else "practice"

    @property
    def stage_id(self) -> int | None:
        return self.stage.id if self.stage else None

    @property
    def team_ids(self) -> list[int]:
        return [seat.team.id for seat in self.seats if seat.team]

    @property
    def rules(self) -> dict[str, Any]:
        config = self.competition.config
        return config.rules if self.uses_secret_rules else config.public_rules

    @cached_property
    def house_agents(self) -> dict[int, str]:
        """The agent of each seat that no team holds."""
        agents = itertools.cycle(
            self.stage.house_agents if self.stage else self.competition.config.house_agents
        )
        return {
            index: seat.house_agent or next(agents) for index, seat in enumerate(self.seats) if seat.is_house
        }

    def create_players(self) -> list[Player]:
        """Return each seat's player, under its team's public name, since opponents and records show it."""
        players = []
        for index, seat in enumerate(self.seats):
            team_name = seat.team.public_name if seat.team else None
            if seat.agent:
                players.append(
                    Player(
                        str(team_name),
                        strip_control_characters(seat.agent.hello.agent),
                        seat.agent.hello.sha256,
                    )
                )
            elif seat.submission_id is not None:
                players.append(Player(str(team_name)))
            else:
                agent_name = self.house_agents[index]
                players.append(Player(agent_name, agent_name, house=True, stands_in_for=team_name))
        return players

    @cached_property
    def staff_agent_ids(self) -> dict[str, int]:
        """The submission id of each staff agent that plays, by its name in the competition file."""
        names = list_staff_agent_names([*self.house_agents.values(), self.reference_agent])
        return {STAFF_AGENT_PREFIX + name: self.staff_submission_ids[name] for name in names}

    def load_staff_agents(self, database: Database, sandbox: SandboxConfig) -> StaffAgents:
        with database.open_session() as session:
            sources = load_agent_sources(session, list(self.staff_agent_ids.values()))
        clock = self.competition.config.create_clock()
        named_sources = {name: sources[submission_id] for name, submission_id in self.staff_agent_ids.items()}
        return StaffAgents(named_sources, sandbox, clock.deadline, clock.bank)

    def load_job(self, database: Database, sandbox: SandboxConfig) -> GameJob:
        """Return a submitted game as a job for a worker."""
        reference, staff_ids = self.reference_agent, self.staff_agent_ids
        seat_ids = [seat.submission_id for seat in self.seats if seat.submission_id is not None]
        with database.open_session() as session:
            sources = load_agent_sources(session, [*seat_ids, *staff_ids.values()])

        def get_source(name: str) -> AgentSource:
            return sources[staff_ids[name]] if name in staff_ids else AgentSource(name)

        agents = [
            get_source(self.house_agents[index])
            if seat.submission_id is None
            else sources[seat.submission_id]
            for index, seat in enumerate(self.seats)
        ]
        players = [
            player if seat.submission_id is None else replace(player, agent=source.name, sha256=source.sha256)
            for player, seat, source in zip(self.create_players(), self.seats, agents, strict=True)
        ]
        config = self.competition.config
        clock = config.create_clock()
        return GameJob(
            game=config.game,
            rules=self.rules,
            seed=self.seed,
            roles=self.roles,
            players=players,
            agents=agents,
            deadline=clock.deadline,
            time_bank=clock.bank,
            sandbox=sandbox,
            reference=get_source(reference) if reference else None,
        )

    def insert_game(self, session: Session) -> int | None:
        """Store the game as running and return its id, or None for practice beyond the team's quota."""
        competition = self.competition
        if self.stage is None and not game_repository.reserve_practice_game(
            session, competition.id, self.team_ids[0], competition.config.practice_quota
        ):
            return None
        game = {
            "game": competition.config.game,
            "kind": self.kind,
            "competition_id": competition.id,
            "stage_id": self.stage_id,
            "slot": self.slot,
            "seed": str(self.seed),
            "uses_secret_rules": self.uses_secret_rules,
        }
        seats = [
            {
                "team_id": seat.team.id if seat.team else None,
                "absent": player.stands_in_for is not None,
                "excused": seat.is_excused,
                "name": player.stands_in_for or player.name,
                "submission_id": seat.submission_id,
                "agent": player.agent,
                "sha256": player.sha256,
            }
            for seat, player in zip(self.seats, self.create_players(), strict=True)
        ]
        return game_repository.insert_game(session, game, seats)


def create_tournament_spec(
    course: Course, stage: TournamentStage, slot: str, pairing: Pairing, seats: list[SeatAssignment]
) -> GameSpec:
    uses_secret_rules = stage.config.is_ranked or not course.has_active_secret(stage)
    current_roles = (
        stage.roles if uses_secret_rules else stage.competition_config.get_roles(with_secrets=False)
    )
    # The schedule's roles do not fit if they came from the secret rules, or from before a regrade.
    roles = pairing.roles if sorted(pairing.roles) == sorted(current_roles) else []
    seed = (stage.get_regrade_seed(slot) or generate_seed()) if pairing.seed is None else int(pairing.seed)
    return GameSpec(
        stage.competition, seats, stage, slot, roles, seed, uses_secret_rules, stage.staff_submission_ids
    )
