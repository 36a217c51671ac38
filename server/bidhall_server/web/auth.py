"""Signing in with a token, which the browser keeps in a cookie that no script can read."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from bidhall_server.dependencies import OptionalPrincipal, ServerUrl, ServicesDep
from bidhall_server.middleware.auth import COOKIE_NAME
from bidhall_server.web.rendering import get_path_prefix, redirect_to, render_page

router = APIRouter()
TEAM_SESSION_SECONDS = 30 * 86400
STAFF_SESSION_SECONDS = 12 * 3600
"""Shorter, since the staff sign in on lecture rooms' computers."""
MAX_PASTED_WORDS = 20


@router.get("/sign-in")
def show_sign_in_form(request: Request, _: OptionalPrincipal) -> Response:
    return render_page(request, "sign_in.html", message="")


@router.post("/sign-in")
def sign_in(
    request: Request,
    services: ServicesDep,
    _: OptionalPrincipal,
    server_url: ServerUrl,
    token: Annotated[str, Form()] = "",
) -> Response:
    for word in token.split()[-MAX_PASTED_WORDS:]:  # users also paste the whole `bidhall connect` line
        if holder := services.system.find_principal(word):
            response = redirect_to(request, "/console" if holder.is_staff else "/me")
            max_age = STAFF_SESSION_SECONDS if holder.is_staff else TEAM_SESSION_SECONDS
            response.set_cookie(COOKIE_NAME, word, max_age, **_get_cookie_options(request, server_url))
            return response
    message = "The server does not know that token. Copy it again, or ask the staff for a new one."
    return render_page(request, "sign_in.html", 401, message=message)


@router.post("/sign-out")
def sign_out(request: Request, _: OptionalPrincipal, server_url: ServerUrl) -> Response:
    response = redirect_to(request, "/")
    response.delete_cookie(COOKIE_NAME, **_get_cookie_options(request, server_url))
    return response


def _get_cookie_options(request: Request, server_url: str) -> dict[str, Any]:
    is_secure = server_url.startswith("https:")
    return {"path": get_path_prefix(request) or "/", "secure": is_secure, "httponly": True, "samesite": "lax"}
