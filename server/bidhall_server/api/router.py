"""The router of everything under /api."""

from fastapi import APIRouter, Depends, Request
from fastapi.dependencies.utils import get_flat_params

from bidhall.errors import brief, suggest_name
from bidhall_server.api.openapi import BEARER_SCHEME, ERROR_RESPONSES
from bidhall_server.api.routes import competitions, games, staff, stages, submissions, system, teams
from bidhall_server.errors import RequestError


def create_api_router() -> APIRouter:
    dependencies = [BEARER_SCHEME, Depends(_reject_unknown_parameters)]
    router = APIRouter(prefix="/api", dependencies=dependencies, responses=ERROR_RESPONSES)
    for module in (competitions, stages, games, submissions, teams, staff, system):
        router.include_router(module.router)
    return router


async def _reject_unknown_parameters(request: Request) -> None:
    """Refuse a query parameter that the route does not declare. FastAPI would ignore a misspelt filter."""
    if not request.query_params:
        return
    parameters = get_flat_params(request.scope["route"].dependant)
    known_names = [parameter.alias for parameter in parameters if parameter.alias not in request.path_params]
    for name in request.query_params:
        if name not in known_names:
            raise RequestError(
                f"{brief(name)} is not a query parameter of this route; {suggest_name(name, known_names)}"
            )
