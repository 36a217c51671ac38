"""The FastAPI application."""

from urllib.parse import urlsplit

from fastapi import FastAPI, WebSocket
from starlette.middleware import Middleware

from bidhall import __version__, protocol
from bidhall_server.api.router import create_api_router
from bidhall_server.error_handlers import EXCEPTION_HANDLERS
from bidhall_server.middleware.auth import AuthMiddleware, get_bearer_token
from bidhall_server.middleware.body_limit import BodyLimitMiddleware
from bidhall_server.middleware.csrf import CsrfMiddleware
from bidhall_server.middleware.default_headers import DefaultHeadersMiddleware
from bidhall_server.middleware.path_prefix import PathPrefixMiddleware
from bidhall_server.middleware.rate_limit import RateLimitMiddleware
from bidhall_server.state import AppState
from bidhall_server.web.assets import GZIP_MIDDLEWARE
from bidhall_server.web.router import add_pages


def create_app(state: AppState) -> FastAPI:
    public_url = urlsplit(state.config.public_url or "")
    app = FastAPI(
        title="bidhall",
        version=__version__,
        summary="Competitions, games and records. Agents play over the WebSocket at /api/play.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's own pages load scripts from another host
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=EXCEPTION_HANDLERS,
        middleware=[
            Middleware(PathPrefixMiddleware, public_url.path),
            Middleware(CsrfMiddleware, public_url.netloc),
            Middleware(AuthMiddleware, state.services.system.find_principal),
            Middleware(RateLimitMiddleware),
            Middleware(BodyLimitMiddleware),
            Middleware(DefaultHeadersMiddleware),
            GZIP_MIDDLEWARE,
        ],
    )
    app.state.services, app.state.public_url = state.services, state.config.public_url

    @app.websocket(protocol.PATH)
    async def serve_agent(socket: WebSocket) -> None:
        await state.websocket_handler.serve_agent(socket, get_bearer_token(socket.headers))

    app.include_router(create_api_router())
    add_pages(app, state.services)
    return app
