"""Limits on a request's body by its principal. FastAPI reads a body before it runs a route's dependencies."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bidhall.archive import MAX_ARCHIVE_BYTES
from bidhall_server.course.principal import Principal
from bidhall_server.middleware.auth import find_request_principal

MAX_BODY_BYTES = 64 * 2**10
MAX_STAFF_BODY_BYTES = 32 * 2**20
MAX_UPLOAD_BODY_BYTES = MAX_ARCHIVE_BYTES + 2**20
"""For a team's submission, with room for the form's own headers."""
UPLOAD_PATHS = ("/api/submissions", "/me/submissions")


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        subject, limit = _get_limit(find_request_principal(scope), scope.get("path", ""))
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > limit:
                raise HTTPException(413, f"{subject} may hold at most {limit >> 10:,} KiB")
            return message

        await self._app(scope, receive_within_limit if scope["type"] == "http" else receive, send)


def _get_limit(principal: Principal | None, path: str) -> tuple[str, int]:
    """Return a description of the request, for an error message, and its limit in bytes."""
    if principal and principal.is_staff:
        return "a request", MAX_STAFF_BODY_BYTES
    if principal and principal.is_authenticated and path.endswith(UPLOAD_PATHS):
        return "a submission's upload", MAX_UPLOAD_BODY_BYTES
    return "a request without a staff token", MAX_BODY_BYTES
