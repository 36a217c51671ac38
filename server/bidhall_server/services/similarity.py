"""The staff's report of submissions that answer alike."""

from sqlalchemy import select

from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import Database
from bidhall_server.db.models import SubmissionRow
from bidhall_server.errors import ConflictError, NotFoundError
from bidhall_server.live.jobs.similarity import SimilarityRun, SimilarityRunner, Subject
from bidhall_server.schemas.submissions import SimilarityMatch, SimilarityResponse

STARTER_AGENT = "starter"
MIN_UNCHANGED_SIMILARITY = 0.999


class SimilarityService:
    def __init__(self, store: CourseStore, database: Database, runner: SimilarityRunner) -> None:
        self._store, self._database, self._runner = store, database, runner

    def start_report(self, competition_name: str) -> None:
        """Start comparing each team's newest and graded submissions. Call it on the event loop."""
        competition = self._store.course.get_competition(competition_name)
        if not competition.config.game_type.supports_similarity:
            raise ConflictError(
                f"{competition.config.game} has no similarity report, since honest agents answer alike in it"
            )
        if not (submission_ids := competition.list_graded_submission_ids()):
            raise ConflictError(f"{competition.name} has no accepted submission to compare")
        self._runner.start_run(competition, submission_ids)

    def find_report(self, competition_name: str) -> SimilarityResponse | None:
        """Return the competition's latest report since the server started, if there is one."""
        run = self._runner.runs.get(self._store.course.get_competition(competition_name).id)
        if run is None:
            return None
        matches, starter_teams = self._list_matches(run)
        return SimilarityResponse(
            state="failed" if run.error else "running" if run.pairs is None else "finished",
            started=run.started,
            completed=run.completed_count,
            total=len(run.subjects),
            error=run.error,
            matches=matches,
            unchanged_starters=starter_teams,
        )

    def get_report(self, competition_name: str) -> SimilarityResponse:
        if (report := self.find_report(competition_name)) is None:
            raise NotFoundError(
                f"no similarity report of {competition_name} has been started; POST to this path"
            )
        return report

    def _list_matches(self, run: SimilarityRun) -> tuple[list[SimilarityMatch], list[str]]:
        """Return the closest match of each team with each other team or built-in agent, and the starters."""
        if run.pairs is None:
            return [], []
        query = select(SubmissionRow).where(
            SubmissionRow.id.in_([each for each in run.subjects if isinstance(each, int)])
        )
        with self._database.open_session() as session:
            rows: dict[Subject, SubmissionRow] = {row.id: row for row in session.scalars(query)}
        teams = self._store.course.teams
        names = {subject: teams[row.team_id or 0].name for subject, row in rows.items()}
        # A built-in agent is named by a string, and goes second.
        pairs = [(b, a, score) if isinstance(a, str) else (a, b, score) for a, b, score in run.pairs]
        starters = {
            a for a, b, similarity in pairs if b == STARTER_AGENT and similarity >= MIN_UNCHANGED_SIMILARITY
        }
        matches: dict[frozenset[tuple[bool, str]], SimilarityMatch] = {}
        for first, second, similarity in sorted(pairs, key=lambda pair: -pair[2]):
            if first not in rows or starters & {first, second} or names[first] == names.get(second):
                continue
            match = SimilarityMatch(
                team=names[first],
                submission_id=rows[first].id,
                version=rows[first].version,
                other=names.get(second, str(second)),
                other_submission_id=rows[second].id if second in rows else None,
                similarity=similarity,
            )
            matches.setdefault(frozenset({(True, match.team), (second in rows, match.other)}), match)
        return list(matches.values()), sorted({names[subject] for subject in starters if subject in names})
