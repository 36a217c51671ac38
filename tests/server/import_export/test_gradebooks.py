import pytest

from bidhall_games.tabular.reader import SheetError
from bidhall_server.import_export.gradebooks import Grade, write_gradebook
from bidhall_server.import_export.roster import Student

ADA = Student("007", "Ada Park", "ada@example.edu", "apark", "=1+1", 2, {"sis": "007", "canvas": "501"})
BO = Student("012", "Bo Ü", "bo@example.edu", "", "Beta", 3, {"sis": "012"})
GRADES = [Grade(ADA, {"Week 1": 26 / 3, "Week 2": 0.0}), Grade(BO, {"Week 1": None})]
MAX_POINTS = {"Week 1": 10.0, "Week 2": 5.0}


def decode_lines(data):
    return data.decode("utf-8-sig").splitlines()


def test_canvas_id_column_has_only_canvas_ids():
    assert decode_lines(write_gradebook("canvas", GRADES, MAX_POINTS)) == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 1,Week 2",
        "Points Possible,,,,,10.0,5.0",
        "Ada Park,501,007,apark,,8.67,0.0",
        "Bo Ü,,012,bo@example.edu,,,",
    ]


def test_moodle_export_omits_incomplete_id_columns():
    assert decode_lines(write_gradebook("moodle", GRADES, MAX_POINTS)) == [
        "ID number,Email address,Name,Week 1,Week 2",
        "007,ada@example.edu,Ada Park,8.67,0.0",
        "012,bo@example.edu,Bo Ü,-,-",
    ]


def test_plain_export_lists_students_and_grades():
    assert decode_lines(write_gradebook("plain", GRADES, MAX_POINTS)) == [
        "Student ID,Name,Email,Team,Week 1,Week 2",
        "007,Ada Park,ada@example.edu,'=1+1,8.67,0.0",
        "012,Bo Ü,bo@example.edu,Beta,,",
    ]


@pytest.mark.parametrize(
    ("format", "grades", "max_points", "cause"),
    [
        ("canvas", GRADES, {"Auction Final Score": 1}, "Canvas ignores a column with 'Final Score'"),
        ("moodle", [*GRADES, Grade(Student("Cy", "Cy"), {})], MAX_POINTS, "'Cy' has no ID number"),
        ("canvs", GRADES, MAX_POINTS, "did you mean 'canvas'"),
    ],
)
def test_unimportable_gradebook_is_rejected(format, grades, max_points, cause):
    with pytest.raises(SheetError, match=cause):
        write_gradebook(format, grades, max_points)
