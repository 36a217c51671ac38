"""Routes for whole competitions."""

from fastapi import APIRouter, Response

from bidhall.plugins import DEFAULT_GAME
from bidhall_server.api.openapi import declare_download
from bidhall_server.dependencies import OptionalPrincipal, ServicesDep, StaffPrincipal
from bidhall_server.downloads import create_download
from bidhall_server.import_export.gradebooks import GradebookFormat
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.schemas.competitions import (
    CompetitionFileRequest,
    CompetitionFileResponse,
    CompetitionResponse,
    ScrimmageRequest,
    StageResponse,
    WithdrawalRequest,
)

router = APIRouter(tags=["competitions"])
TOML_MEDIA_TYPE = "application/toml"


@router.get("/competitions")
async def list_competitions(services: ServicesDep, principal: OptionalPrincipal) -> list[CompetitionResponse]:
    """List every competition, newest first."""
    return services.competitions.list_competitions(principal)


@router.post("/competitions", status_code=201)
async def create_competition(
    services: ServicesDep, principal: StaffPrincipal, request: CompetitionFileRequest
) -> CompetitionResponse:
    """Create a competition from its TOML file."""
    return await services.competitions.create_competition(principal, request)


@router.get("/competition-example", **declare_download(TOML_MEDIA_TYPE))
def get_example(services: ServicesDep, _: OptionalPrincipal, game: ShortText = DEFAULT_GAME) -> Response:
    """Download a commented competition file to start from."""
    return create_download(
        services.competitions.get_example_file(game).encode(), TOML_MEDIA_TYPE, "competition.toml"
    )


@router.get("/competitions/{competition}")
async def get_competition(
    services: ServicesDep, principal: OptionalPrincipal, competition: str
) -> CompetitionResponse:
    """Get one competition's settings and stages."""
    return services.competitions.get_competition(principal, competition)


@router.put("/competitions/{competition}")
async def update_competition(
    services: ServicesDep, principal: StaffPrincipal, competition: str, request: CompetitionFileRequest
) -> CompetitionResponse:
    """Change a competition to match its file. Settings that decide a started stage's scores cannot change."""
    return await services.competitions.update_competition(principal, competition, request)


@router.get("/competitions/{competition}/file")
def get_source(services: ServicesDep, _: StaffPrincipal, competition: str) -> CompetitionFileResponse:
    """Get the competition's file as it was last saved, with its version."""
    return services.competitions.get_file(competition)


@router.get("/competitions/{competition}/rules", **declare_download(TOML_MEDIA_TYPE))
async def get_rules(services: ServicesDep, principal: OptionalPrincipal, competition: str) -> Response:
    """Download the public rules, as a file for `bidhall play --rules`."""
    rules = services.competitions.get_public_rules(principal, competition)
    name = services.competitions.get_competition(principal, competition).name
    return create_download(rules.encode(), TOML_MEDIA_TYPE, f"{name}.toml")


@router.post("/competitions/{competition}/games", status_code=201)
async def start_games(
    services: ServicesDep, principal: StaffPrincipal, competition: str, request: ScrimmageRequest
) -> StageResponse:
    """Start unranked games now, as a new scrimmage. House agents fill the empty seats."""
    return await services.stages.start_scrimmage(principal, competition, request)


@router.post("/competitions/{competition}/withdrawals", status_code=204)
async def withdraw_team(
    services: ServicesDep, principal: StaffPrincipal, competition: str, request: WithdrawalRequest
) -> None:
    """Remove a team from every stage that has not closed. House agents take its seats."""
    await services.competitions.set_withdrawn(principal, competition, request)


@router.get("/competitions/{competition}/grades.csv", **declare_download("text/csv"))
def get_grades(
    services: ServicesDep, principal: StaffPrincipal, competition: str, format: GradebookFormat = "plain"
) -> Response:
    """Download each student's points in each graded stage, in a file that Canvas or Moodle imports."""
    name = services.competitions.get_competition(principal, competition).name
    return create_download(services.results.export_gradebook(name, format), "text/csv", f"{name}-grades.csv")
