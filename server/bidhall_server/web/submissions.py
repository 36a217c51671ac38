"""A team's upload form and list of submissions, and the page of one submission."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Path, Request, Response, UploadFile, WebSocket

from bidhall.archive import MAX_ARCHIVE_BYTES, MAX_FILE_COUNT
from bidhall_server.course.principal import Principal
from bidhall_server.db.models import MAX_ID
from bidhall_server.dependencies import AuthenticatedPrincipal, ServicesDep
from bidhall_server.errors import RequestError
from bidhall_server.schemas.competition_config import ShortText
from bidhall_server.services.container import Services
from bidhall_server.web.broadcast import Region, stream_region
from bidhall_server.web.rendering import Context, redirect_to, render_page

router = APIRouter()
MAX_OWN_SUBMISSIONS = 20
SubmissionId = Annotated[int, Path(ge=0, le=MAX_ID)]


def load_upload_form(services: Services) -> Context:
    return {
        "accepting_competitions": services.submissions.list_accepting_competitions(),
        "sandbox": services.submissions.find_sandbox(),
        "max_archive_mib": MAX_ARCHIVE_BYTES >> 20,
        "max_file_count": MAX_FILE_COUNT,
    }


def load_own_submissions(services: Services, principal: Principal) -> Context:
    submissions = services.submissions.list_submissions(principal, None, None, MAX_ID, MAX_OWN_SUBMISSIONS)
    return {"submissions": submissions}


def load_submission(services: Services, principal: Principal, submission_id: int) -> Context:
    return {"submission": services.submissions.get_submission(principal, submission_id)}


OWN_SUBMISSIONS = Region("live/own_submissions.html", load_own_submissions, is_stored=True)
SUBMISSION = Region("live/submission.html", load_submission, is_stored=True)


@router.post("/me/submissions")
async def submit_agent(
    request: Request,
    services: ServicesDep,
    principal: AuthenticatedPrincipal,
    files: Annotated[list[UploadFile] | None, File()] = None,
    competition: Annotated[ShortText, Form()] = "",
    assignment: Annotated[ShortText, Form()] = "",
) -> Response:
    # A browser sends an empty file input as a part without a filename.
    uploads = [(file.filename, await file.read()) for file in files or () if file.filename]
    if not uploads:
        raise RequestError("files: none was uploaded; choose a Python file, a zip file or a directory")
    submission = await services.submissions.submit_agent(
        principal, uploads, competition or None, assignment or None
    )
    return redirect_to(request, f"/submissions/{submission.id}")


@router.get("/submissions/{submission_id}")
def show_submission(
    request: Request, services: ServicesDep, principal: AuthenticatedPrincipal, submission_id: SubmissionId
) -> Response:
    return render_page(request, "submission.html", **load_submission(services, principal, submission_id))


@router.websocket("/watch/me/submissions")
async def watch_own_submissions(socket: WebSocket, principal: AuthenticatedPrincipal) -> None:
    await stream_region(socket, OWN_SUBMISSIONS, principal)


@router.websocket("/watch/submissions/{submission_id}")
async def watch_submission(
    socket: WebSocket, principal: AuthenticatedPrincipal, submission_id: SubmissionId
) -> None:
    await stream_region(socket, SUBMISSION, principal, submission_id)
