"""Responses for submissions, the sandbox and similarity reports."""

from datetime import datetime
from typing import Literal

from bidhall_server.db.models import SubmissionStatus
from bidhall_server.schemas.base import Schema


class SubmissionResponse(Schema):
    id: int
    competition: str | None
    """Null, like `team`, for a staff agent."""
    team: str | None
    game: str
    version: int
    name: str
    sha256: str
    """Of the files' paths and contents, as the server computed it."""
    size: int
    submitted: datetime
    sender: str
    status: SubmissionStatus
    message: str
    """The outcome of the validation game."""
    log: str
    """What the agent wrote to standard error during validation. Lists leave it empty."""
    assignment: str | None
    """The assignment that it was submitted to or, failing that, the last one that graded it."""
    attempt: int | None
    """Its attempt at `assignment`, from 1, of `attempts`."""
    attempts: int | None
    late_days: int


class SandboxResponse(Schema):
    """What a submission can use."""

    runtimes: dict[str, str]
    packages: dict[str, str]
    """The installed Python packages, with their versions."""
    memory_mb: int
    max_processes: int


class SimilarityMatch(Schema):
    team: str
    submission_id: int
    version: int
    other: str
    """Another team, or a built-in agent."""
    other_submission_id: int | None
    """Null for a built-in agent."""
    similarity: float
    """The share of answers that are alike, from 0 to 1."""


class SimilarityResponse(Schema):
    """Submissions that answer alike. A match is a reason to read the code, and changes no grade."""

    state: Literal["running", "finished", "failed"]
    started: datetime
    completed: int
    total: int
    error: str | None
    matches: list[SimilarityMatch]
    unchanged_starters: list[str]
    """The teams whose submission plays exactly as a starter agent does. They are not listed in `matches`."""
