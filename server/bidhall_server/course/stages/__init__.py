"""One class for each kind of stage. Everything that differs between the kinds is defined here."""

from bidhall_server.course.stages.assignment import AssignmentStage
from bidhall_server.course.stages.base import Competition, Stage
from bidhall_server.course.stages.ladder import LadderStage
from bidhall_server.course.stages.submitted_assignment import SubmittedAssignmentStage
from bidhall_server.course.stages.tournament import FinalStage, ScrimmageStage, TournamentStage

STAGE_CLASSES: dict[tuple[str, str], type[Stage]] = {
    ("assignment", "connected"): AssignmentStage,
    ("assignment", "submitted"): SubmittedAssignmentStage,
    ("ladder", "submitted"): LadderStage,
    **{
        (kind, agents): cls
        for kind, cls in (
            ("scrimmage", ScrimmageStage),
            ("qualifying", TournamentStage),
            ("final", FinalStage),
        )
        for agents in ("connected", "submitted")
    },
}
"""By a stage's `kind` and `agents`."""

__all__ = [
    "STAGE_CLASSES",
    "AssignmentStage",
    "Competition",
    "LadderStage",
    "Stage",
    "SubmittedAssignmentStage",
    "TournamentStage",
]
