"""Declarations for the OpenAPI schema."""

from typing import Any

from fastapi import Depends, Response
from fastapi.security import HTTPBearer

from bidhall_server.schemas.base import ErrorResponse

BEARER_SCHEME = Depends(
    HTTPBearer(auto_error=False, description="A student's, team's or staff member's token.")
)
"""Only declares the scheme. `AuthMiddleware` reads the token."""

ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorResponse, "description": description}
    for status, description in {
        400: "The body cannot be read.",
        401: "The token is missing or not valid.",
        403: "The token lacks the permission.",
        404: "The object does not exist, or is hidden from this token.",
        409: "The request is not valid in the current state, or needs confirmation.",
        413: "The body is too large.",
        422: "A value is invalid, or a parameter is unknown.",
        429: "There are too many requests.",
        503: "The database is unavailable.",
    }.items()
}


def declare_download(media_type: str) -> dict[str, Any]:
    """Return the route options that declare a file of `media_type` as the response."""
    schema = {"type": "object"} if media_type.endswith("json") else {"type": "string"}
    return {"response_class": Response, "responses": {200: {"content": {media_type: {"schema": schema}}}}}
