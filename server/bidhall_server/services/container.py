"""The set of services that a route or page is given."""

from dataclasses import dataclass

from bidhall_server.services.competitions import CompetitionService
from bidhall_server.services.games import GameService
from bidhall_server.services.records import RecordService
from bidhall_server.services.results import ResultService
from bidhall_server.services.similarity import SimilarityService
from bidhall_server.services.staff import StaffService
from bidhall_server.services.stages import StageService
from bidhall_server.services.submissions import SubmissionService
from bidhall_server.services.system import SystemService
from bidhall_server.services.teams import TeamService


@dataclass(frozen=True)
class Services:
    """A synchronous method may query the database, so call it from a thread unless it only reads memory."""

    competitions: CompetitionService
    stages: StageService
    results: ResultService
    games: GameService
    records: RecordService
    submissions: SubmissionService
    similarity: SimilarityService
    teams: TeamService
    staff: StaffService
    system: SystemService
