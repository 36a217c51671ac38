"""The front page, and each stage's page with its running games and standings."""

import statistics
from collections.abc import Sequence

from fastapi import APIRouter, Request, Response, WebSocket

from bidhall_server.course.principal import PUBLIC, Principal
from bidhall_server.dependencies import OptionalPrincipal, ServicesDep
from bidhall_server.schemas.competitions import StageResponse, StandingResponse
from bidhall_server.schemas.games import GameQuery
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.rendering import Context, render_page

router = APIRouter()
MAX_RUNNING_GAMES = 8
MAX_LATEST_GAMES = 5


def find_current_stage(stages: Sequence[StageResponse]) -> StageResponse | None:
    """Return the last of `stages` in progress, or else the last that has closed, or else the first."""
    in_progress = [stage for stage in stages if stage.state not in ("waiting", "closed")]
    closed = [stage for stage in stages if stage.state == "closed"]
    return next(reversed(in_progress or closed or stages[:1]), None)


def load_running_games(
    services: Services, principal: Principal, competition: str | None = None, stage: str | None = None
) -> Context:
    is_running = bool(
        competition and stage and services.stages.get_stage(principal, competition, stage).state == "running"
    )
    query = GameQuery(competition=competition, stage=stage, status="running", limit=MAX_RUNNING_GAMES)
    return {
        "running": services.games.list_games(principal, query),
        "is_stage_running": is_running,
        "filters": {"competition": competition, "stage": stage},
    }


def load_standings(services: Services, principal: Principal, competition: str, stage: str) -> Context:
    standings = services.results.get_standings(principal, competition, stage)
    return {
        "standings": standings,
        "axis": _get_axis_range(standings.rows),
        "competition": services.competitions.get_competition(principal, competition),
    }


RUNNING_GAMES = Region("live/running.html", load_running_games)
STANDINGS = Region("live/standings.html", load_standings, is_stored=True)


@router.get("/")
def show_front_page(request: Request, services: ServicesDep, principal: OptionalPrincipal) -> Response:
    return render_page(
        request,
        "front.html",
        competitions=services.competitions.list_competitions(principal),
        latest=services.games.list_games(principal, GameQuery(status="finished", limit=MAX_LATEST_GAMES)),
        **load_running_games(services, PUBLIC),
    )


@router.get("/competitions/{competition}")
def show_competition(
    request: Request, services: ServicesDep, principal: OptionalPrincipal, competition: str
) -> Response:
    details = services.competitions.get_competition(principal, competition)
    # The staff may project this page, so they get an assignment's results only on that stage's own page.
    stages = (
        services.stages.list_projectable_stages(principal, competition)
        if principal.is_staff
        else details.stages
    )
    if stage := find_current_stage(stages):
        return show_stage(request, services, principal, competition, stage.name)
    return render_page(request, "competition.html", competition=details, standings=None)


@router.get("/competitions/{competition}/stages/{stage}")
def show_stage(
    request: Request, services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> Response:
    audience = services.stages.get_page_audience(principal, competition, stage)
    return render_page(
        request,
        "competition.html",
        own_team_names=services.teams.list_own_team_names(principal),
        **load_standings(services, audience, competition, stage),
        **load_running_games(services, audience, competition, stage),
    )


@router.websocket("/watch/running")
async def watch_running_games(socket: WebSocket, _: OptionalPrincipal) -> None:
    await stream_region(socket, RUNNING_GAMES, PUBLIC)


@router.websocket("/watch/competitions/{competition}/stages/{stage}/running")
async def watch_stage_games(
    socket: WebSocket, services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> None:
    audience = services.stages.get_page_audience(principal, competition, stage)
    await stream_region(socket, RUNNING_GAMES, audience, competition, stage)


@router.websocket("/watch/competitions/{competition}/stages/{stage}/standings")
async def watch_standings(
    socket: WebSocket, services: ServicesDep, principal: OptionalPrincipal, competition: str, stage: str
) -> None:
    audience = services.stages.get_page_audience(principal, competition, stage)
    await stream_region(socket, STANDINGS, audience, competition, stage)


def _get_axis_range(rows: Sequence[StandingResponse]) -> tuple[float, float]:
    """Return a range that holds every mean with the median interval. Much wider intervals are clipped."""
    means = [row.mean for row in rows if row.mean is not None] or [0.0]
    widths = [(row.high or 0) - (row.low or 0) for row in rows if row.mean is not None]
    margin = 0.7 * statistics.median(widths or [0]) or 0.05 * (max(means) - min(means)) or 1
    return min(means) - margin, max(means) + margin
