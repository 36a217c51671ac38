"""Gradebook export in the CSV formats that Canvas and Moodle import."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from bidhall.errors import brief, suggest_name
from bidhall_games.tabular.csv_writer import to_csv
from bidhall_games.tabular.reader import SheetError
from bidhall_server.import_export.roster import Student

GradebookFormat = Literal["canvas", "moodle", "plain"]

# Canvas treats a column whose header matches this as a computed total, and ignores it without an error.
_CANVAS_TOTAL_HEADER = re.compile("(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")


class Grade(Struct, frozen=True):
    """One student's points by assignment. `None`, or no entry, means no grade."""

    student: Student
    points: Mapping[str, float | None]


def write_gradebook(format: GradebookFormat, grades: Sequence[Grade], possible: Mapping[str, float]) -> bytes:
    """Return a CSV file with one row per student and one column per assignment in `possible`.

    `possible` maps each assignment's name to its maximum points. Points are rounded to two decimals.
    Raises `SheetError` if the importing system could not match a row to a student or would ignore a column.
    """
    if format not in _WRITERS:
        raise SheetError(f"there is no gradebook format {brief(format)}; {suggest_name(format, _WRITERS)}")
    return _WRITERS[format](grades, possible)


def _write_canvas(grades: Sequence[Grade], possible: Mapping[str, float]) -> bytes:
    for name in possible:
        if match := _CANVAS_TOTAL_HEADER.search(name):
            raise SheetError(f"Canvas ignores a column with {match[0]!r} in its name; rename {brief(name)}")
    rows = [["Points Possible", "", "", "", "", *possible.values()]]
    for grade in grades:
        student = grade.student
        # Canvas matches on "ID", its internal user id, first: any other id there could match a classmate.
        ids = student.ids.get("canvas"), student.ids.get("sis"), student.login or student.email
        rows.append([student.name, *ids, "", *_format_points(grade, possible)])
    return to_csv(["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *possible], rows)


def _write_moodle(grades: Sequence[Grade], possible: Mapping[str, float]) -> bytes:
    students = [grade.student for grade in grades]
    ids = {
        "ID number": [student.ids.get("sis", "") for student in students],
        "Email address": [student.email for student in students],
        "Username": [student.login for student in students],
    }
    # Moodle can assign a row with an empty id to the previous row's student, so omit incomplete columns.
    complete_columns = {header: column for header, column in ids.items() if all(column)}
    if not complete_columns:
        header, column = max(ids.items(), key=lambda item: sum(map(bool, item[1])))
        unidentified = next(student for student, value in zip(students, column, strict=True) if not value)
        raise SheetError(
            "Moodle needs an ID number, email address or username for every student, and "
            f"{brief(unidentified.name or unidentified.student_id)} has no {header}; "
            "import a roster that gives it"
        )
    rows = (
        [*identifiers, grade.student.name, *_format_points(grade, possible, "-")]
        for grade, *identifiers in zip(grades, *complete_columns.values(), strict=True)
    )
    return to_csv([*complete_columns, "Name", *possible], rows)


def _write_plain(grades: Sequence[Grade], possible: Mapping[str, float]) -> bytes:
    rows = (
        [student.student_id, student.name, student.email, student.team, *_format_points(grade, possible)]
        for grade in grades
        for student in [grade.student]
    )
    return to_csv(["Student ID", "Name", "Email", "Team", *possible], rows)


def _format_points(
    grade: Grade, possible: Mapping[str, float], placeholder: str | None = None
) -> list[object]:
    return [
        placeholder if (points := grade.points.get(name)) is None else round(points, 2) for name in possible
    ]


_WRITERS: dict[str, Callable[[Sequence[Grade], Mapping[str, float]], bytes]] = {
    "canvas": _write_canvas,
    "moodle": _write_moodle,
    "plain": _write_plain,
}
