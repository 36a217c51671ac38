"""The base classes and field types of requests and responses."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bidhall_server.schemas.competition_config import ShortText

Reason = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]*$")]
Names = Annotated[list[ShortText], Field(min_length=1, max_length=5000, examples=[["Alpha"]])]
TeamName = Annotated[ShortText, Field(examples=["Alpha"])]


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class MutationRequest(Schema):
    """A request that changes the course."""

    model_config = ConfigDict(extra="forbid")
    reason: Reason = ""
    """Why, for the audit log, which only the staff can read."""
    confirm: ShortText = ""
    """The `code` of the confirmation that an earlier answer to this request asked for."""


class ReasonRequiredRequest(MutationRequest):
    """A change that can affect a grade, and so requires a reason."""

    reason: Annotated[Reason, Field(min_length=1)]


class PointsLoss(Schema):
    """A grade that a change would lower."""

    student_id: str | None
    """Null for a team without students."""
    name: str
    stage: str
    before: float
    after: float | None
    """Null for no grade, as while a voided game waits to be played again."""


class Confirmation(Schema):
    """The consequences of a change, which is applied only when it is sent again with `code` as `confirm`."""

    code: str
    warnings: list[str]
    losses: list[PointsLoss]


class ErrorResponse(Schema):
    detail: str
    """What was wrong, as text for a person."""
    confirmation: Confirmation | None = None
    """Present if the change was refused only because it needs confirmation."""
