"""A team's public history, and its own page, which needs its token."""

from fastapi import APIRouter, Request, Response, WebSocket

from bidhall_server.course.connect_lines import format_connect_line
from bidhall_server.course.principal import Principal
from bidhall_server.dependencies import AuthenticatedPrincipal, OptionalPrincipal, ServerUrl, ServicesDep
from bidhall_server.middleware.auth import COOKIE_NAME
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.schemas.games import GameQuery
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.games import PAGE_SIZE, OptionalBeforeId, find_own_seat
from bidhall_server.web.rendering import Context, redirect_to, render_page
from bidhall_server.web.submissions import load_own_submissions, load_upload_form

router = APIRouter()
MAX_STAGES = 12
MAX_OWN_GAMES = 10
MAX_GAMES_WITH_FAULTS = 3


def load_own_agents(services: Services, principal: Principal) -> Context:
    return {"me": services.teams.get_me(principal)}


def load_own_games(services: Services, principal: Principal) -> Context:
    game_list = services.games.list_games(principal, GameQuery(team=principal.name, limit=MAX_OWN_GAMES))
    seats_with_faults = [
        (game, seat)
        for game in game_list.games
        if (seat := find_own_seat(game, principal)) and game.status == "finished" and seat.missed_turns
    ]
    return {
        "team": principal.name,
        "game_list": game_list,
        "faults": [
            (game, services.records.list_faults(principal, game.id, seat.seat))
            for game, seat in seats_with_faults[:MAX_GAMES_WITH_FAULTS]
        ],
        "team_standings": _list_team_standings(services, principal, principal.name),
        "own_points": services.results.get_own_points(principal),
    }


OWN_AGENTS = Region("live/agents.html", load_own_agents)
OWN_GAMES = Region("live/own_games.html", load_own_games, is_stored=True)


@router.get("/team")
def show_team(
    request: Request,
    services: ServicesDep,
    principal: OptionalPrincipal,
    name: ShortText,
    before: OptionalBeforeId = None,
) -> Response:
    team = services.teams.get_team_name(principal, name)
    return render_page(
        request,
        "team.html",
        team=team,
        game_list=services.games.list_games(principal, GameQuery(team=team, before=before, limit=PAGE_SIZE)),
        before=before,
        team_standings=_list_team_standings(services, principal, team),
    )


@router.get("/me")
def show_own_page(
    request: Request, services: ServicesDep, principal: AuthenticatedPrincipal, server_url: ServerUrl
) -> Response:
    if principal.is_staff:
        return redirect_to(request, "/console")
    token = request.cookies.get(COOKIE_NAME, "TOKEN")
    context = load_own_agents(services, principal) | load_own_games(services, principal)
    context |= load_upload_form(services) | load_own_submissions(services, principal)
    return render_page(
        request, "me.html", connect_line=format_connect_line(server_url, token), token=token, **context
    )


@router.websocket("/watch/me/agents")
async def watch_own_agents(socket: WebSocket, principal: AuthenticatedPrincipal) -> None:
    await stream_region(socket, OWN_AGENTS, principal)


@router.websocket("/watch/me/games")
async def watch_own_games(socket: WebSocket, principal: AuthenticatedPrincipal) -> None:
    await stream_region(socket, OWN_GAMES, principal)


def _list_team_standings(services: Services, principal: Principal, team: str) -> list[Context]:
    """Return the row of `team` in each of the latest stages that have started."""
    started = [
        (competition, stage)
        for competition in services.competitions.list_competitions(principal)
        for stage in reversed(competition.stages)
        if stage.state != "waiting"
    ]
    started.sort(key=lambda pair: not pair[1].is_ranked)  # so that scrimmages never displace a grade
    entries = []
    for competition, stage in started[:MAX_STAGES]:
        standings = services.results.get_standings(principal, competition.name, stage.name)
        entries += [
            {"competition": competition, "standings": standings, "row": r}
            for r in standings.rows
            if r.team == team and not r.house
        ]
    return entries
