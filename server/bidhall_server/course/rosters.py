"""Applying a roster file to the course."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bidhall.errors import brief
from bidhall_server.course.memberships import move_students
from bidhall_server.course.teams import TeamDirectory, identifies_student
from bidhall_server.course.tokens import IssuedTokens
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import RosterExclusionRow, StudentRow, TeamRow
from bidhall_server.errors import ConflictError, RequestError
from bidhall_server.import_export.roster import MAX_STUDENTS, Roster, Student
from bidhall_server.names import MAX_NAME_LENGTH, get_name_key
from bidhall_server.schemas.accounts import (
    RosterChanges,
    RosterOptions,
    SkippedRowResponse,
    StudentChange,
    TeamRename,
)

_UNNAMED_TEAM = "Student"


def get_exclusions(session: Session, options: RosterOptions) -> set[str]:
    """Return the identifiers to exclude from an import: the stored ones, as `options` changes them."""
    stored = set(session.scalars(select(RosterExclusionRow.identifier)))
    included = _normalize_identifiers(options.include)
    if unknown := included - stored:
        raise RequestError(f"include: {brief(min(unknown))} is not excluded")
    return (stored | _normalize_identifiers(options.exclude)) - included


def import_roster(
    transaction: Transaction, roster: Roster, options: RosterOptions
) -> tuple[RosterChanges, IssuedTokens]:
    """Apply `roster`, and return what changed with the new tokens. Importing it again changes nothing."""
    _store_exclusions(transaction, roster, options)
    roster_import = _RosterImport(transaction, roster, options.drop_missing)
    roster_import.rename_teams()
    roster_import.add_teams()
    roster_import.update_students()
    return roster_import.changes, roster_import.tokens


class _RosterImport:
    """The state that the steps of one import share."""

    def __init__(self, transaction: Transaction, roster: Roster, drop_missing: bool) -> None:
        self.changes = RosterChanges(
            skipped=[SkippedRowResponse.model_validate(row) for row in roster.skipped]
        )
        self.tokens = IssuedTokens()
        self._transaction = transaction
        self._directory = TeamDirectory(transaction)
        rows = transaction.session.scalars(
            select(StudentRow).order_by(StudentRow.team_id, StudentRow.student_id)
        )
        self._enrolled = {row.student_id: row for row in rows}
        self._solo_ids = {student.student_id for student in roster.students if not student.team}
        self._students = list(self._name_solo_teams(roster.students))
        self._members_by_team: dict[str, list[Student]] = defaultdict(list)
        for student in self._students:
            self._members_by_team[student.team].append(student)
        self._dropped = self._find_dropped_students(roster, drop_missing)

    def rename_teams(self) -> None:
        """Rename each team whose members the file lists together under another name."""
        remaining_ids = defaultdict(set)
        for row in self._enrolled.values():
            if row not in self._dropped:
                remaining_ids[row.team_id].add(row.student_id)
        new_names = {}
        for name, members in self._members_by_team.items():
            if member_ids := {member.student_id for member in members if member.student_id in self._enrolled}:
                team = self._get_team(self._enrolled[min(member_ids)])
                if member_ids == remaining_ids[team.id] and team.name != name:
                    new_names[team] = name
        # A name that belongs to a team that keeps it means a move into that team.
        while blocked := [
            team
            for team, name in new_names.items()
            if (holder := self._directory.find_team(name)) and holder not in new_names
        ]:
            new_names = {team: name for team, name in new_names.items() if team not in blocked}
        self.changes.renamed_teams = [TeamRename(old_name=t.name, name=name) for t, name in new_names.items()]
        self._directory.rename_teams(new_names)

    def add_teams(self) -> None:
        self.changes.new_teams = [
            name for name in self._members_by_team if not self._directory.find_team(name)
        ]
        self._directory.add_teams(self.changes.new_teams, self.tokens, from_roster=True)

    def update_students(self) -> None:
        new_teams: dict[StudentRow, TeamRow | None] = dict.fromkeys(self._dropped)
        for row in self._dropped:
            self._transaction.log_change(f"dropped {row.student_id} from {self._get_team(row).name}")
        for name, members in self._members_by_team.items():
            team = self._directory.find_team(name)
            assert team is not None
            rows = [self._update_student(student, team) for student in members]
            new_teams |= {row: team for row in rows if row.team_id != team.id}
            is_new_solo_team = (
                team.id not in self._transaction.course.teams and rows[0].student_id in self._solo_ids
            )
            if is_new_solo_team or identifies_student(team.name, rows):
                self._directory.ensure_alias(team)
        move_students(self._transaction, new_teams, self.tokens)

    def _update_student(self, student: Student, team: TeamRow) -> StudentRow:
        """Copy the details of `student` to its row, keeping those that the file lacks, and report it."""
        student_id, log_change = student.student_id, self._transaction.log_change
        row = self._enrolled.get(student_id) or StudentRow(
            student_id=student_id, name="", email="", login="", ids={}
        )
        old_name = row.name if row.name and student.name not in ("", row.name) else None
        old_details = (row.name, row.email, row.login, row.ids)
        row.name, row.email = student.name or row.name, student.email or row.email
        row.login, row.ids = student.login or row.login, row.ids | student.ids
        old_team = self._get_team(row).name if student_id in self._enrolled else None
        change = StudentChange(
            student_id=student_id, name=student.name, old_name=old_name, old_team=old_team, team=team.name
        )
        if old_team is None:
            self.changes.new_students.append(change)
            log_change(f"enrolled {student_id} in {team.name}")
        elif row.team_id != team.id:
            self.changes.moved.append(change)
            log_change(f"moved {student_id} from {old_team} to {team.name}")
        elif old_details != (row.name, row.email, row.login, row.ids):
            self.changes.updated.append(change)
            log_change(f"updated the details of {student_id}")
        else:
            self.changes.unchanged += 1
        return row

    def _find_dropped_students(self, roster: Roster, drop_missing: bool) -> dict[StudentRow, None]:
        """Report the enrolled students who are not in `roster`, and return those to drop, in order."""
        listed_ids = {student.student_id for student in roster.students}
        listed_by_email = {student.email.lower(): student for student in roster.students if student.email}
        excluded = {row.excluded_as for row in roster.skipped if row.excluded_as}
        dropped: dict[StudentRow, None] = {}
        for row in (row for row in self._enrolled.values() if row.student_id not in listed_ids):
            team = self._get_team(row).name
            change = StudentChange(student_id=row.student_id, name=row.name, old_team=team, team=team)
            is_excluded = bool(
                excluded & _normalize_identifiers([row.student_id, row.login, row.email, *row.ids.values()])
            )
            (self.changes.excluded if is_excluded else self.changes.missing).append(change)
            if is_excluded or drop_missing:
                dropped[row] = None
            elif listed := listed_by_email.get(row.email.lower()):
                raise ConflictError(
                    f"line {listed.line}: {row.email} is enrolled with the id {row.student_id}, and here has "
                    f"{listed.student_id}; export the same id as before, or drop the missing students"
                )
        return dropped

    def _name_solo_teams(self, students: Sequence[Student]) -> Iterator[Student]:
        """Give each student without a team their current one or, if it is listed, a new one."""
        listed_keys = {get_name_key(student.team) for student in students}
        new_keys: set[str] = set()
        counters: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        for student in students:
            row = self._enrolled.get(student.student_id)
            if student.team:
                yield student
            elif row and self._get_team(row).key not in listed_keys:
                yield replace(student, team=self._get_team(row).name)
            else:
                stem = student.name[: MAX_NAME_LENGTH - len(f" {MAX_STUDENTS}")].strip() or _UNNAMED_TEAM
                for number in counters[get_name_key(stem)]:
                    name = f"{stem} {number}" if number > 1 or stem == _UNNAMED_TEAM else stem
                    key = get_name_key(name)
                    if key not in listed_keys and key not in new_keys and not self._directory.find_team(name):
                        break
                new_keys.add(key)
                yield replace(student, team=name)

    def _get_team(self, student: StudentRow) -> TeamRow:
        return self._directory.teams_by_id[student.team_id]


def _store_exclusions(transaction: Transaction, roster: Roster, options: RosterOptions) -> None:
    session, requested = transaction.session, _normalize_identifiers(options.exclude)
    matched = {row.excluded_as for row in roster.skipped}
    stored = set(session.scalars(select(RosterExclusionRow.identifier)))
    if unmatched := requested - matched - stored:
        raise RequestError(f"exclude: no row has the id, login or email {brief(min(unmatched))}")
    for identifier in sorted(requested - stored):
        session.add(RosterExclusionRow(identifier=identifier))
        transaction.log_change(f"excluded {identifier} from rosters")
    for identifier in sorted(_normalize_identifiers(options.include)):
        session.execute(delete(RosterExclusionRow).where(RosterExclusionRow.identifier == identifier))
        transaction.log_change(f"stopped excluding {identifier} from rosters")


def _normalize_identifiers(identifiers: Collection[str]) -> set[str]:
    return {identifier.strip().casefold() for identifier in identifiers} - {""}
