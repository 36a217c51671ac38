"""Routes for one stage: its standings and scores, and the staff's controls."""

from fastapi import APIRouter, Response

from bidhall_server.api.openapi import declare_download
from bidhall_server.dependencies import OptionalPrincipal, ServicesDep, StaffPrincipal
from bidhall_server.downloads import create_csv_download
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.schemas.competitions import (
    AttemptGrantResponse,
    ExtensionRequest,
    ExtensionResponse,
    OutlookResponse,
    RatingHistoryResponse,
    StageCommand,
    StageResponse,
    StandingResponse,
    StandingsResponse,
    TeamRequest,
)
from bidhall_server.services.results import SCORE_COLUMNS

router = APIRouter(prefix="/competitions/{competition}/stages/{stage}", tags=["stages"])


@router.get("")
async def get_stage(
    services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> StageResponse:
    """Get one stage's settings and state."""
    return services.stages.get_stage(principal, competition, stage)


@router.get("/standings")
def get_standings(
    services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> StandingsResponse:
    """Get the stage's teams, best first. In an assignment, a team gets only its own row."""
    return services.results.get_standings(principal, competition, stage)


@router.get("/standings.csv", **declare_download("text/csv"))
def get_standings_csv(
    services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> Response:
    """Download the standings."""
    standings = services.results.get_standings(principal, competition, stage)
    fields = [name for name in StandingResponse.model_fields if name not in ("figures", "house")]
    figures = sorted({name for row in standings.rows for name in row.figures})
    rows = (
        [*(getattr(row, name) for name in fields), *map(row.figures.get, figures)] for row in standings.rows
    )
    return create_csv_download([*fields, *figures], rows, f"{standings.stage.name}-standings")


@router.get("/scores.csv", **declare_download("text/csv"))
def get_scores(services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str) -> Response:
    """Download every seat of the finished games that this token may see, with what its score counts for."""
    name = services.stages.get_stage(principal, competition, stage).name
    return create_csv_download(
        SCORE_COLUMNS, services.results.list_scores(principal, competition, stage), f"{name}-scores"
    )


@router.get("/ratings")
def list_ratings(
    services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> list[RatingHistoryResponse]:
    """List how each rating in a ladder has changed over time. Other stages have none."""
    return services.results.list_ratings(principal, competition, stage)


@router.get("/outlook")
def get_outlook(
    services: ServicesDep, principal: StaffPrincipal, competition: str, stage: str
) -> OutlookResponse:
    """Get how many games a tournament has, how long it can take, and who is connected."""
    return services.stages.get_outlook(principal, competition, stage)


@router.post("/extensions", operation_id="extend")
async def extend_deadline(
    services: ServicesDep, principal: StaffPrincipal, competition: str, stage: str, request: ExtensionRequest
) -> ExtensionResponse:
    """Give one team longer for an assignment."""
    return await services.stages.extend_deadline(principal, competition, stage, request)


@router.post("/attempts")
async def grant_attempt(
    services: ServicesDep, principal: StaffPrincipal, competition: str, stage: str, request: TeamRequest
) -> AttemptGrantResponse:
    """Give one team one more attempt at an assignment."""
    return await services.stages.grant_attempt(principal, competition, stage, request)


@router.post("/{command}", operation_id="command_stage")
async def run_stage_command(
    services: ServicesDep,
    principal: StaffPrincipal,
    competition: str,
    stage: str,
    command: StageCommand,
    request: MutationRequest,
) -> StageResponse:
    """Change the stage's state. `start` starts it now. `pause` lets its running games end, and `abort` stops
    them too; `resume` undoes either. `continue` plays a tournament on without its missing teams. `close`
    freezes the stage once its running games have ended, and `reopen` undoes that for an appeal.
    `regrade` plays every game of a submitted stage again, with the same submissions and seeds."""
    return await services.stages.run_command(principal, competition, stage, command, request)
