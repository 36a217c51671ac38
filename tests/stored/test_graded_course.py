"""A graded course from database revision 1 can be continued after its migration."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from bidhall.errors import ConnectError
from bidhall_games import Record, verify
from bidhall_server.db.database import FILE_NAME
from harness.servers import ProcessServer
from tests.support.assignments import FullMarksAgent
from tests.support.confirmations import confirm_change


@pytest.fixture
def stored_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parent / "1-graded/course.sqlite", tmp_path / FILE_NAME)
    with closing(ProcessServer(tmp_path, None, "--new-admin-token")) as server:
        server.tokens |= server.admin.post("/teams/rotate", names=["Alpha", "Beta"])["tokens"]
        yield server


def test_open_assignment_keeps_one_attempt_and_resumes_partial_one(stored_server):
    stored_server.admin.request(
        "PUT", "/competitions/ads", body=stored_server.admin.get("/competitions/ads/file")
    )
    assert stored_server.get_stage("open")["attempts"] == 1
    with pytest.raises(ConnectError, match="used every attempt"):
        stored_server.play_attempt("Alpha", FullMarksAgent, "open")
    assert len(stored_server.play_attempt("Beta", FullMarksAgent, "open")) == 1
    assert stored_server.get_grades("open")["4"] == 80


def test_student_who_moves_after_upgrade_keeps_stored_points(stored_server):
    closed_grades = stored_server.get_grades("closed")
    stored_server.import_roster("Student ID,Name,Team\n2,Bo Roy,Gamma")
    assert stored_server.get_grades("open")["2"] == 80
    confirm_change(stored_server.post_to_stage, "closed", "reopen", reason="an appeal")
    confirm_change(stored_server.post_to_stage, "closed", "close")
    stored_server.wait_until_closed("closed")
    assert stored_server.get_grades("closed") == closed_grades


def test_stored_staff_are_instructors_and_solo_students_get_aliases(stored_server):
    assert {member["role"] for member in stored_server.admin.get("/staff")} == {"instructor"}
    visitor = stored_server.create_client()
    texts = [str(visitor.standings("ads", "league"))]
    for game in visitor.games():
        record = Record.from_bytes(visitor.record(game["id"]))
        assert verify(record) == []
        texts += [str(game), record.to_json().decode()]
    assert "Alpha" in "".join(texts)
    assert [name for name in ("Ada", "ada_park", "Ed Ott") if name in "".join(texts)] == []
