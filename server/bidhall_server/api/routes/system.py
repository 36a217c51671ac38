"""Routes about the server itself: its health, its game types, its audit log and its backups."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from bidhall.schemas import build_schema
from bidhall_server.api.openapi import declare_download
from bidhall_server.db.models import MAX_ID
from bidhall_server.dependencies import (
    BeforeId,
    InstructorPrincipal,
    OptionalPrincipal,
    ServicesDep,
    StaffPrincipal,
)
from bidhall_server.downloads import create_file_download
from bidhall_server.schemas.system import AuditEntryResponse, GameTypeResponse, HealthResponse

router = APIRouter(tags=["server"])
SQLITE_MEDIA_TYPE = "application/vnd.sqlite3"


@router.get("/health")
async def get_health(services: ServicesDep, _: OptionalPrincipal) -> HealthResponse:
    """Answer 200 if the database accepts writes and has every finished game, and 503 otherwise."""
    return await services.system.get_health()


@router.get("/game-types")
def list_game_types(services: ServicesDep, _: OptionalPrincipal) -> list[GameTypeResponse]:
    """List the games that this server can host."""
    return services.system.list_game_types()


@router.get("/game-types/{game}/schema")
def get_game_schema(game: str, _: OptionalPrincipal) -> dict[str, Any]:
    """Get the JSON Schema of a game's messages."""
    return build_schema(game)


@router.get("/log")
def list_changes(
    services: ServicesDep,
    _: StaffPrincipal,
    before: BeforeId = MAX_ID,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
) -> list[AuditEntryResponse]:
    """List who changed what, and why, newest first."""
    return services.system.list_audit_entries(before, limit)


@router.get("/backup", **declare_download(SQLITE_MEDIA_TYPE))
def get_backup(services: ServicesDep, _: InstructorPrincipal) -> Response:
    """Download a consistent copy of the database, as an SQLite file for `bidhall restore`."""
    return create_file_download(services.system.create_backup, SQLITE_MEDIA_TYPE)
