"""The FastAPI dependencies of routes and pages. They are coroutines, which saves each a thread switch."""

from typing import Annotated

from fastapi import Depends, Path, Query
from starlette.requests import HTTPConnection

from bidhall_server.course.principal import Principal
from bidhall_server.db.models import MAX_ID
from bidhall_server.errors import AuthenticationError
from bidhall_server.middleware.auth import find_request_principal
from bidhall_server.services import permissions
from bidhall_server.services.container import Services


async def get_services(connection: HTTPConnection) -> Services:
    services: Services = connection.app.state.services
    return services


async def get_server_url(connection: HTTPConnection) -> str:
    """Return the address that students should use: the public URL, or else that of this request."""
    return str(connection.app.state.public_url or connection.base_url).rstrip("/")


async def get_principal(connection: HTTPConnection) -> Principal:
    if (principal := find_request_principal(connection.scope)) is None:
        raise AuthenticationError("the server does not know this token: it is mistyped, or has been revoked")
    return principal


OptionalPrincipal = Annotated[Principal, Depends(get_principal)]
"""The holder of the request's token, or the public."""


async def get_authenticated_principal(principal: OptionalPrincipal) -> Principal:
    permissions.require_token(principal)
    return principal


async def get_staff_principal(principal: OptionalPrincipal) -> Principal:
    permissions.require_staff(principal)
    return principal


async def get_instructor_principal(principal: OptionalPrincipal) -> Principal:
    permissions.require_instructor(principal)
    return principal


AuthenticatedPrincipal = Annotated[Principal, Depends(get_authenticated_principal)]
StaffPrincipal = Annotated[Principal, Depends(get_staff_principal)]
InstructorPrincipal = Annotated[Principal, Depends(get_instructor_principal)]
ServicesDep = Annotated[Services, Depends(get_services)]
ServerUrl = Annotated[str, Depends(get_server_url)]
GameId = Annotated[int, Path(ge=0, le=MAX_ID)]
BeforeId = Annotated[int, Query(ge=0, le=MAX_ID)]
