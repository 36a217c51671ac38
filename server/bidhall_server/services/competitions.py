"""Reading, creating and updating competitions."""

from collections.abc import Mapping

import tomli_w
from starlette.concurrency import run_in_threadpool

from bidhall_games import get_game_type
from bidhall_server.course import competitions
from bidhall_server.course.competition_file import CompetitionFile, parse_competition_file, render_example
from bidhall_server.course.principal import Principal
from bidhall_server.course.stages import Competition, Stage
from bidhall_server.course.store import CourseStore
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.database import Database
from bidhall_server.db.models import CompetitionRow
from bidhall_server.errors import RequestError
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.schemas.competition_config import STAFF_AGENT_PREFIX
from bidhall_server.schemas.competitions import (
    CompetitionFileRequest,
    CompetitionFileResponse,
    CompetitionResponse,
    WithdrawalRequest,
)
from bidhall_server.services import permissions
from bidhall_server.services.stages import to_stage_response
from bidhall_workers.errors import WorkerError
from bidhall_workers.sandbox import check_sandbox

_LOCAL_PLAY_KEYS = {"game", "seats", "deadline", "time_bank", "house", "rules"}


class CompetitionService:
    def __init__(self, store: CourseStore, database: Database, job_pool: JobPool) -> None:
        self._store, self._database, self._job_pool = store, database, job_pool

    def list_competitions(self, principal: Principal) -> list[CompetitionResponse]:
        """Return the competitions that `principal` may see, newest first."""
        return [
            _to_competition_response(principal, competition)
            for competition in reversed(self._store.course.competitions.values())
            if permissions.can_view_competition(principal, competition)
        ]

    def get_competition(self, principal: Principal, name: str) -> CompetitionResponse:
        competition = permissions.get_visible_competition(principal, self._store.course, name)
        return _to_competition_response(principal, competition)

    def get_projector_audience(self, principal: Principal, name: str) -> Principal:
        competition = permissions.get_visible_competition(principal, self._store.course, name)
        return permissions.get_projector_audience(principal, competition)

    def get_public_rules(self, principal: Principal, name: str) -> str:
        """Return the public rules of the competition `name`, as TOML for `bidhall play --rules`."""
        competition = self.get_competition(principal, name)
        filler = get_game_type(competition.game).filler  # replaces staff agents, which students do not have
        house = [filler if agent.startswith(STAFF_AGENT_PREFIX) else agent for agent in competition.house]
        return tomli_w.dumps(competition.model_dump(include=_LOCAL_PLAY_KEYS) | {"house": house})

    def get_example_file(self, game: str) -> str:
        return render_example(get_game_type(game))

    def get_file(self, name: str) -> CompetitionFileResponse:
        with self._database.open_session() as session:
            row = session.get_one(CompetitionRow, self._store.course.get_competition(name).id)
            return CompetitionFileResponse(toml=row.source, version=row.version)

    async def create_competition(
        self, principal: Principal, request: CompetitionFileRequest
    ) -> CompetitionResponse:
        file = await run_in_threadpool(parse_competition_file, request.toml, request.scenario)
        await self._check_sandbox(file, {})
        await self._store.apply_staff_change(
            principal, request, lambda each: competitions.create_competition(each, file)
        )
        return self.get_competition(principal, file.config.name)

    async def update_competition(
        self, principal: Principal, name: str, request: CompetitionFileRequest
    ) -> CompetitionResponse:
        competition = self._store.course.get_competition(name)
        stored_attempts = {stage.config.name: stage.config.attempts for stage in competition.stages.values()}
        file = await run_in_threadpool(
            parse_competition_file, request.toml, request.scenario, stored_attempts
        )
        if file.config.name != competition.name:
            raise RequestError(
                f"name: the file says {file.config.name}, and this competition is {competition.name}"
            )
        await self._check_sandbox(file, competition.stages)
        await self._store.apply_staff_change(
            principal, request, lambda each: competitions.update_competition(each, file, request.version)
        )
        return self.get_competition(principal, name)

    async def set_withdrawn(self, principal: Principal, name: str, request: WithdrawalRequest) -> None:
        def apply_change(transaction: Transaction) -> None:
            competition, team = (
                transaction.course.get_competition(name),
                transaction.course.get_team(request.team),
            )
            competitions.set_withdrawn(transaction, competition, team, request.withdrawn)

        await self._store.apply_staff_change(principal, request, apply_change)

    async def _check_sandbox(self, file: CompetitionFile, stored_stages: Mapping[str, Stage]) -> None:
        """Refuse `file` if it adds a submitted stage, or uses a staff agent, that no sandbox can run."""
        stored_names = {name for name, stage in stored_stages.items() if stage.config.is_submitted}
        try:
            if any(stage.is_submitted and stage.name not in stored_names for stage in file.stages):
                await self._job_pool.check_sandbox()
            if file.list_staff_agents(
                connected_only=True
            ):  # live games run on this host, even with a cluster
                await run_in_threadpool(check_sandbox, self._job_pool.sandbox)
        except WorkerError as error:
            raise RequestError(f"submitted stages and staff agents need a working sandbox: {error}") from None


def _to_competition_response(principal: Principal, competition: Competition) -> CompetitionResponse:
    config = competition.config
    return CompetitionResponse(
        **config.model_dump(
            include={"name", "game", "deadline", "floor", "private", "practice_quota", "time_zone"}
        ),
        title=config.title or config.name,
        seats=config.seat_count,
        house=config.house_agents,
        time_bank=config.create_clock().bank,
        rules=config.public_rules,
        stages=[to_stage_response(principal, stage) for stage in competition.stages.values()],
    )
