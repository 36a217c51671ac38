"""Refusing changes and sockets that another site's page makes a browser request with our cookie."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bidhall_server.middleware.auth import get_bearer_token

_MESSAGE = "this request came from another site's page; behind a proxy, give `bidhall serve` its --public-url"


class CsrfMiddleware:
    def __init__(self, app: ASGIApp, public_host: str) -> None:
        self._app, self._public_host = app, public_host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = JSONResponse({"detail": _MESSAGE}, 403) if self._is_forged(scope) else self._app
        await app(scope, receive, send)

    def _is_forged(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        if scope.get("method") in ("GET", "HEAD") or get_bearer_token(headers) is not None:
            return False
        if "sec-fetch-site" in headers:  # browsers send this only over HTTPS or to a loopback address
            return headers["sec-fetch-site"] not in ("same-origin", "none")
        own_hosts = filter(None, (headers.get("host"), self._public_host))
        return "origin" in headers and headers["origin"].partition("://")[2] not in own_hosts
