"""Who is making a request."""

import hashlib
from dataclasses import dataclass

from bidhall_server.db.models import StaffRole


@dataclass(frozen=True)
class Principal:
    """A team, one of its students, a member of staff, or the public."""

    name: str
    """The name of the team or of the member of staff."""
    token_hash: str | None = None
    team_id: int | None = None
    student_id: str | None = None
    staff_role: StaffRole | None = None
    is_projected: bool = False
    """Whether the response may be shown to a room, and so must leave out students' names."""

    @property
    def is_staff(self) -> bool:
        return self.staff_role is not None

    @property
    def is_authenticated(self) -> bool:
        return self.token_hash is not None


PUBLIC = Principal("the public")


def hash_token(token: str) -> str:
    # A token is 160 random bits, not a password, so a fast hash without a salt is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
