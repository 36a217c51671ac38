"""Staff accounts."""

from sqlalchemy import select

from bidhall_server.course import staff
from bidhall_server.course.principal import Principal
from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import Database
from bidhall_server.db.models import StaffRow
from bidhall_server.schemas.accounts import (
    AddStaffRequest,
    NamesRequest,
    StaffResponse,
    StaffRoleRequest,
    TokensResponse,
)


class StaffService:
    def __init__(self, store: CourseStore, database: Database) -> None:
        self._store, self._database = store, database

    def list_staff(self) -> list[StaffResponse]:
        with self._database.open_session() as session:
            rows = session.scalars(select(StaffRow).order_by(StaffRow.id))
            return [
                StaffResponse(name=row.name, role=row.role, has_token=row.token_hash is not None)
                for row in rows
            ]

    async def add_staff(self, principal: Principal, request: AddStaffRequest) -> TokensResponse:
        issued = await self._store.apply_staff_change(
            principal, request, lambda each: staff.add_staff(each, request.names, request.role)
        )
        return TokensResponse(tokens=issued.by_name)

    async def set_role(self, principal: Principal, request: StaffRoleRequest) -> None:
        await self._store.apply_staff_change(
            principal, request, lambda each: staff.set_staff_role(each, request.names, request.role)
        )

    async def rotate_tokens(self, principal: Principal, request: NamesRequest) -> TokensResponse:
        issued = await self._store.apply_staff_change(
            principal, request, lambda each: staff.rotate_staff_tokens(each, request.names)
        )
        return TokensResponse(tokens=issued.by_name)

    async def revoke_tokens(self, principal: Principal, request: NamesRequest) -> None:
        await self._store.apply_staff_change(
            principal, request, lambda each: staff.revoke_staff_tokens(each, request.names)
        )
