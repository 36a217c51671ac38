"""Identifying the principal of each request, from its bearer token or its cookie."""

from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from bidhall_server.course.principal import PUBLIC, Principal

COOKIE_NAME = "bidhall_token"


def get_bearer_token(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def find_request_principal(scope: Scope) -> Principal | None:
    """Return the principal of the request `scope`, or None if its bearer token is not valid."""
    principal: Principal | None = scope.get("principal")
    return principal


class AuthMiddleware:
    def __init__(self, app: ASGIApp, find_principal: Callable[[str], Principal | None]) -> None:
        self._app, self._find_principal = app, find_principal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        if (token := get_bearer_token(connection.headers)) is not None:
            scope["principal"] = self._find_principal(token)
        else:  # a browser whose token has been revoked is signed out, not refused
            scope["principal"] = self._find_principal(connection.cookies.get(COOKIE_NAME, "")) or PUBLIC
        await self._app(scope, receive, send)
