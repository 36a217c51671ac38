"""Moving students between teams, with their credit and their tokens."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import select

from bidhall.errors import brief
from bidhall_server.course.allowances import inherit_allowances
from bidhall_server.course.tokens import IssuedTokens, retire_team_token
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import MembershipRow, StageRow, StudentRow, TeamRow
from bidhall_server.errors import ConflictError, NotFoundError
from bidhall_server.names import get_name_key


def find_students(transaction: Transaction, identifiers: Iterable[str]) -> list[StudentRow]:
    """Return the student that each of `identifiers` is the id, login, email or name of."""
    index = defaultdict(set)
    for student in transaction.session.scalars(select(StudentRow)):
        for text in filter(None, (student.student_id, student.login, student.email, student.name)):
            index[get_name_key(text)].add(student)
    students: dict[StudentRow, None] = {}
    for identifier in identifiers:
        if not (matches := index.get(get_name_key(identifier))):
            raise NotFoundError(f"there is no student {brief(identifier)}")
        if len(matches) > 1:
            student_ids = ", ".join(sorted(student.student_id for student in matches))
            raise ConflictError(f"{brief(identifier)} matches the students {student_ids}; give an email")
        students |= dict.fromkeys(matches)
    return list(students)


def move_students(
    transaction: Transaction, new_teams: Mapping[StudentRow, TeamRow | None], tokens: IssuedTokens
) -> None:
    """Enrol, move or (for None) drop each student in `new_teams`, and add new tokens to `tokens`."""
    session, teams = transaction.session, transaction.course.teams
    current = session.scalars(select(MembershipRow).where(MembershipRow.ended.is_(None)))
    memberships = {membership.student_id: membership for membership in current}
    left_team_ids, source_team_ids = set(), defaultdict(set)
    for student, team in new_teams.items():
        if membership := memberships.get(student.student_id):
            membership.ended = transaction.now
            left_team_ids.add(membership.team_id)
        if team is None:
            session.delete(student)
            continue
        if membership and not (team.id in teams and teams[team.id].has_students):
            source_team_ids[team.id].add(membership.team_id)
        student.team_id = team.id
        session.add_all(
            [student, MembershipRow(student_id=student.student_id, team_id=team.id, started=transaction.now)]
        )
        if student.token_hash is None:
            tokens.issue_token(student)
    inherit_allowances(transaction, source_team_ids)
    for team_id in sorted(left_team_ids):
        retire_team_token(transaction, session.get_one(TeamRow, team_id), tokens)


def undo_move(transaction: Transaction, student: StudentRow) -> IssuedTokens:
    """Return `student` to their previous team, and credit them as if they had never left it."""
    session, student_id = transaction.session, student.student_id
    query = select(MembershipRow).where(MembershipRow.student_id == student_id)
    memberships = session.scalars(query.order_by(MembershipRow.id.desc()).limit(2)).all()
    if len(memberships) < 2:
        raise ConflictError(f"the student {student_id} has no previous team, so there is no move to undo")
    mistaken, previous = memberships
    for stage in session.scalars(select(StageRow).where(StageRow.closed >= mistaken.started)):
        if stage.members and student_id in stage.members:
            stage.members = stage.members | {student_id: previous.team_id}
    student.team_id, previous.ended = previous.team_id, None
    session.delete(mistaken)
    tokens, left_team = IssuedTokens(), session.get_one(TeamRow, mistaken.team_id)
    retire_team_token(transaction, left_team, tokens)
    previous_name = transaction.course.teams[previous.team_id].name
    transaction.log_change(f"undid the move of {student_id} from {previous_name} to {left_team.name}")
    return tokens
