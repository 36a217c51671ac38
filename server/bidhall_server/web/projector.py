"""The projector: a full-screen view of a competition's tournaments, for a room."""

from dataclasses import dataclass, field
from datetime import timedelta

from fastapi import APIRouter, Request, Response, WebSocket

from bidhall_server.course.principal import Principal
from bidhall_server.db.models import get_current_time
from bidhall_server.dependencies import OptionalPrincipal, ServicesDep
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.schemas.games import GameQuery, GameResponse
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.competitions import find_current_stage
from bidhall_server.web.games import load_game_progress
from bidhall_server.web.rendering import Context, render_page

router = APIRouter()
RESULT_DISPLAY_DURATION = timedelta(seconds=6)
"""How long the projector shows a game's final scores before it switches to another game."""


@dataclass(unsafe_hash=True)
class ProjectorState:
    """What a competition's projectors show. They follow one game to its end, and then the newest."""

    competition: str
    stage: str | None
    """The stage to show, or None for whichever is in progress."""
    game_id: int | None = field(default=None, compare=False)


def load_projector(services: Services, principal: Principal, state: ProjectorState) -> Context:
    competition = services.competitions.get_competition(principal, state.competition)
    if state.stage:
        stage_name: str | None = services.stages.get_stage(principal, competition.name, state.stage).name
    else:
        stage = find_current_stage(services.stages.list_projectable_stages(principal, competition.name))
        stage_name = stage.name if stage else None
    context = (
        {"game": None} if state.game_id is None else load_game_progress(services, principal, state.game_id)
    )
    if stage_name and _should_switch_game(context["game"], stage_name):
        state.game_id = _find_newest_game_id(services, principal, competition.name, stage_name)
        context = (
            {"game": None}
            if state.game_id is None
            else load_game_progress(services, principal, state.game_id)
        )
    shown_stage = context["game"].stage if context["game"] else stage_name
    standings = (
        services.results.get_standings(principal, competition.name, shown_stage) if shown_stage else None
    )
    return context | {"competition": competition, "standings": standings}


PROJECTOR = Region("live/projector.html", load_projector, interval_seconds=0.25)


@router.get("/competitions/{competition}/projector")
def show_projector(
    request: Request,
    services: ServicesDep,
    principal: OptionalPrincipal,
    competition: str,
    stage: ShortText | None = None,
) -> Response:
    audience = services.competitions.get_projector_audience(principal, competition)
    context = load_projector(services, audience, ProjectorState(competition, stage))
    return render_page(request, "projector.html", stage=stage, **context)


@router.websocket("/watch/competitions/{competition}/projector")
async def watch_projector(
    socket: WebSocket,
    services: ServicesDep,
    principal: OptionalPrincipal,
    competition: str,
    stage: ShortText | None = None,
) -> None:
    audience = services.competitions.get_projector_audience(principal, competition)
    await stream_region(socket, PROJECTOR, audience, ProjectorState(competition, stage))


def _should_switch_game(game: GameResponse | None, stage_name: str) -> bool:
    if game is None:
        return True
    return (
        get_current_time() - game.ended > RESULT_DISPLAY_DURATION if game.ended else game.stage != stage_name
    )


def _find_newest_game_id(
    services: Services, principal: Principal, competition: str, stage: str
) -> int | None:
    """Return the stage's newest running game, or else its newest finished one."""
    for status in ("running", "finished"):
        query = GameQuery(competition=competition, stage=stage, status=status, limit=1)
        if games := services.games.list_games(principal, query).games:
            return games[0].id
    return None
