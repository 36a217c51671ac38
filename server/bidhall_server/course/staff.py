"""Staff accounts and their roles."""

from collections.abc import Iterable

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from bidhall.errors import brief
from bidhall_server.course.snapshot import Course
from bidhall_server.course.tokens import IssuedTokens
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import StaffRole, StaffRow
from bidhall_server.errors import ConflictError, NotFoundError
from bidhall_server.names import clean_name, get_name_key

ADMIN_NAME = "admin"
MAX_STAFF = 5000


def add_staff(transaction: Transaction, names: Iterable[str], role: StaffRole) -> IssuedTokens:
    tokens = IssuedTokens()
    members = {member.key: member for member in transaction.session.scalars(select(StaffRow))}
    for name in map(clean_name, names):
        if (key := get_name_key(name)) in members:
            raise ConflictError(
                f"{name!r} is the name of the staff member {members[key].name!r}; letter case and spacing "
                "do not tell names apart"
            )
        if len(members) >= MAX_STAFF:
            raise ConflictError(f"a server holds at most {MAX_STAFF} members of staff")
        members[key] = member = StaffRow(name=name, key=key, role=role)
        tokens.issue_token(member)
        transaction.session.add(member)
        transaction.log_change(f"added the {role} {name}")
    return tokens


def rotate_staff_tokens(transaction: Transaction, names: Iterable[str]) -> IssuedTokens:
    tokens = IssuedTokens()
    for member in _find_staff(transaction.session, names):
        tokens.issue_token(member)
        transaction.log_change(f"rotated the token of the staff member {member.name}")
    return tokens


def revoke_staff_tokens(transaction: Transaction, names: Iterable[str]) -> None:
    for member in _find_staff(transaction.session, names):
        member.token_hash = None
        transaction.log_change(f"revoked the token of the staff member {member.name}")
    _check_instructor_remains(transaction.session)


def set_staff_role(transaction: Transaction, names: Iterable[str], role: StaffRole) -> None:
    for member in _find_staff(transaction.session, names):
        member.role = role
        transaction.log_change(f"made {member.name} an {role}")
    _check_instructor_remains(transaction.session)


def issue_admin_token(session: Session, *, renew: bool) -> str | None:
    """Return a new instructor's token for `admin` if there is no staff yet or `renew` is set, else None."""
    transaction = Transaction(session, Course())
    if not session.scalar(select(exists(StaffRow))):
        return add_staff(transaction, [ADMIN_NAME], "instructor").by_name[ADMIN_NAME]
    if not renew:
        return None
    (admin,) = _find_staff(session, [ADMIN_NAME])
    admin.role = "instructor"
    return rotate_staff_tokens(transaction, [ADMIN_NAME]).by_name[ADMIN_NAME]


def _find_staff(session: Session, names: Iterable[str]) -> list[StaffRow]:
    """Return the members called `names`, each once. Raise `NotFoundError` for an unknown name."""
    members, found = {member.key: member for member in session.scalars(select(StaffRow))}, {}
    for name in names:
        if (key := get_name_key(name)) not in members:
            raise NotFoundError(f"there is no staff member {brief(name)}")
        found[key] = members[key]
    return list(found.values())


def _check_instructor_remains(session: Session) -> None:
    if not session.scalar(
        select(exists().where(StaffRow.role == "instructor", StaffRow.token_hash.is_not(None)))
    ):
        raise ConflictError("that would leave no instructor with a token; add another instructor first")
