"""Routes for submissions, staff agents and similarity reports."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Response, UploadFile
from starlette.concurrency import run_in_threadpool

from bidhall_server.api.openapi import declare_download
from bidhall_server.db.models import MAX_ID
from bidhall_server.dependencies import (
    AuthenticatedPrincipal,
    BeforeId,
    InstructorPrincipal,
    ServicesDep,
    StaffPrincipal,
)
from bidhall_server.downloads import create_download, create_file_download
from bidhall_server.schemas.competition_config import ShortText, Slug
from bidhall_server.schemas.submissions import SandboxResponse, SimilarityResponse, SubmissionResponse
from bidhall_server.services.submissions import Uploads

router = APIRouter(tags=["submissions"])
SubmissionId = Annotated[int, Path(ge=0, le=MAX_ID)]


@router.post("/submissions", status_code=201)
async def submit_agent(
    services: ServicesDep,
    principal: AuthenticatedPrincipal,
    files: list[UploadFile],
    competition: Annotated[ShortText | None, Form()] = None,
    assignment: Annotated[ShortText | None, Form()] = None,
) -> SubmissionResponse:
    """Store a new version of the team's agent, and start its validation. `files` is one zip file, one Python
    file, or a directory's files. With `assignment`, an accepted submission spends an attempt."""
    return await services.submissions.submit_agent(
        principal, await _read_uploads(files), competition, assignment
    )


@router.get("/submissions")
def list_submissions(
    services: ServicesDep,
    principal: AuthenticatedPrincipal,
    competition: ShortText | None = None,
    team: ShortText | None = None,
    before: BeforeId = MAX_ID,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[SubmissionResponse]:
    """List the submissions whose id is below `before`, newest first. A team gets only its own."""
    return services.submissions.list_submissions(principal, competition, team, before, limit)


@router.get("/submissions/{submission_id}")
def get_submission(
    services: ServicesDep, principal: AuthenticatedPrincipal, submission_id: SubmissionId
) -> SubmissionResponse:
    """Get one submission, with the outcome and the log of its validation."""
    return services.submissions.get_submission(principal, submission_id)


@router.get("/submissions/{submission_id}/archive", **declare_download("application/zip"))
def get_submission_archive(
    services: ServicesDep, principal: AuthenticatedPrincipal, submission_id: SubmissionId
) -> Response:
    """Download a submission's files."""
    data = services.submissions.get_archive(principal, submission_id)
    return create_download(data, "application/zip", f"submission-{submission_id}.zip")


@router.get("/competitions/{competition}/submissions.zip", **declare_download("application/zip"))
def export_submissions(
    services: ServicesDep, _: StaffPrincipal, competition: str, all_versions: bool = False
) -> Response:
    """Download each team's newest and graded submissions or, with `all_versions`, every one."""
    return create_file_download(
        lambda directory: services.submissions.export_submissions(
            competition, directory, all_versions=all_versions
        ),
        "application/zip",
    )


@router.post("/competitions/{competition}/similarity", status_code=202)
async def start_similarity_report(
    services: ServicesDep, _: StaffPrincipal, competition: str
) -> SimilarityResponse:
    """Start comparing the submissions with each other and with the built-in agents."""
    services.similarity.start_report(competition)
    return await run_in_threadpool(services.similarity.get_report, competition)


@router.get("/competitions/{competition}/similarity")
def get_similarity_report(services: ServicesDep, _: StaffPrincipal, competition: str) -> SimilarityResponse:
    """Get the progress or the result of the latest comparison since the server started."""
    return services.similarity.get_report(competition)


@router.post("/staff-agents", status_code=201)
async def upload_staff_agent(
    services: ServicesDep,
    principal: InstructorPrincipal,
    files: list[UploadFile],
    name: Annotated[Slug, Form()],
    game: Annotated[ShortText, Form()],
) -> SubmissionResponse:
    """Store an agent that a competition file can name as `staff:NAME`, once it is accepted."""
    return await services.submissions.upload_staff_agent(principal, await _read_uploads(files), name, game)


@router.get("/staff-agents")
def list_staff_agents(services: ServicesDep, _: StaffPrincipal) -> list[SubmissionResponse]:
    """List every version of every staff agent, newest first."""
    return services.submissions.list_staff_agents()


@router.get("/sandbox")
async def get_sandbox(services: ServicesDep, _: AuthenticatedPrincipal) -> SandboxResponse:
    """Get the runtimes, packages and limits of the sandbox in which submissions run."""
    return await services.submissions.get_sandbox()


async def _read_uploads(files: list[UploadFile]) -> Uploads:
    return [(file.filename or "", await file.read()) for file in files]
