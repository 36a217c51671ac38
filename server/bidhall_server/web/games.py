"""The list of games, and one game: its progress while it runs, and its replay afterwards."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response, WebSocket
from fastapi.concurrency import run_in_threadpool

from bidhall_server.course.principal import Principal
from bidhall_server.db.models import MAX_ID, GameStatus
from bidhall_server.dependencies import GameId, OptionalPrincipal, ServicesDep
from bidhall_server.errors import NotFoundError
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.schemas.games import GameListResponse, GameQuery, GameResponse, SeatResponse
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.rendering import Context, render_page
from bidhall_server.web.replays import ReplayQueryDep, render_replay

router = APIRouter()
PAGE_SIZE = 30
MAX_CHART_POINTS = 80
CHART_SIZE = 1000
"""The width and height of the score chart's SVG view box."""
OptionalBeforeId = Annotated[int | None, Query(ge=0, le=MAX_ID)]


def load_game_progress(services: Services, principal: Principal, game_id: int) -> Context:
    game = services.games.get_game(principal, game_id)
    history = services.games.get_score_history(game)
    chart = _build_score_chart(history, game.turn or 0, game.turns or 1) if len(history) > 1 else None
    return {"game": game, "score_chart": chart}


def find_own_seat(game: GameResponse, principal: Principal) -> SeatResponse | None:
    own_seats = (seat for seat in game.seats if not seat.house and seat.name == principal.name)
    return None if principal.team_id is None else next(own_seats, None)


GAME_PROGRESS = Region("live/game_progress.html", load_game_progress, interval_seconds=0.25)


@router.get("/games")
def show_games(
    request: Request,
    services: ServicesDep,
    principal: OptionalPrincipal,
    competition: ShortText = "",
    stage: ShortText = "",
    team: ShortText = "",
    status: GameStatus | Annotated[str, Query(max_length=0)] = "",
    before: OptionalBeforeId = None,
) -> Response:
    competitions = services.competitions.list_competitions(principal)
    stage_names = [
        each.name for chosen in competitions if chosen.name == competition for each in chosen.stages
    ]
    filters = {
        "competition": competition,
        "stage": stage if stage in stage_names else "",
        "team": team,
        "status": status,
    }
    values = {name: value for name, value in filters.items() if value} | {
        "before": before,
        "limit": PAGE_SIZE,
    }
    try:
        game_list, error_message = services.games.list_games(principal, GameQuery.model_validate(values)), ""
    except NotFoundError as error:
        game_list, error_message = GameListResponse(games=[], next=None), str(error)
    return render_page(
        request,
        "games.html",
        game_list=game_list,
        error_message=error_message,
        filters=filters,
        before=before,
        competitions=competitions,
        stages=stage_names,
    )


@router.get("/games/{game_id}")
def show_game(
    request: Request,
    services: ServicesDep,
    principal: OptionalPrincipal,
    game_id: GameId,
    query: ReplayQueryDep,
) -> Response:
    context = load_game_progress(services, principal, game_id)
    game: GameResponse = context["game"]
    own_seat = find_own_seat(game, principal)
    if game.status in ("running", "aborted") or not (game.record_open or own_seat):
        return render_page(request, "game.html", **context)
    replay = services.records.get_replay(principal, game_id)
    logs = [
        (seat, log)
        for seat in game.seats
        if seat.submission and (log := services.games.find_seat_log(principal, game_id, seat.seat))
    ]
    return render_replay(
        request, replay, query, "game_replay.html", own_seat.seat if own_seat else None, game=game, logs=logs
    )


@router.websocket("/watch/games/{game_id}")
async def watch_game(
    socket: WebSocket, services: ServicesDep, principal: OptionalPrincipal, game_id: GameId
) -> None:
    audience = await run_in_threadpool(services.games.get_page_audience, principal, game_id)
    await stream_region(socket, GAME_PROGRESS, audience, game_id)


def _build_score_chart(history: Sequence[Sequence[float]], turn: int, turn_count: int) -> Context:
    """Return the points of an SVG polyline for each seat's scores in `history`, and the y coordinate of 0."""
    indexes = np.unique(np.linspace(0, len(history) - 1, MAX_CHART_POINTS).astype(int))
    scores = np.array([history[index] for index in indexes])
    low, high = min(scores.min(), 0), max(scores.max(), 0)
    scale = CHART_SIZE / ((high - low) or 1)
    xs = (CHART_SIZE * (indexes + turn - len(history)) // max(turn_count - 1, 1)).tolist()
    ys_by_seat = ((high - scores) * scale).astype(int).T.tolist()
    lines = [" ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True)) for ys in ys_by_seat]
    return {"lines": lines, "zero": round(high * scale)}
