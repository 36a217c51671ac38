"""The server itself: tokens' holders, its health, its game types, the audit log and backups."""

import asyncio
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall.plugins import get_builtin_agents
from bidhall_games import get_game_type, list_game_names
from bidhall_server.course.principal import Principal
from bidhall_server.course.store import CourseStore
from bidhall_server.db.backup import create_backup
from bidhall_server.db.database import TRANSIENT_ERRORS, Database
from bidhall_server.db.models import AuditEntryRow, HealthCheckRow, get_current_time
from bidhall_server.errors import UnavailableError
from bidhall_server.live.game_manager import GameManager
from bidhall_server.schemas.system import AuditEntryResponse, GameTypeResponse, HealthResponse

HEALTH_TIMEOUT_SECONDS = 3


class SystemService:
    def __init__(self, store: CourseStore, database: Database, game_manager: GameManager) -> None:
        self._store, self._database, self._game_manager = store, database, game_manager
        self._write_check: asyncio.Task[bool] | None = None

    def find_principal(self, token: str) -> Principal | None:
        return self._store.course.find_principal(token)

    def is_current(self, principal: Principal) -> bool:
        """Return whether the token of `principal`, if it has one, still gives the same team and role."""
        if principal.token_hash is None:
            return True
        current = self._store.course.principals.get(principal.token_hash)
        return current is not None and replace(current, is_projected=principal.is_projected) == principal

    def get_revision(self) -> int:
        """Return a number that changes whenever anything that is stored does."""
        return self._store.revision

    async def get_health(self) -> HealthResponse:
        """Raise `UnavailableError` unless the database accepts a write, and has every finished game."""
        if self._write_check is None or self._write_check.done():  # concurrent checks share one write
            self._write_check = asyncio.create_task(self._check_write())
        done, _ = await asyncio.wait([self._write_check], timeout=HEALTH_TIMEOUT_SECONDS)
        if not done or not done.pop().result():
            raise UnavailableError("the database does not accept writes")
        if count := self._game_manager.spooled_game_count:
            raise UnavailableError(f"{count} finished games are waiting for the database to store them")
        return HealthResponse(running_games=len(self._game_manager.running_games))

    def list_game_types(self) -> list[GameTypeResponse]:
        return [
            GameTypeResponse(
                name=game.name,
                title=game.title,
                fewest_seats=game.seat_range[0],
                most_seats=game.seat_range[-1],
                agents=list(get_builtin_agents(game.name)),
            )
            for game in map(get_game_type, list_game_names())
        ]

    def list_audit_entries(self, before_id: int, limit: int) -> list[AuditEntryResponse]:
        """Return the newest `limit` entries whose id is below `before_id`."""
        query = select(AuditEntryRow).where(AuditEntryRow.id < before_id).order_by(AuditEntryRow.id.desc())
        with self._database.open_session() as session:
            return [AuditEntryResponse.model_validate(row) for row in session.scalars(query.limit(limit))]

    def create_backup(self, directory: Path) -> Path:
        """Write a backup into `directory`, and return its path."""
        path = directory / f"bidhall-{get_current_time():%Y-%m-%d}.sqlite"
        create_backup(self._database, path)
        return path

    async def _check_write(self) -> bool:
        def write_row(session: Session) -> None:
            session.merge(HealthCheckRow(id=1, at=get_current_time()))

        try:
            await self._database.run_transaction(write_row)
        except TRANSIENT_ERRORS:
            return False
        return True
