"""Routes for games, their seats and their records."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from bidhall_games.record import SUFFIX
from bidhall_server.api.openapi import declare_download
from bidhall_server.dependencies import GameId, OptionalPrincipal, ServicesDep, StaffPrincipal
from bidhall_server.downloads import create_download, create_table_download
from bidhall_server.schemas.base import MutationRequest, ReasonRequiredRequest
from bidhall_server.schemas.games import (
    GameListResponse,
    GameQuery,
    GameResponse,
    SeatDetailResponse,
    TableResponse,
)

router = APIRouter(prefix="/games", tags=["games"])


@router.get("")
def list_games(
    services: ServicesDep, principal: OptionalPrincipal, query: Annotated[GameQuery, Query()]
) -> GameListResponse:
    """List the games that this token may see, newest first."""
    return services.games.list_games(principal, query)


@router.get("/{game_id}")
def get_game(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId) -> GameResponse:
    """Get one game: its progress while it runs, and its scores afterwards."""
    return services.games.get_game(principal, game_id)


@router.get("/{game_id}/seats/{seat}")
def get_seat(
    services: ServicesDep, principal: OptionalPrincipal, game_id: GameId, seat: Annotated[int, Path(ge=0)]
) -> SeatDetailResponse:
    """Get one seat of a finished game. Its own team may at once, and others when the record opens."""
    return services.records.get_seat_detail(principal, game_id, seat)


@router.get("/{game_id}/record", **declare_download("application/octet-stream"))
def get_record(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId) -> Response:
    """Download the record's file, for `bidhall view`, `bidhall verify` and `Record.load`."""
    data = services.records.get_record_bytes(principal, game_id)
    return create_download(data, "application/octet-stream", f"game-{game_id}{SUFFIX}")


@router.get("/{game_id}/record.json", **declare_download("application/json"))
def get_record_json(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId) -> Response:
    """Download the whole record as JSON."""
    data = services.records.get_record(principal, game_id).to_json()
    return create_download(data, "application/json", f"game-{game_id}.json")


@router.get("/{game_id}/record.csv", **declare_download("text/csv"))
def get_record_csv(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId) -> Response:
    """Download the seats' turns, which are the first of the game's tables."""
    tables = services.records.get_tables(principal, game_id)
    return create_table_download(tables, next(iter(tables)), f"game-{game_id}")


@router.get("/{game_id}/tables")
def list_tables(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId) -> list[TableResponse]:
    """List the game's tables. Until its record opens, a team gets what its own seat knew."""
    return [
        TableResponse(name=name, title=table.title, columns=list(table.columns), rows=len(table))
        for name, table in services.records.get_tables(principal, game_id).items()
    ]


@router.get("/{game_id}/tables/{table}.csv", **declare_download("text/csv"))
def get_table(services: ServicesDep, principal: OptionalPrincipal, game_id: GameId, table: str) -> Response:
    """Download one of the game's tables."""
    return create_table_download(services.records.get_tables(principal, game_id), table, f"game-{game_id}")


@router.post("/{game_id}/abort", status_code=204)
async def abort_game(
    services: ServicesDep, principal: StaffPrincipal, game_id: GameId, request: MutationRequest
) -> None:
    """Stop a running game. Its agents are told, and its stage plays it again with a new seed."""
    await services.games.abort_game(principal, game_id, request)


@router.post("/{game_id}/void", status_code=204)
async def void_game(
    services: ServicesDep, principal: StaffPrincipal, game_id: GameId, request: ReasonRequiredRequest
) -> None:
    """Remove a finished game from the standings. Its stage plays it again with a new seed."""
    await services.games.void_game(principal, game_id, request)
