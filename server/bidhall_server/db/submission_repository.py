"""Loading submissions as agents that a worker can run."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall_server.db.models import ArchiveRow, SubmissionRow
from bidhall_workers.game_job import AgentSource


def load_agent_sources(session: Session, submission_ids: Iterable[int]) -> dict[int, AgentSource]:
    """Return each of `submission_ids` with its archive, by id."""
    columns = (
        SubmissionRow.id,
        SubmissionRow.name,
        SubmissionRow.version,
        ArchiveRow.data,
        ArchiveRow.sha256,
    )
    rows = session.execute(select(*columns).join(ArchiveRow).where(SubmissionRow.id.in_(set(submission_ids))))
    return {row.id: AgentSource(f"{row.name} v{row.version}", row.data, row.sha256) for row in rows}
