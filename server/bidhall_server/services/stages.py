"""Reading stages, and the staff's controls over them."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from bidhall_games.schedule import games_to_meet, get_balanced_game_count
from bidhall_server.course import allowances, stage_lifecycle
from bidhall_server.course.principal import Principal
from bidhall_server.course.regrading import regrade_stage
from bidhall_server.course.stages import Stage, TournamentStage
from bidhall_server.course.stages.tournament import get_size_error
from bidhall_server.course.store import CourseStore
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import get_current_time
from bidhall_server.errors import ConflictError
from bidhall_server.live.agent_registry import AgentKey, AgentRegistry
from bidhall_server.live.game_manager import GameManager
from bidhall_server.live.presence import find_eligible_agent, get_unresponsive_team_ids
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.schemas.competitions import (
    AttemptGrantResponse,
    ExtensionRequest,
    ExtensionResponse,
    OutlookResponse,
    ScrimmageRequest,
    StageCommand,
    StageResponse,
    TeamRequest,
)
from bidhall_server.services import permissions

T = TypeVar("T")


def to_stage_response(principal: Principal, stage: Stage) -> StageResponse:
    settings = stage.config.model_dump(
        exclude=set() if permissions.can_view_points_curve(principal) else {"points"}
    )
    return StageResponse(
        **settings,
        state=stage.state,
        notice=stage.get_notice(get_current_time()),
        teams=stage.team_count,
        scheduled=stage.scheduled_game_count,
        started=len(stage.occupied_slots) if stage.is_in_progress else None,
    )


class StageService:
    def __init__(
        self, store: CourseStore, registry: AgentRegistry, game_manager: GameManager, max_games: int
    ) -> None:
        self._store, self._registry, self._game_manager, self._max_games = (
            store,
            registry,
            game_manager,
            max_games,
        )
        self._transitions: dict[StageCommand, Callable[[Transaction, Stage], None]] = {
            "start": stage_lifecycle.start_stage,
            "pause": stage_lifecycle.pause_stage,
            "resume": stage_lifecycle.resume_stage,
            "continue": self._continue_stage,
            "abort": partial(stage_lifecycle.pause_stage, log_verb="aborted the running games of"),
            "close": stage_lifecycle.request_close,
            "reopen": stage_lifecycle.reopen_stage,
            "regrade": regrade_stage,
        }

    def get_stage(self, principal: Principal, competition: str, stage: str) -> StageResponse:
        return to_stage_response(principal, self._get_visible_stage(principal, competition, stage))

    def get_page_audience(self, principal: Principal, competition: str, stage: str) -> Principal:
        return permissions.get_stage_page_audience(
            principal, self._get_visible_stage(principal, competition, stage)
        )

    def list_projectable_stages(self, principal: Principal, competition: str) -> list[StageResponse]:
        """Return the stages of `competition` whose results may be shown to a room."""
        stages = permissions.get_visible_competition(principal, self._store.course, competition).stages
        return [to_stage_response(principal, stage) for stage in stages.values() if stage.has_public_results]

    def get_outlook(self, principal: Principal, competition: str, stage: str) -> OutlookResponse:
        """Return a tournament's size, its longest duration and who is connected or has submitted."""
        tournament = _require_tournament(self._get_visible_stage(principal, competition, stage))
        team_count, teams = tournament.team_count, self._store.course.teams
        matches = (
            []
            if get_size_error(team_count, tournament.config.games)
            else tournament.draw_schedule(team_count)
        )
        game_seconds, stage_seconds = tournament.estimate_longest_seconds(matches, self._max_games)
        agents = {
            teams[t].name: t in tournament.competition.newest_submissions
            if tournament.config.is_submitted
            else find_eligible_agent(self._registry, tournament, t)
            for t in tournament.team_ids
        }
        return OutlookResponse(
            teams=team_count,
            games=len(matches),
            longest_game_seconds=game_seconds,
            longest_stage_seconds=stage_seconds,
            connected=[name for name, agent in agents.items() if agent],
            missing=[name for name, agent in agents.items() if not agent],
            notes=_list_schedule_notes(tournament),
        )

    async def run_command(
        self,
        principal: Principal,
        competition: str,
        stage: str,
        command: StageCommand,
        request: MutationRequest,
    ) -> StageResponse:
        await self._change_stage(principal, competition, stage, request, self._transitions[command])
        if command == "abort":
            games = self._game_manager.list_stage_games(
                self._get_visible_stage(principal, competition, stage).id
            )
            await self._game_manager.abort_games([game.id for game in games], "the staff aborted it")
        return self.get_stage(principal, competition, stage)

    async def extend_deadline(
        self, principal: Principal, competition: str, stage: str, request: ExtensionRequest
    ) -> ExtensionResponse:
        def apply_change(transaction: Transaction, assignment: Stage) -> ExtensionResponse:
            team = transaction.course.get_team(request.team)
            return ExtensionResponse(
                until=allowances.extend_deadline(transaction, assignment, team, request.until)
            )

        return await self._change_stage(principal, competition, stage, request, apply_change)

    async def grant_attempt(
        self, principal: Principal, competition: str, stage: str, request: TeamRequest
    ) -> AttemptGrantResponse:
        def apply_change(transaction: Transaction, assignment: Stage) -> AttemptGrantResponse:
            team = transaction.course.get_team(request.team)
            return AttemptGrantResponse(attempts=allowances.grant_attempt(transaction, assignment, team))

        return await self._change_stage(principal, competition, stage, request, apply_change)

    async def start_scrimmage(
        self, principal: Principal, name: str, request: ScrimmageRequest
    ) -> StageResponse:
        """Start unranked games in the competition `name`, by default among the connected teams."""

        def apply_change(transaction: Transaction) -> str:
            course = transaction.course
            competition = course.get_competition(name)
            if request.teams:
                team_ids = list(dict.fromkeys(course.get_team(team).id for team in request.teams))
            else:
                agents = (
                    self._registry.find_agent(AgentKey(t, competition.config.game)) for t in course.teams
                )
                team_ids = [agent.team_id for agent in agents if agent and agent.connection]
            if not (team_ids := [t for t in team_ids if t not in competition.withdrawn_team_ids]):
                raise ConflictError(
                    f"no team in {competition.name} has an agent connected; connect one, or name the teams"
                )
            return stage_lifecycle.start_scrimmage(
                transaction, competition, team_ids, request.games, request.seed
            )

        return self.get_stage(
            principal, name, await self._store.apply_staff_change(principal, request, apply_change)
        )

    async def _change_stage(
        self,
        principal: Principal,
        competition: str,
        stage: str,
        request: MutationRequest,
        operation: Callable[[Transaction, Stage], T],
    ) -> T:
        def apply_change(transaction: Transaction) -> T:
            return operation(transaction, transaction.course.get_competition(competition).get_stage(stage))

        return await self._store.apply_staff_change(principal, request, apply_change)

    def _continue_stage(self, transaction: Transaction, stage: Stage) -> None:
        missing_team_ids = get_unresponsive_team_ids(self._registry, _require_tournament(stage))
        stage_lifecycle.continue_stage(transaction, stage, missing_team_ids)

    def _get_visible_stage(self, principal: Principal, competition: str, stage: str) -> Stage:
        return permissions.get_visible_competition(principal, self._store.course, competition).get_stage(
            stage
        )


def _require_tournament(stage: Stage) -> TournamentStage:
    if not isinstance(stage, TournamentStage):
        raise ConflictError(f"{stage} is not a tournament: its kind is {stage.config.kind!r}")
    return stage


def _list_schedule_notes(stage: TournamentStage) -> list[str]:
    notes, games, seat_count = [], stage.config.games, stage.competition_config.seat_count
    if stage.state == "waiting" and (error := stage.get_start_error()):
        notes.append(f"It cannot begin yet: {error}.")
    if games % (block_size := get_balanced_game_count(stage.roles, seat_count)):
        notes.append(
            f"With a multiple of {block_size} games, every team would get exactly the same mix of seats."
        )
    if (sufficient_games := games_to_meet(stage.team_count, seat_count)) and games < sufficient_games:
        notes.append(f"With {sufficient_games} games or more, every pair of teams would meet.")
    return notes
