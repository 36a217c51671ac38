"""Turning exceptions into responses: a page for a browser, and JSON for any other client."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from bidhall.errors import BidhallError
from bidhall_server.course.confirmation import ConfirmationRequiredError
from bidhall_server.db.database import TRANSIENT_ERRORS
from bidhall_server.errors import RequestError
from bidhall_server.schemas.base import Confirmation
from bidhall_server.web.rendering import render_error_page

MAX_DETAIL_LENGTH = 4000
MAX_REPORTED_FIELDS = 5


async def _handle_bidhall_error(request: Request, error: BidhallError) -> Response:
    status = error.status if isinstance(error, RequestError) else 422
    confirmation = error.confirmation if isinstance(error, ConfirmationRequiredError) else None
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return _create_response(request, status, str(error), headers, confirmation)


async def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    causes = (
        f"{'.'.join(map(str, each['loc'][1:])) or 'the body'}: {each['msg']}"
        for each in error.errors()[:MAX_REPORTED_FIELDS]
    )
    return _create_response(request, 422, "; ".join(causes), {})


async def _handle_http_exception(request: Request, error: HTTPException) -> Response:
    detail = "there is nothing at this address" if error.status_code == 404 else error.detail
    return _create_response(request, error.status_code, detail, error.headers or {})


async def _handle_database_error(request: Request, error: Exception) -> Response:
    detail = "the database is unavailable or its disk is full; try again shortly"
    return _create_response(request, 503, detail, {"Retry-After": "5"})


def _create_response(
    request: Request,
    status: int,
    detail: str,
    headers: Mapping[str, str],
    confirmation: Confirmation | None = None,
) -> Response:
    # The detail may quote a lone surrogate from a request's JSON, which UTF-8 cannot encode.
    detail = detail[:MAX_DETAIL_LENGTH].encode(errors="replace").decode()
    if "text/html" in request.headers.get("accept", ""):
        return render_error_page(request, status, detail, confirmation)
    extra_fields = {"confirmation": confirmation.model_dump()} if confirmation else {}
    return JSONResponse({"detail": detail, **extra_fields}, status, headers)


EXCEPTION_HANDLERS: dict[Any, Any] = {
    BidhallError: _handle_bidhall_error,
    RequestValidationError: _handle_validation_error,
    HTTPException: _handle_http_exception,
    **dict.fromkeys(TRANSIENT_ERRORS, _handle_database_error),
}
