"""Parsing and validation of roster files. docs/instructors/rosters.md describes the supported formats."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from bidhall.errors import brief
from bidhall_games.tabular.reader import SheetError, SheetRow, SheetTable, read_table
from bidhall_server.import_export.columns import (
    IDENTITY_FIELDS,
    Columns,
    find_columns,
    normalize_label,
    score_header,
)
from bidhall_server.names import InvalidNameError, clean_name, get_name_key

MAX_STUDENTS = 5000
MAX_FIELD_LENGTH = 200
"""The maximum number of characters in a student's name, id, login or email."""
MAX_REPORTED_ERRORS = 10

_ID_LABELS = {
    "sis": "student id",
    "canvas": "Canvas id",
    "login": "login",
    "email": "email",
    "identifier": "identifier",
}
"""The fields that can identify a student, most stable first, with their names in error messages."""
# In English, German, French and Spanish. Moodle's groups overview writes "no group" in the user's language.
_NO_TEAM_LABELS = {
    *("solo", "no group", "no groups", "no team", "none", "n/a", "-"),
    *("keine gruppe", "keine gruppen", "kein team"),
    *("aucun groupe", "pas de groupe", "sans groupe", "aucune équipe"),
    *("sin grupo", "sin grupos", "no hay grupos", "sin equipo"),
}
# Matches the output of `normalize_label`, with the endings of forms such as "Trainer/in" and "Profesor/a".
_STAFF_ROLE = re.compile(
    "(non)?editingteacher|teacher|instructor|ta|teachingassistant|grader|designer|observer"
    "|coursecreator|coursebuilder"
    "|(trainer|dozent|tutor|manager|kursersteller)(in)?((ohne|mit)bearbeitungsrecht)?"
    "|enseignante?(noneditr?(eur|ice))?|tuteur|tutrice|gestionnaire|createurdecours"
    "|profesora?((sin|con)permisodeedicion|noeditor)?|gestora?|tutora|creadordecursos?"
)
_TOTALS_LABEL = re.compile(r"([\d.,]+ )?((grand )?totals?|summe|gesamt):?( [\d.,]+)?", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>]+\.\w+")
# Punctuation that varies between spellings of one team name. Between digits it matters: "1-12" is not "11-2".
_OPTIONAL_PUNCTUATION = re.compile(r"(?<!\d)[-–_ .'’]|[-–_ .'’](?!\d)")
_CORRUPTED_VALUES = {
    re.compile(r"\d([.,]\d+)?E\+\d+"): "is a number that a spreadsheet has rounded",
    re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"): "was taken for a date by a spreadsheet",
    re.compile(r"#(N/A|NAME\?|REF!|VALUE!|DIV/0!|ERROR!)"): "is a spreadsheet's error",
}


class Student(Struct, frozen=True):
    """One student of a roster. A field that the file lacks is empty."""

    student_id: str
    """The first that the row has of: institution's id, Canvas's id, login, email, identifier and name."""
    name: str
    email: str = ""
    login: str = ""
    team: str = ""
    line: int = 0
    ids: dict[str, str] = {}
    """The ids that gradebooks match on: `sis` is the institution's, and `canvas` is Canvas's internal one."""


class SkippedRow(Struct, frozen=True):
    """A non-empty row that did not become a student."""

    line: int
    text: str
    """The person in the row, or else its cells."""
    reason: str
    excluded_as: str = ""
    """The entry of `excluded` that matched the row, if one did."""


class Roster(Struct, frozen=True):
    """The result of reading a roster file. Both lists are in file order."""

    students: list[Student]
    skipped: list[SkippedRow]


def read_roster(data: bytes, filename: str, excluded: Collection[str] = ()) -> Roster:
    """Parse `data`, a CSV or xlsx file. A student without a team has `team == ""`.

    `excluded` holds case-folded identifiers. A row is skipped without validation if its student id, Canvas
    id, login, email or GitHub Classroom identifier is among them, or its name in a file with none of those.
    Raises `SheetError` with `filename` and the line and cause of each error.
    """
    try:
        table = read_table(data, score_header)
        if not table.rows:
            raise SheetError("no row names the columns; add a header such as: Student ID, Name, Email, Team")
        return _parse_table(table, frozenset(excluded))
    except SheetError as error:
        raise SheetError(f"{filename}: {error}") from None


def _parse_table(table: SheetTable, excluded: Collection[str]) -> Roster:
    header, *rows = table.rows
    if len(rows) > MAX_STUDENTS:
        raise SheetError(f"it has {len(rows):,} rows; a roster has at most {MAX_STUDENTS:,}")
    columns = find_columns(header)
    header_fields = columns.get_fields(header)
    student_rows = []
    skipped = [SkippedRow(row.line, _join_cells(row), "is above the header") for row in table.preamble]
    for row in rows:
        fields = columns.get_fields(row)
        if fields == header_fields:
            skipped.append(SkippedRow(row.line, _join_cells(row), "repeats the header"))
        elif identifier := _find_excluded_identifier(fields, columns, excluded):
            text = _describe_row(row, fields, columns)
            skipped.append(SkippedRow(row.line, text, "was excluded by the staff", identifier))
        elif reason := _get_skip_reason(fields, columns):
            skipped.append(SkippedRow(row.line, _describe_row(row, fields, columns), reason))
        else:
            student_rows.append((row, fields))
    allows_blank_team = columns.allows_blank_team or not any(fields["team"] for _, fields in student_rows)
    index, errors = _StudentIndex(is_keyed_by_name=columns.indices.keys().isdisjoint(_ID_LABELS)), []
    for row, fields in student_rows:
        try:
            if not fields["team"] and not allows_blank_team:
                raise SheetError("the team is blank; write it on every row, or write solo")
            if duplicate := index.add_student(_parse_student(row.line, fields, columns)):
                text = _describe_row(row, fields, columns)
                skipped.append(SkippedRow(row.line, text, f"repeats line {duplicate.line}"))
        except (SheetError, InvalidNameError) as error:
            errors.append(f"line {row.line}: {error}")
    if not errors and not index.students:
        errors.append(f"there are no students under the header on line {header.line}")
        errors += [f"line {row.line} {row.reason}" for row in skipped]
    if len(errors) > MAX_REPORTED_ERRORS:
        errors[MAX_REPORTED_ERRORS:] = [f"and {len(errors) - MAX_REPORTED_ERRORS} more"]
    if errors:
        raise SheetError("\n".join(errors))
    return Roster(index.students, sorted(skipped, key=lambda row: row.line))


def _find_excluded_identifier(fields: Mapping[str, str], columns: Columns, excluded: Collection[str]) -> str:
    """Return the first identifier of the row that is in `excluded`, or an empty string."""
    values = [fields[field] for field in _ID_LABELS if field in columns.indices]
    # Stored identifiers are in NFC, which is slow to compute for an overlong value.
    identifiers = (
        unicodedata.normalize("NFC", value[: 4 * MAX_FIELD_LENGTH]).casefold()
        for value in values or [_get_full_name(fields, columns)]
    )
    return next((identifier for identifier in identifiers if identifier and identifier in excluded), "")


def _get_skip_reason(fields: Mapping[str, str], columns: Columns) -> str | None:
    """Return the reason that the row is not a student, or None if it is one."""
    if columns.is_canvas and not fields["sis"]:
        words = set(re.findall(r"\w+", _get_full_name(fields, columns).lower()))
        if words == {"points", "possible"}:
            return "is Canvas's row of maximum points"
        # Canvas's test student has a translated name, but always a login of 40 hexadecimal digits.
        if words == {"test", "student"} or re.fullmatch("[0-9a-f]{40}", fields["login"]):
            return "is Canvas's test student"
    identity = " ".join(filter(None, (fields[field] for field in IDENTITY_FIELDS)))
    if not any(map(str.isalnum, identity)):
        return "has no name, id, login or email"
    if _TOTALS_LABEL.fullmatch(identity):
        return "is a row of totals"
    if all(_STAFF_ROLE.fullmatch(normalize_label(role)) for role in re.split("[,;]", fields["role"])):
        return f"has the role {brief(fields['role'])}"
    return None


def _describe_row(row: SheetRow, fields: Mapping[str, str], columns: Columns) -> str:
    """Return the row's name and identifier for `SkippedRow.text`, or its cells if it has neither."""
    name = _get_full_name(fields, columns)
    identifier = next(filter(None, (fields[field] for field in _ID_LABELS)), "")
    text = f"{name} ({identifier})" if name and identifier and name != identifier else name or identifier
    return _sanitize_text(text) or _join_cells(row)


def _join_cells(row: SheetRow) -> str:
    return _sanitize_text(", ".join(filter(None, row.cells)))


def _sanitize_text(text: str) -> str:
    """Truncate unvalidated `text` and remove its control characters, so that it is safe to print."""
    return "".join(filter(str.isprintable, " ".join(text[:MAX_FIELD_LENGTH].split())))


def _parse_student(line: int, fields: Mapping[str, str], columns: Columns) -> Student:
    for field in (*IDENTITY_FIELDS, "team"):
        for pattern, cause in _CORRUPTED_VALUES.items():
            if pattern.fullmatch(fields[field]):
                raise SheetError(
                    f"{brief(fields[field])} {cause}; format the column as text, and enter it again"
                )
    values = {
        field: fields[field] and clean_name(fields[field], MAX_FIELD_LENGTH) for field in IDENTITY_FIELDS
    }
    ids = {field: values[field] for field in ("sis", "canvas") if values[field]}
    login, identifier = values["login"], values["identifier"]
    # GitHub Classroom's name is that of the student's GitHub profile, which may be unset or not linked yet.
    name = _get_full_name(values, columns) or identifier
    email = values["email"] or next(filter(_EMAIL.fullmatch, (login, identifier)), "")
    if email and not _EMAIL.fullmatch(email):
        raise SheetError(f"{brief(email)} is not an email address")
    student_id = values["sis"] or values["canvas"] or login.lower() or email.lower() or identifier
    if not student_id and (
        labels := [label for field, label in _ID_LABELS.items() if field in columns.indices]
    ):
        raise SheetError(f"{brief(name)} has no {' or '.join(labels)}; give one, or delete the line")
    if not name and not columns.indices.keys().isdisjoint({"name", "first", "last"}):
        raise SheetError(f"{brief(student_id)} has no name; give one, or delete the line")
    return Student(student_id or name, name, email, login, _parse_team(fields["team"], columns), line, ids)


def _get_full_name(fields: Mapping[str, str], columns: Columns) -> str:
    """Return the name, given name first. With only one of `first` and `last`, `name` may be the other."""
    first, last, name = fields["first"], fields["last"], fields["name"]
    if columns.is_canvas and name.count(",") == 1:
        last, first = name.split(",")
    elif name and not (first and last):
        return name if first + last in name else f"{first} {name} {last}".strip()
    return f"{first.strip()} {last.strip()}".strip()


def _parse_team(text: str, columns: Columns) -> str:
    if not text or text.casefold() in _NO_TEAM_LABELS:
        return ""
    if columns.has_group_lists and ", " in text:
        raise SheetError(
            f"{brief(text)} lists several groups; keep one, or call the column Team if it is one name"
        )
    team = clean_name(text)
    if _EMAIL.search(team):
        raise SheetError(f"the team {brief(team)} holds an email address, and team names are public")
    return team


class _StudentIndex:
    """The students parsed so far, indexed to detect duplicate rows and inconsistent team spellings."""

    def __init__(self, is_keyed_by_name: bool) -> None:
        self.students: list[Student] = []
        self._is_keyed_by_name = is_keyed_by_name
        self._by_id: dict[tuple[str, str], Student] = {}
        self._by_team: dict[str, Student] = {}

    def add_student(self, student: Student) -> Student | None:
        """Add `student`, or return the entry that it duplicates. Raises `SheetError` on a conflict."""
        first = self._by_team.setdefault(_OPTIONAL_PUNCTUATION.sub("", get_name_key(student.team)), student)
        if first.team != student.team:
            raise SheetError(
                f"the team {brief(student.team)} and line {first.line}'s {brief(first.team)} are one name; "
                "spell them alike, or rename one"
            )
        ids = {**student.ids, "login": student.login, "email": student.email}
        keys = [(_ID_LABELS[field], value.lower()) for field, value in ids.items() if value]
        if self._is_keyed_by_name:
            keys.append(("name", get_name_key(student.name)))
        keys.append(("id", student.student_id.lower()))
        for key in keys:
            if earlier := self._by_id.get(key):
                _validate_duplicate(student, earlier, key[0])
                return earlier
        self._by_id.update(dict.fromkeys(keys, student))
        self.students.append(student)
        return None


def _validate_duplicate(student: Student, earlier: Student, shared_field: str) -> None:
    """Raise `SheetError` unless `student` equals `earlier`, as when an export has one row per section."""
    label, location = brief(student.name or student.student_id), f"line {earlier.line}"
    if shared_field == "name":
        raise SheetError(
            f"{label} is also on {location}; add a column of ids or emails to tell namesakes apart"
        )
    if replace(student, line=earlier.line, team=earlier.team) != earlier:
        raise SheetError(f"{label} has the same {shared_field} as {location}, but other details")
    if student.team != earlier.team:
        teams = [brief(team) if team else "no team" for team in (student.team, earlier.team)]
        raise SheetError(
            f"{label} is in {teams[0]} here and in {teams[1]} on {location}; a student has one team"
        )
