"""Limits on the rate of requests, and on the number of anonymous sockets."""

from functools import lru_cache

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from token_bucket import Limiter, MemoryStorage

from bidhall_server.middleware.auth import find_request_principal

TOKEN_RATE, TOKEN_BURST = 100, 2000
"""Requests per second, and at once, for one token."""
ADDRESS_RATE, ADDRESS_BURST = 500, 10_000
"""The same for requests without a valid token from one address, which a whole class may share."""
MAX_TRACKED_CLIENTS = 20_000
MAX_SOCKETS = 5000


class RateLimitMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # One limiter for each client, since `MemoryStorage` never evicts a key.
        self._get_limiter = lru_cache(MAX_TRACKED_CLIENTS)(_create_limiter)
        self._socket_count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        principal = find_request_principal(scope)
        token_hash = principal.token_hash if principal else None
        address = scope["client"][0] if scope.get("client") and not token_hash else ""
        is_socket = scope["type"] == "websocket"
        if not self._get_limiter(token_hash, address).consume("requests"):
            await _create_refusal(429, "too many requests; slow down")(scope, receive, send)
        elif is_socket and self._socket_count >= MAX_SOCKETS and not token_hash:
            await _create_refusal(503, f"the server has {MAX_SOCKETS} connections open")(scope, receive, send)
        else:
            self._socket_count += is_socket
            try:
                await self._app(scope, receive, send)
            finally:
                self._socket_count -= is_socket


def _create_limiter(token_hash: str | None, _address: str) -> Limiter:
    rate, burst = (TOKEN_RATE, TOKEN_BURST) if token_hash else (ADDRESS_RATE, ADDRESS_BURST)
    return Limiter(rate, burst, MemoryStorage())


def _create_refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message}, status, headers={"Retry-After": "1"})
