"""Rendering templates as pages."""

from typing import Any

import jinja2
from fastapi.requests import HTTPConnection
from fastapi.responses import HTMLResponse, RedirectResponse

from bidhall_games.base import get_game_type
from bidhall_games.plots import get_seat_colour
from bidhall_server.middleware.auth import find_request_principal
from bidhall_server.schemas.base import Confirmation
from bidhall_server.web import filters
from bidhall_server.web.assets import get_asset_path

Context = dict[str, Any]
# plotly writes inline styles, and exports a chart's image through a blob.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    format_number=filters.format_number,
    column_formatter=filters.create_column_formatter,
    format_count=filters.format_count,
    format_duration=filters.format_duration,
    casefold=str.casefold,
    css_percentage=filters.to_css_percentage,
)
templates.globals.update(
    asset_path=get_asset_path,
    game_type=get_game_type,
    seat_colour=get_seat_colour,
    build_query=filters.build_query,
)
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def get_path_prefix(request: HTTPConnection) -> str:
    return str(request.scope.get("root_path", ""))


def render_page(request: HTTPConnection, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """Render `template` with `context`, the path prefix as `root`, and the request's `principal`."""
    principal = find_request_principal(request.scope)
    html = templates.get_template(template).render(
        root=get_path_prefix(request), principal=principal, **context
    )
    return HTMLResponse(html, status, {"Content-Security-Policy": CONTENT_SECURITY_POLICY})


def render_error_page(
    request: HTTPConnection, status: int, message: str, confirmation: Confirmation | None = None
) -> HTMLResponse:
    if confirmation:
        return render_page(request, "console/confirm.html", status, confirmation=confirmation)
    if status == 401:
        return render_page(request, "sign_in.html", status, message="")
    return render_page(request, "error.html", status, status=status, message=message)


def redirect_to(request: HTTPConnection, path: str) -> RedirectResponse:
    return RedirectResponse(get_path_prefix(request) + path, 303)
