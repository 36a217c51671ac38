"""Issuing and revoking tokens. A token is shown once, when it is issued, and stored only as a hash."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import select

from bidhall_server.course.principal import hash_token
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import StaffRow, StudentRow, TeamRow
from bidhall_server.errors import ConflictError

_PREFIXES = {TeamRow: "team", StudentRow: "student", StaffRow: "staff"}


@dataclass
class IssuedTokens:
    """The tokens that one change has issued."""

    by_name: dict[str, str] = field(default_factory=dict)
    """Of teams or of staff."""
    by_student_id: dict[str, str] = field(default_factory=dict)

    def issue_token(self, holder: TeamRow | StudentRow | StaffRow) -> None:
        """Give `holder` a new token, which replaces any that it has."""
        token = f"{_PREFIXES[type(holder)]}_{secrets.token_hex(20)}"
        holder.token_hash = hash_token(token)
        if isinstance(holder, StudentRow):
            self.by_student_id[holder.student_id] = token
        else:
            self.by_name[holder.name] = token


def rotate_team_tokens(transaction: Transaction, teams: Iterable[TeamRow]) -> IssuedTokens:
    """Replace the tokens of `teams` and of their members, and lift any revocation."""
    tokens = IssuedTokens()
    for team in teams:
        team.revoked = False
        members = list_members(transaction, team)
        if team.from_roster and not members:
            raise ConflictError(f"the team {team.name} has no students left, so it gets no token")
        tokens.issue_token(team)
        for student in members:
            tokens.issue_token(student)
        transaction.log_change(f"rotated the token of the team {team.name}")
    return tokens


def revoke_team_tokens(transaction: Transaction, teams: Iterable[TeamRow]) -> None:
    """Leave `teams` and their members without tokens until they are rotated."""
    for team in teams:
        team.token_hash, team.revoked = None, True
        for student in list_members(transaction, team):
            student.token_hash = None
        transaction.log_change(f"revoked the token of the team {team.name}")


def rotate_student_tokens(transaction: Transaction, students: Iterable[StudentRow]) -> IssuedTokens:
    tokens = IssuedTokens()
    for student in students:
        team = transaction.session.get_one(TeamRow, student.team_id)
        if team.revoked:
            raise ConflictError(f"{student.student_id} is in the revoked team {team.name}; rotate the team")
        tokens.issue_token(student)
        transaction.log_change(f"rotated the token of the student {student.student_id}")
    return tokens


def revoke_student_tokens(transaction: Transaction, students: Iterable[StudentRow]) -> IssuedTokens:
    """Leave `students` without tokens. They may know their team's token, so that is retired too."""
    tokens, students = IssuedTokens(), list(students)
    for team_id in {student.team_id for student in students}:
        retire_team_token(transaction, transaction.session.get_one(TeamRow, team_id), tokens)
    for student in students:
        student.token_hash = None
        tokens.by_student_id.pop(student.student_id, None)
        transaction.log_change(f"revoked the token of the student {student.student_id}")
    return tokens


def retire_team_token(transaction: Transaction, team: TeamRow, tokens: IssuedTokens) -> None:
    """End the shared token of `team`, and add to `tokens` what its members need instead."""
    if team.token_hash is None:
        return
    team.token_hash = None
    members = list_members(transaction, team)
    for student in members:
        if student.token_hash is None:
            tokens.issue_token(student)
    if not members and not team.from_roster:
        tokens.issue_token(team)


def list_members(transaction: Transaction, team: TeamRow) -> list[StudentRow]:
    return list(transaction.session.scalars(select(StudentRow).where(StudentRow.team_id == team.id)))
