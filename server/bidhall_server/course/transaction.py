"""The context of one change to the course."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy.orm import Session

from bidhall_server.course.snapshot import Course
from bidhall_server.db.models import AuditEntryRow, get_current_time

SERVER_AUTHOR = "the server"


@dataclass
class Transaction:
    """A database transaction, with the course as it was when the transaction began."""

    session: Session
    course: Course
    author: str = SERVER_AUTHOR
    reason: str = ""
    now: datetime = field(default_factory=get_current_time)
    warnings: list[str] = field(default_factory=list)
    """Consequences that the author must confirm. The transaction is rolled back until they do."""

    def log_change(self, description: str) -> None:
        """Add `description` to the audit log."""
        self.session.add(AuditEntryRow(who=self.author, what=description, reason=self.reason))
