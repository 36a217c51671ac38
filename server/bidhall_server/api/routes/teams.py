"""Routes for teams, students, rosters and their tokens."""

from fastapi import APIRouter

from bidhall_server.dependencies import AuthenticatedPrincipal, ServerUrl, ServicesDep, StaffPrincipal
from bidhall_server.schemas.accounts import (
    AgentResponse,
    MeResponse,
    NamesRequest,
    RenameTeamRequest,
    RosterRequest,
    RosterResponse,
    TeamResponse,
    TokensResponse,
    UndoMoveRequest,
)

router = APIRouter(tags=["people"])


@router.get("/me")
async def get_me(services: ServicesDep, principal: AuthenticatedPrincipal) -> MeResponse:
    """Get whose token this is and, for a team, its connected agents, extensions and open assignments."""
    return services.teams.get_me(principal)


@router.get("/me/points")
def get_own_points(services: ServicesDep, principal: AuthenticatedPrincipal) -> dict[str, float]:
    """Get the points of this token's student, or else of its team, by `competition/stage`."""
    return services.results.get_own_points(principal)


@router.get("/agents")
async def list_agents(services: ServicesDep, _: StaffPrincipal) -> list[AgentResponse]:
    """List every connected agent."""
    return services.teams.list_agents()


@router.get("/teams")
def list_teams(services: ServicesDep, _: StaffPrincipal) -> list[TeamResponse]:
    """List every team, with its students and connected agents."""
    return services.teams.list_teams()


@router.post("/teams", status_code=201)
async def add_teams(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: NamesRequest
) -> TokensResponse:
    """Add teams: all of them, or none."""
    return await services.teams.add_teams(principal, request, server_url)


@router.post("/teams/rename", status_code=204)
async def rename_team(services: ServicesDep, principal: StaffPrincipal, request: RenameTeamRequest) -> None:
    """Rename a team. It keeps its games, points and tokens."""
    await services.teams.rename_team(principal, request)


@router.post("/teams/rotate")
async def rotate_teams(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: NamesRequest
) -> TokensResponse:
    """Give teams and their members new tokens. The old ones stop working at once, on open connections too."""
    return await services.teams.rotate_team_tokens(principal, request, server_url)


@router.post("/teams/revoke", status_code=204)
async def revoke_teams(services: ServicesDep, principal: StaffPrincipal, request: NamesRequest) -> None:
    """Leave teams and their members without tokens, until the teams are rotated."""
    await services.teams.revoke_team_tokens(principal, request)


@router.post("/students/rotate")
async def rotate_students(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: NamesRequest
) -> TokensResponse:
    """Give students new personal tokens. Each of `names` is an id, login, email or name."""
    return await services.teams.rotate_student_tokens(principal, request, server_url)


@router.post("/students/revoke")
async def revoke_students(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: NamesRequest
) -> TokensResponse:
    """Leave students without tokens. Teammates who had only the team's shared token get personal ones."""
    return await services.teams.revoke_student_tokens(principal, request, server_url)


@router.post("/students/undo-move")
async def undo_move(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: UndoMoveRequest
) -> TokensResponse:
    """Return a student to their previous team, and credit them as if they had never left it."""
    return await services.teams.undo_move(principal, request, server_url)


@router.post("/roster")
async def import_roster(
    services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, request: RosterRequest
) -> RosterResponse:
    """Preview a roster, or apply all of it. Existing tokens are kept, so it is safe to repeat."""
    return await services.teams.import_roster(
        principal, request.filename, request.content, request, server_url
    )
