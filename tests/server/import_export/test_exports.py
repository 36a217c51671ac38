"""Rosters as learning platforms export them, and the rows that are skipped."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_games.tabular.reader import SheetError
from bidhall_server.import_export.roster import SkippedRow, Student, read_roster
from tests.server.import_export.test_roster import CANVAS_GRADEBOOK, PLAIN

SAMPLES = Path(__file__).with_name("rosters")


def parse_roster(content, excluded=()):
    return read_roster(content.encode() if isinstance(content, str) else content, "class.csv", excluded)


def get_teams(content, excluded=()):
    return {student.student_id: student.team for student in parse_roster(content, excluded).students}


@pytest.mark.parametrize(
    ("filename", "expected"),
    [
        (
            "github_classroom.csv",
            [
                Student("Park, Ada", "Ada P", line=2),
                Student("Li, Cy", "Li, Cy", line=3),
                Student("Roy, Bo", "Roy, Bo", line=4),
            ],
        ),
        (
            "moodle_groups_german.csv",
            [
                Student("1", "Ada Park", "ada@example.edu", "", "Alpha", 2, {"sis": "1"}),
                Student("2", "Bo Roy", "bo@example.edu", "", "", 3, {"sis": "2"}),
                Student("3", "Cy Li", "cy@example.edu", "", "", 4, {"sis": "3"}),
            ],
        ),
        (
            "brightspace.csv",
            [
                Student("7001", "Ada Park", "ada@example.edu", "apark", "", 2, {"sis": "7001"}),
                Student("7002", "Cy Li", "cy@example.edu", "cyli", "", 3, {"sis": "7002"}),
            ],
        ),
        (
            "blackboard_group_assignment.csv",
            [Student("7001", "Ada Park", "", "apark", "", 2, {"sis": "7001"})],
        ),
        (
            "moodle_grades_group_assignment.csv",
            [Student("ada@example.edu", "Ada Park", "ada@example.edu", line=2)],
        ),
        ("excel_cp1252.csv", [Student("sa@example.edu", "Søren Ås", "sa@example.edu", line=2)]),
    ],
)
def test_sample_export_yields_every_student(filename, expected):
    assert parse_roster((SAMPLES / filename).read_bytes()).students == expected


def test_blackboard_utf_16_download_matches_csv():
    data = (SAMPLES / "blackboard_group_assignment.csv").read_bytes()
    assert parse_roster(data.decode().replace(",", "\t").encode("utf-16")) == parse_roster(data)


def test_github_classroom_groups_and_email_identifiers():
    text = "identifier,github_username,github_id,name,group_name\nAda@example.edu,ap,1,Ada,Alpha\n7002,,,,\n"
    assert parse_roster(text).students == [
        Student("ada@example.edu", "Ada", "Ada@example.edu", "", "Alpha", 2),
        Student("7002", "7002", line=3),
    ]


def test_brightspace_row_without_id_uses_username():
    assert get_teams("OrgDefinedId,Username,End-of-Line Indicator\n#,#apark,#") == {"apark": ""}
    with pytest.raises(SheetError, match="line 2: '#N/A' is a spreadsheet's error"):
        parse_roster("OrgDefinedId,Username\n#N/A,#apark")


@pytest.mark.parametrize(
    ("header", "no_group"),
    [
        ("Grouping,Group,First name,Last name,Email address", "No group"),
        ("Gruppierung,Gruppe,Vorname,Nachname,E-Mail-Adresse", "Keine Gruppe"),
        ("Groupement,Groupe,Prénom,Nom de famille,Adresse de courriel", "Aucun groupe"),
        ("Groupement,Groupe,Prénom,Nom,Adresse e-mail", "Pas de groupe"),
        ("Agrupamiento,Grupo,Nombre,Apellido(s),Dirección de correo", "Sin grupo"),
        ("Agrupamiento,Grupo,Nombre(s),Apellido(s),Dirección Email", "Sin grupo"),
    ],
)
def test_moodle_groups_overview_in_each_language(header, no_group):
    text = f"{header}\nP,R&amp;D &lt;1&gt;,Ada,Park,ada@example.edu\nX,{no_group},Bo,Roy,bo@example.edu\n"
    assert [(student.student_id, student.name, student.team) for student in parse_roster(text).students] == [
        ("ada@example.edu", "Ada Park", "R&D <1>"),
        ("bo@example.edu", "Bo Roy", ""),
    ]


@pytest.mark.parametrize("team", ["R&D", "Cut&copy", "A&notB;"])
def test_unescaped_ampersand_is_preserved(team):
    assert get_teams(f"ID,Team\n1,{team}") == {"1": team}


@pytest.mark.parametrize(
    ("header", "student_role", "staff_roles"),
    [
        ("Roles", "Student, TA", ["Non-editing teacher", "Teacher, Manager", "Teaching Assistant"]),
        ("Rollen", "Teilnehmer/in", ["Trainer/in", "Trainer/in ohne Bearbeitungsrecht", "Manager*in"]),
        ("Rôles", "Étudiant", ["Enseignant", "Enseignant non éditeur", "Gestionnaire", "Créateur de cours"]),
        ("Rol", "Estudiante", ["Profesor", "Profesor sin permiso de edición", "Gestor", "Mánager"]),
    ],
)
def test_staff_roles_are_skipped_in_each_language(header, student_role, staff_roles):
    rows = [f'{index},"{role}"' for index, role in enumerate([student_role, *staff_roles])]
    roster = parse_roster("\n".join([f"ID,{header}", *rows]))
    assert [student.student_id for student in roster.students] == ["0"]
    assert [row.reason for row in roster.skipped] == [f"has the role {role!r}" for role in staff_roles]


@pytest.mark.parametrize(
    "columns",
    [
        "Group work (Real)",
        "Team project total,Course total",
        "Aufgabe: Teamarbeit (Punkte),Zuletzt aus diesem Kurs geladen",
        "Devoir : Travail de groupe (Brut),Dernier téléchargement depuis ce cours",
        "Tarea:Trabajo en grupo (Porcentaje),Total del curso (Porcentaje)",
        "Team Essay [Total Pts: 10 Score] |11",
        "Group Essay Points Grade <Numeric MaxPoints:10>,Teamwork Subtotal Numerator,End-of-Line Indicator",
    ],
)
def test_grade_column_is_not_mistaken_for_team_column(columns):
    assert get_teams(f"Username,{columns}\napark,9") == {"apark": ""}


@pytest.mark.parametrize(
    "columns",
    ["Projektgruppe", "Équipe projet", "Grupo de prácticas", "Auction team,Last downloaded from this course"],
)
def test_possible_team_column_is_rejected(columns):
    with pytest.raises(SheetError, match="hold the teams"):
        parse_roster(f"Username,{columns}\napark,Alpha")


def test_skipped_rows_are_listed_with_reasons():
    text = (
        "Econ 101\nID,Name,Team,Role\n1,Ada,A,\n\n2,Di,,Teacher\n,,Empty\x1b,\nID,Name,Team,Role\n1,Ada,A,\n"
    )
    assert parse_roster(text).skipped == [
        SkippedRow(1, "Econ 101", "is above the header"),
        SkippedRow(5, "Di (2)", "has the role 'Teacher'"),
        SkippedRow(6, "Empty", "has no name, id, login or email"),
        SkippedRow(7, "ID, Name, Team, Role", "repeats the header"),
        SkippedRow(8, "Ada (1)", "repeats line 3"),
    ]
    assert [(row.line, row.reason) for row in parse_roster(CANVAS_GRADEBOOK).skipped] == [
        (2, "has no name, id, login or email"),
        (3, "is Canvas's row of maximum points"),
        (6, "is Canvas's test student"),
        (7, "is Canvas's test student"),
    ]


@pytest.mark.parametrize("identifier", ["t9", "509", "dweiss", "di@example.edu"])
def test_excluded_row_is_skipped_before_validation(identifier):
    text = (
        "Name,SIS User ID,ID,SIS Login ID,Email,Groups\n"
        'Ada,1,501,apark,ada@example.edu,Alpha\nDi,T9,509.0,DWeiß,Di@example.edu,"Alpha, Beta"'
    )
    with pytest.raises(SheetError, match="several groups"):
        parse_roster(text, {"di"})
    roster = parse_roster(text, {identifier})
    assert [student.name for student in roster.students] == ["Ada"]
    assert roster.skipped == [SkippedRow(3, "Di (T9)", "was excluded by the staff", identifier)]


@pytest.mark.parametrize(
    "text",
    [
        "First name,Last name\nZoe\u0308  A.,Weiß\nBo,Roy",
        PLAIN.replace("007", "X7.0"),
        (SAMPLES / "github_classroom.csv").read_bytes(),
        (SAMPLES / "brightspace.csv").read_bytes(),
    ],
    ids=["names", "plain", "github", "brightspace"],
)
def test_student_id_excludes_its_row(text):
    first, *others = parse_roster(text).students
    roster = parse_roster(text, [first.student_id.casefold()])
    assert roster.students == others
    assert [row.excluded_as for row in roster.skipped] == [first.student_id.casefold()]


@pytest.mark.parametrize(
    ("footer", "reason"),
    [("Total,,", "is a row of totals"), ("Summe:,2,", "is a row of totals"), ("---,---,---", "has no name")],
)
def test_footer_is_not_enrolled(footer, reason):
    roster = parse_roster(f"Name,ID,Team\nAda,7,A\nSum Yi,8,A\n{footer}")
    assert [student.name for student in roster.students] == ["Ada", "Sum Yi"]
    assert [row.reason[: len(reason)] for row in roster.skipped] == [reason]


def test_roster_without_students_lists_skipped_rows():
    with pytest.raises(SheetError, match=r"no students.*\nline 2 has the role 'TA'\nline 3 was excluded"):
        parse_roster("ID,Role\n1,TA\n2,", {"2"})


ROWS = ["1,Ada,A,", "2,Bo,solo,", "3,Cy,B,", "4,Di,,TA", ",,B,", ",,,,", "", "ID,Name,Team,Role"]


@given(st.lists(st.sampled_from(ROWS)), st.sets(st.sampled_from("1234")))
def test_every_non_empty_row_is_enrolled_or_listed_once(rows, excluded):
    rows = ["9,Eve,A,", *rows]
    roster = parse_roster("\n".join(["ID,Name,Team,Role", *rows]), excluded)
    expected = [line for line, row in enumerate(rows, 2) if row.strip(",")]
    assert sorted(entry.line for entry in [*roster.students, *roster.skipped]) == expected
    assert {student.student_id for student in roster.students} == (
        {row[:1] for row in rows} & set("1239")
    ) - excluded
