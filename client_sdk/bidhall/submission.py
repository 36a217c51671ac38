"""`submit`: hand in an agent's code, and wait for its validation game."""

import os
import sys
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

import msgspec

from bidhall.api_client import Client
from bidhall.archive import AgentArchive, pack_path
from bidhall.archive.limits import format_size
from bidhall.errors import ApiError, BidhallError, ConnectError
from bidhall.formatting import strip_control_characters

VALIDATION_TIMEOUT_SECONDS = 600.0
MIN_POLL_SECONDS = 0.2
MAX_POLL_SECONDS = 2.0
MAX_LISTED_OMISSIONS = 20
_GATEWAY_STATUSES = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


class Submission(msgspec.Struct, frozen=True, kw_only=True):
    """One version of a team's code, as the server stores it."""

    id: int
    competition: str
    team: str
    version: int
    name: str
    sha256: str
    status: Literal["validating", "accepted", "failed"]
    message: str | None = None
    log: str | None = None
    """What the agent printed in its validation game, with any traceback."""
    assignment: str | None = None
    attempt: int | None = None
    """The number of the attempt at `assignment` that this submission spent, from 1."""
    attempts: int | None = None
    late_days: int = 0


class SubmissionError(BidhallError):
    """A stored `submission` failed its validation, or the result did not arrive in time."""

    def __init__(self, message: str, submission: Submission) -> None:
        super().__init__(message)
        self.submission = submission


def _print_message(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def submit(
    path: str | os.PathLike[str],
    server: str | None = None,
    token: str | None = None,
    *,
    competition: str | None = None,
    assignment: str | None = None,
    timeout: float = VALIDATION_TIMEOUT_SECONDS,
    log_message: Callable[[str], None] = _print_message,
) -> Submission:
    """Upload the Python file, directory or zip at `path`, and return the submission once it is accepted.

    `server` and `token` default to `BIDHALL_SERVER` and `BIDHALL_TOKEN`. `competition` is needed if several
    take submissions. With `assignment`, an accepted submission spends one attempt at that stage.
    `log_message` receives each line of progress, and the log of a failed validation.

    Raises `ArchiveError` if the files cannot be packed, `ConnectError` or `ApiError` if the upload fails,
    and `SubmissionError` if the validation fails or takes more than `timeout` seconds.
    """
    for option, value in (("--competition", competition), ("--assignment", assignment)):
        if value is not None and not value.strip():
            raise ConnectError(f"{option} is empty; give a name, or leave the option out")
    if not (token := token or os.environ.get("BIDHALL_TOKEN")):
        raise ConnectError("a token is needed: give yours with --token, or set BIDHALL_TOKEN")

    def log_lines(text: str) -> None:
        for line in text.splitlines():
            log_message(strip_control_characters(line.expandtabs(4)))

    archive = pack_path(Path(path))
    log_lines(describe_archive(archive))
    with Client(server, token) as client:
        submission = _upload_archive(client, archive, competition, assignment)
        log_lines(f"Uploaded version {submission.version}. Waiting for its validation game...")
        try:
            submission = _wait_for_validation(client, submission, timeout)
        except KeyboardInterrupt:
            log_lines(f"Interrupted: {_describe_pending(client, submission)}.")
            raise
    if submission.status == "failed":
        log_lines(submission.log or "")
        cause = strip_control_characters(submission.message or "no reason was given").rstrip(". ")
        raise SubmissionError(
            f"version {submission.version} failed: {cause}. "
            "It spent no attempt and replaced no accepted version.",
            submission,
        )
    log_lines(_describe_acceptance(submission))
    return submission


def describe_archive(archive: AgentArchive) -> str:
    """Return the lines that tell a user what `archive` holds and what was left out."""
    files = _format_count(archive.file_count, "file")
    lines = [f"Packed {archive.name}: {files}, {format_size(len(archive.data))}."]
    lines += [f"Left out {omission}" for omission in archive.omitted[:MAX_LISTED_OMISSIONS]]
    if (unlisted_count := len(archive.omitted) - MAX_LISTED_OMISSIONS) > 0:
        lines.append(f"Left out {_format_count(unlisted_count, 'more path')}.")
    return "\n".join(lines)


def _upload_archive(
    client: Client, archive: AgentArchive, competition: str | None, assignment: str | None
) -> Submission:
    """Upload `archive` once. A failure is not retried, because a second copy could spend a second attempt."""
    files = [(f"{archive.name}.zip", archive.data)]
    try:
        response = client.upload_files("/submissions", files, competition=competition, assignment=assignment)
    except (ApiError, ConnectError) as error:
        if isinstance(error, ApiError) and error.status not in _GATEWAY_STATUSES:
            raise
        raise ConnectError(
            f"{str(error).rstrip('.')}. "
            f"In case the upload arrived, see {client.address.url}/me before submitting again."
        ) from None
    return _parse_submission(response, client)


def _wait_for_validation(client: Client, submission: Submission, timeout: float) -> Submission:
    """Poll until `submission` is accepted or has failed. A restart of the server is waited out."""
    deadline, interval, last_error = time.monotonic() + timeout, MIN_POLL_SECONDS, ""
    while submission.status == "validating":
        if time.monotonic() >= deadline:
            message = f"no result after {timeout:g} s{last_error}; {_describe_pending(client, submission)}"
            raise SubmissionError(message, submission)
        time.sleep(interval)
        interval = min(interval * 1.3, MAX_POLL_SECONDS)
        try:
            submission, last_error = (
                _parse_submission(client.get(f"/submissions/{submission.id}"), client),
                "",
            )
        except (ApiError, ConnectError) as error:
            if isinstance(error, ApiError) and not _is_transient(error.status):
                raise SubmissionError(
                    f"{error}; {_describe_pending(client, submission)}", submission
                ) from None
            last_error = f" ({error})"
    return submission


def _is_transient(status: int) -> bool:
    return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR


def _parse_submission(response: Any, client: Client) -> Submission:
    try:
        return msgspec.convert(response, Submission)
    except msgspec.ValidationError as error:
        raise ConnectError(f"{client.address.url} did not answer with a submission: {error}") from None


def _describe_pending(client: Client, submission: Submission) -> str:
    return (
        f"version {submission.version} is stored, so do not submit it again; "
        f"its result will be at {client.address.url}/me"
    )


def _describe_acceptance(submission: Submission) -> str:
    lines = [
        f"Version {submission.version} was accepted for {submission.team} in {submission.competition} "
        f"(SHA-256 {submission.sha256[:12]})."
    ]
    if submission.attempt is not None:
        lateness = f"{_format_count(submission.late_days, 'day')} late" if submission.late_days else "on time"
        lines.append(
            f"It spent attempt {submission.attempt} of {submission.attempts} "
            f"at {submission.assignment}, {lateness}."
        )
    elif submission.assignment is not None:
        lines.append(f"It spent no attempt at {submission.assignment}.")
    if submission.message and submission.message.lower().rstrip(".") != "accepted":
        lines.append(submission.message)
    return "\n".join(lines)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
