import datetime
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_games.tabular.csv_writer import to_csv
from bidhall_games.tabular.reader import MAX_BYTES, MAX_UNPACKED_BYTES, SheetError
from bidhall_server.import_export.roster import MAX_STUDENTS, Student, read_roster

PLAIN = "Student ID,Name,Email,Team\n007,Ada Park,ada@example.edu,Alpha\n012,Bo Ü,bo@example.edu,Ünïcode 队\n"
CANVAS_GRADEBOOK = f"""\
Student,ID,SIS User ID,SIS Login ID,Section,Group project (881),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Park, Ada",501,007,apark,ECON 1,9.00,90.00
"Visitor, Vi",502,,vi@example.edu,ECON 1,,
"Student, Test",599,,,ECON 1,,
"Estudiante de prueba",598,,{"4c" * 20},ECON 1,,
"""
CANVAS_GROUPS = """\
name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"Park, Ada",501,007,apark,ECON 1,Alpha,71,
"Ü, Bo",503,012,bo,ECON 1,,,
"""
MOODLE_PARTICIPANTS = """\
\ufeff"First name","Last name","ID number","Email address",Groups
Ada,Park,007,ada@example.edu,Alpha
Bo,Ü,,Bo@example.edu,
"""
MOODLE_GROUPS = """\
Grouping,Group,"First name",Surname,"Email address"
Projects,Alpha,Ada,Park,ada@example.edu
Projects,Nobody yet,,,
"Not in a group","No group",Bo,Ü,bo@example.edu
"""
MOODLE_GRADES = """\
"First name","Last name","ID number",Institution,Department,"Email address","Assignment: Team work (Real)",\
"Last downloaded from this course"
Ada,Park,007,,,ada@example.edu,-,1790000000
"""


def read_students(content, **options):
    return read_roster(
        content.encode() if isinstance(content, str) else content, "class.csv", **options
    ).students


def get_teams(content, **options):
    return {student.student_id: student.team for student in read_students(content, **options)}


def serialize_workbook(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def create_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def create_modified_workbook(transform):
    """Return a valid workbook whose sheet XML has been passed through `transform`."""
    file = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(serialize_workbook(create_workbook(["Name"], ["Ada"]))))
    with source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, transform(source.read(name)) if "sheet1" in name else source.read(name))
    return file.getvalue()


def test_plain_roster_yields_every_student():
    assert read_students(PLAIN) == [
        Student("007", "Ada Park", "ada@example.edu", "", "Alpha", 2, {"sis": "007"}),
        Student("012", "Bo Ü", "bo@example.edu", "", "Ünïcode 队", 3, {"sis": "012"}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t").replace("\n", "\r"),
        PLAIN.replace(",", " , ").replace("\n", ",,\r\n\r\n"),
        "sep=|\n" + PLAIN.replace(",", "|"),
        "Markets; spring, 2027\nName,Econ 101\n\n" + PLAIN,
        PLAIN.replace("Student ID,Name,Email,Team", "student_no.,FULL NAME,E-mail,Team #"),
        PLAIN.replace("007", '="007"').replace("012", "012.0"),
        PLAIN + PLAIN,
        "Group,Team,Name,Vorname,Role,ID\nL1,Alpha,Park,Ada,,007\nL1,Ünïcode 队,Ü,Bo,,012\n,,Li,Cy,TA,1\n",
    ],
)
def test_roster_format_variants_parse_identically(text):
    assert [(student.student_id, student.name, student.team) for student in read_students(text)] == [
        (student.student_id, student.name, student.team) for student in read_students(PLAIN)
    ]


def test_canvas_exports():
    assert read_students(CANVAS_GRADEBOOK) == [
        Student("007", "Ada Park", "", "apark", "", 4, {"sis": "007", "canvas": "501"}),
        Student("502", "Vi Visitor", "vi@example.edu", "vi@example.edu", "", 5, {"canvas": "502"}),
    ]
    assert get_teams(CANVAS_GROUPS) == {"007": "Alpha", "012": ""}
    split = "LastName,FirstName,ID,SIS Login ID,Section\n    Points Possible,,,,\nPark,Ada,501,apark,1\n"
    assert get_teams(split) == {"501": ""}


def test_moodle_exports():
    assert get_teams(MOODLE_PARTICIPANTS) == {"007": "Alpha", "bo@example.edu": ""}
    assert get_teams(MOODLE_GROUPS) == {"ada@example.edu": "Alpha", "bo@example.edu": ""}
    assert get_teams(MOODLE_GRADES) == {"007": ""}


def test_workbook_ids_keep_displayed_format():
    workbook = create_workbook(
        ["Econ 101"], [], ["Team", "ID", "Name"], [1, 7, "Ada", "a note"], [2, 123456789012.0, "Bo"]
    )
    workbook.active["B4"].number_format = "00000"
    workbook.create_sheet("Notes", 0).append(["Bring laptops"])
    assert [
        (student.student_id, student.team, student.line)
        for student in read_students(serialize_workbook(workbook))
    ] == [
        ("00007", "1", 4),
        ("123456789012", "2", 5),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN + "007,Ada Park,ada@example.edu,Beta", "line 4: .* in 'Beta' here and in 'Alpha' on line 2"),
        (PLAIN + "3,Cy,,alpha ", "line 4: the team 'alpha' and line 2's 'Alpha' are one name"),
        ("ID,Team\n1,1-12\n2,11-2\n3,Team 1\n4,Team1", "line 5: the team 'Team1' and line 4's"),
        (PLAIN + "007,Cy,,Alpha", "line 4: 'Cy' has the same student id as line 2"),
        (PLAIN + "3,Cy,ADA@example.edu,Alpha", "line 4: 'Cy' has the same email as line 2"),
        (PLAIN + "3,Cy,,", "line 4: the team is blank"),
        (PLAIN + ",Cy,,Alpha", "line 4: 'Cy' has no student id or email"),
        (PLAIN + "3,,,Alpha", "line 4: '3' has no name"),
        (PLAIN + "3,Cy,cy at home,Alpha", "line 4: 'cy at home' is not an email"),
        (PLAIN + "3,Cy,,cy@example.edu", "line 4: .* team names are public"),
        (PLAIN + "3,Cy,,A\x07", "line 4: .* control character"),
        (PLAIN + "1.23457E+11,Cy,,Alpha", "line 4: .* rounded"),
        (PLAIN + "3,Cy,,#N/A", "line 4: .* spreadsheet's error"),
        (PLAIN + "3,Li, Cy,cy@example.edu,Alpha", "line 4 has more cells"),
        (PLAIN + '3,"Cy,,Alpha\n4,Di,,Alpha', "line 4 is not valid CSV"),
        (PLAIN + "3,Cy,,\n" * 12, "(\n.*){9}\nand 2 more"),
        (MOODLE_PARTICIPANTS + 'Cy,Li,3,cy@example.edu,"Alpha, Lab 2"', "line 4: .* several groups"),
        ("Name,Team\nAda,A\nAda,A", "line 3: .* namesakes"),
        ("Name,Email,E-mail\n", "line 1: the columns 'Email' and 'E-mail' mean the same"),
        ("Name,Auction team\nAda,A", "line 1: does the column 'Auction team' hold the teams"),
        ("007,Ada Park\n", "no row names the columns"),
        ("", "no row names the columns"),
        ("Name,Team\n", "no students"),
        (PLAIN.encode("utf-16-le"), "not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (b"PK\x03\x04 and no more", "damaged"),
        (
            serialize_workbook(create_workbook(["ID", "Team"], [1, datetime.date(2027, 1, 2)])),
            "line 2: .* taken for a date",
        ),
        (serialize_workbook(create_workbook(["ID"], [12345678901234567890])), "line 2: .* rounded"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "," not in value else "",
)
def test_ambiguous_roster_error_names_line(content, cause):
    with pytest.raises(SheetError, match=f"^class.csv: .*{cause}"):
        read_students(content)


def test_two_roster_sheets_are_rejected_unless_one_is_hidden():
    workbook = create_workbook(["Name"], ["Ada"])
    copy = workbook.copy_worksheet(workbook.active)
    with pytest.raises(SheetError, match="both match the expected header"):
        read_students(serialize_workbook(workbook))
    copy.sheet_state = "hidden"
    assert get_teams(serialize_workbook(workbook)) == {"Ada": ""}


@pytest.mark.parametrize(
    ("create_content", "cause"),
    [
        (lambda: b"x" * (MAX_BYTES + 1), "larger than 5 MiB"),
        (lambda: "ID\n" + "1\n" * (MAX_STUDENTS + 1), "at most 5,000"),
        (
            lambda: create_modified_workbook(lambda xml: xml + b" " * MAX_UNPACKED_BYTES),
            "decompresses to more than",
        ),
        (lambda: create_modified_workbook(lambda xml: b'<!DOCTYPE x [<!ENTITY a "aa">]>' + xml), "damaged"),
        (
            lambda: create_modified_workbook(lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000000"')),
            "cells",
        ),
    ],
)
def test_file_over_limit_is_rejected(create_content, cause):
    with pytest.raises(SheetError, match=cause):
        read_students(create_content())


@given(st.text(',;"\n\r\x00 @.=1aA\u202e', max_size=40))
def test_any_text_parses_or_raises_error_with_line(text):
    try:
        students = read_students("ID,Name,Team\n" + text)
    except SheetError as error:
        assert ("not text" if "\0" in text else "line") in str(error)
    else:
        assert all(student.student_id for student in students)


@pytest.mark.parametrize("team", ["=1+1", "<b>x</b>", '"A", B; C', "-1"])
def test_exported_team_name_round_trips(team):
    assert get_teams(to_csv(["ID", "Team"], [["007", team]])) == {"007": team}
