"""Routes for staff accounts. Only an instructor can change them."""

from fastapi import APIRouter

from bidhall_server.dependencies import InstructorPrincipal, ServicesDep, StaffPrincipal
from bidhall_server.schemas.accounts import (
    AddStaffRequest,
    NamesRequest,
    StaffResponse,
    StaffRoleRequest,
    TokensResponse,
)

router = APIRouter(prefix="/staff", tags=["people"])


@router.get("")
def list_staff(services: ServicesDep, _: StaffPrincipal) -> list[StaffResponse]:
    """List every member of staff."""
    return services.staff.list_staff()


@router.post("", status_code=201)
async def add_staff(
    services: ServicesDep, principal: InstructorPrincipal, request: AddStaffRequest
) -> TokensResponse:
    """Add members of staff. An assistant can do everything except manage staff and take backups."""
    return await services.staff.add_staff(principal, request)


@router.post("/role", status_code=204)
async def set_staff_role(
    services: ServicesDep, principal: InstructorPrincipal, request: StaffRoleRequest
) -> None:
    """Change the role of members of staff. The last instructor must stay one."""
    await services.staff.set_role(principal, request)


@router.post("/rotate")
async def rotate_staff(
    services: ServicesDep, principal: InstructorPrincipal, request: NamesRequest
) -> TokensResponse:
    """Give members of staff new tokens."""
    return await services.staff.rotate_tokens(principal, request)


@router.post("/revoke", status_code=204)
async def revoke_staff(services: ServicesDep, principal: InstructorPrincipal, request: NamesRequest) -> None:
    """Leave members of staff without tokens. The last instructor's token cannot be revoked."""
    await services.staff.revoke_tokens(principal, request)
