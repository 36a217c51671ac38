"""The staff's console."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile, WebSocket
from fastapi.concurrency import run_in_threadpool

from bidhall.files import MAX_SCENARIO_FILES, MAX_SETTINGS_BYTES
from bidhall.formatting import strip_control_characters
from bidhall.plugins import DEFAULT_GAME
from bidhall_games import list_game_names
from bidhall_server.course.connect_lines import format_connect_line
from bidhall_server.course.principal import Principal
from bidhall_server.db.models import MAX_ID
from bidhall_server.dependencies import BeforeId, ServerUrl, ServicesDep, StaffPrincipal, get_staff_principal
from bidhall_server.schemas.accounts import NamesRequest, RosterOptions, TokensResponse
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.schemas.competitions import CompetitionFileRequest, ScrimmageRequest, StageCommand
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.rendering import Context, redirect_to, render_page

router = APIRouter(prefix="/console", dependencies=[Depends(get_staff_principal)])
LOG_PAGE_SIZE = 100
MAX_FILENAME_LENGTH = 200
TextField = Annotated[ShortText, Form()]
ListField = Annotated[list[ShortText] | None, Form(max_length=5000)]
CheckboxField = Annotated[bool, Form()]


def load_stage_controls(services: Services, principal: Principal) -> Context:
    return {
        "competitions": services.competitions.list_competitions(principal),
        "team_count": services.teams.count_active_teams(),
        "connected_count": len({agent.team for agent in services.teams.list_agents() if not agent.practice}),
        "running_count": services.games.count_running_games(),
    }


def load_team_list(services: Services, _: Principal) -> Context:
    return {"teams": services.teams.list_teams()}


STAGE_CONTROLS = Region("live/stage_controls.html", load_stage_controls, interval_seconds=0.5)
TEAM_LIST = Region("live/team_list.html", load_team_list)


def parse_competition_form(
    toml: Annotated[str, Form(max_length=MAX_SETTINGS_BYTES)],
    scenario: Annotated[list[UploadFile] | None, File(max_length=MAX_SCENARIO_FILES)] = None,
    version: Annotated[int | None, Form()] = None,
    confirm: TextField = "",
) -> CompetitionFileRequest:
    files = {_get_filename(upload): upload.file.read() for upload in scenario or () if upload.filename}
    request = CompetitionFileRequest(toml=toml.replace("\r\n", "\n"), version=version, confirm=confirm)
    return request.model_copy(update={"scenario": files})


CompetitionForm = Annotated[CompetitionFileRequest, Depends(parse_competition_form)]


@router.get("")
def show_console(request: Request, services: ServicesDep, principal: StaffPrincipal) -> Response:
    return render_page(request, "console/competitions.html", **load_stage_controls(services, principal))


@router.websocket("/watch/competitions")
async def watch_stage_controls(socket: WebSocket, principal: StaffPrincipal) -> None:
    await stream_region(socket, STAGE_CONTROLS, principal)


@router.get("/new")
def show_new_competition_form(
    request: Request, services: ServicesDep, game: ShortText = DEFAULT_GAME
) -> Response:
    toml = services.competitions.get_example_file(game)
    return render_page(request, "console/file.html", toml=toml, name=None, game=game, games=list_game_names())


@router.post("/new")
async def create_competition(
    request: Request, services: ServicesDep, principal: StaffPrincipal, form: CompetitionForm
) -> Response:
    await services.competitions.create_competition(principal, form)
    return redirect_to(request, "/console")


@router.get("/competitions/{competition}")
def show_competition_form(request: Request, services: ServicesDep, competition: str) -> Response:
    file = services.competitions.get_file(competition)
    return render_page(request, "console/file.html", toml=file.toml, version=file.version, name=competition)


@router.post("/competitions/{competition}")
async def update_competition(
    request: Request,
    services: ServicesDep,
    principal: StaffPrincipal,
    competition: str,
    form: CompetitionForm,
) -> Response:
    await services.competitions.update_competition(principal, competition, form)
    return redirect_to(request, "/console")


@router.post("/competitions/{competition}/games")
async def start_scrimmage(
    request: Request, services: ServicesDep, principal: StaffPrincipal, competition: str
) -> Response:
    await services.stages.start_scrimmage(principal, competition, ScrimmageRequest())
    return redirect_to(request, "/console")


@router.get("/competitions/{competition}/stages/{stage}")
def show_outlook(
    request: Request, services: ServicesDep, principal: StaffPrincipal, competition: str, stage: str
) -> Response:
    outlook = services.stages.get_outlook(principal, competition, stage)
    is_submitted = services.stages.get_stage(principal, competition, stage).is_submitted
    return render_page(
        request,
        "console/outlook.html",
        outlook=outlook,
        competition=competition,
        stage=stage,
        is_submitted=is_submitted,
    )


@router.get("/competitions/{competition}/stages/{stage}/regrade")
def show_regrade_form(
    request: Request, services: ServicesDep, principal: StaffPrincipal, competition: str, stage: str
) -> Response:
    stage_name = services.stages.get_stage(principal, competition, stage).name
    return render_page(request, "console/regrade.html", competition=competition, stage=stage_name)


@router.post("/competitions/{competition}/stages/{stage}/{command}")
async def run_stage_command(
    request: Request,
    services: ServicesDep,
    principal: StaffPrincipal,
    competition: str,
    stage: str,
    command: StageCommand,
    reason: TextField = "",
    confirm: TextField = "",
) -> Response:
    await services.stages.run_command(
        principal, competition, stage, command, MutationRequest(reason=reason, confirm=confirm)
    )
    return redirect_to(request, "/console")


@router.get("/teams")
def show_teams(request: Request, services: ServicesDep, principal: StaffPrincipal) -> Response:
    return render_page(request, "console/teams.html", **load_team_list(services, principal))


@router.websocket("/watch/teams")
async def watch_team_list(socket: WebSocket, principal: StaffPrincipal) -> None:
    await stream_region(socket, TEAM_LIST, principal)


@router.post("/roster")
async def import_roster(
    request: Request,
    services: ServicesDep,
    principal: StaffPrincipal,
    server_url: ServerUrl,
    file: UploadFile,
    apply: CheckboxField = False,
    drop_missing: CheckboxField = False,
    exclude: ListField = None,
    include: ListField = None,
    confirm: TextField = "",
) -> Response:
    options = RosterOptions(
        apply=apply, drop_missing=drop_missing, exclude=exclude or [], include=include or [], confirm=confirm
    )
    result = await services.teams.import_roster(
        principal, _get_filename(file), await file.read(), options, server_url
    )
    if apply:
        return _render_tokens(request, "The roster is imported", result, server_url)
    # In a thread, since a preview has a row for each student.
    return await run_in_threadpool(
        render_page, request, "console/preview.html", preview=result, options=options
    )


@router.post("/teams")
async def add_team(
    request: Request, services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, name: TextField
) -> Response:
    tokens = await services.teams.add_teams(principal, NamesRequest(names=[name]), server_url)
    return _render_tokens(request, "The team is added", tokens, server_url)


@router.post("/teams/rotate")
async def rotate_team_tokens(
    request: Request, services: ServicesDep, principal: StaffPrincipal, server_url: ServerUrl, name: TextField
) -> Response:
    tokens = await services.teams.rotate_team_tokens(principal, NamesRequest(names=[name]), server_url)
    return _render_tokens(request, "The old tokens no longer work", tokens, server_url)


@router.get("/log")
def show_audit_log(request: Request, services: ServicesDep, before: BeforeId = MAX_ID) -> Response:
    entries = services.system.list_audit_entries(before, LOG_PAGE_SIZE + 1)
    next_id = entries[LOG_PAGE_SIZE - 1].id if len(entries) > LOG_PAGE_SIZE else None
    return render_page(
        request,
        "console/log.html",
        entries=entries[:LOG_PAGE_SIZE],
        next_id=next_id,
        is_first=before == MAX_ID,
    )


def _get_filename(upload: UploadFile) -> str:
    return strip_control_characters(upload.filename or "")[-MAX_FILENAME_LENGTH:]


def _render_tokens(request: Request, title: str, issued: TokensResponse, server_url: str) -> Response:
    tokens = issued.student_tokens or issued.tokens
    connect_lines = {holder: format_connect_line(server_url, token) for holder, token in tokens.items()}
    data_url = f"data:text/csv;base64,{b64encode(issued.mail_merge.encode()).decode()}"
    return render_page(
        request, "console/tokens.html", title=title, connect_lines=connect_lines, data_url=data_url
    )
