"""Roster changes keep the points that students have earned."""

import pytest

from bidhall.errors import ApiError, ConnectError
from harness.waiting import wait_until
from tests.support.assignments import (
    GAME,
    HOMEWORK,
    SETTINGS,
    FullMarksAgent,
    ZeroAgent,
    format_roster,
    get_time_from_now,
    open_homework,
)
from tests.support.confirmations import confirm_change

TEAMS = {"a": "Alpha", "b": "Alpha", "c": "Beta"}


def get_team_names(server):
    return [team["name"] for team in server.admin.get("/teams")]


def test_respelt_team_is_renamed_and_keeps_points_tokens_and_games(server):
    server.import_roster(format_roster({"a": "Alpah", "c": "Beta", "d": "Gamma"}))
    open_homework(server)
    server.play_attempt("a", FullMarksAgent)
    response = server.import_roster(format_roster({"a": "Alpha", "c": "Beta"}))
    assert response["changes"]["renamed_teams"] == [{"old_name": "Alpah", "name": "Alpha"}]
    assert (response["changes"]["moved"], response["student_tokens"]) == ([], {})
    assert get_team_names(server) == ["Alpha", "Beta", "Gamma"]
    assert server.get_grades("hw") == {"a": 80, "c": None, "d": None}
    assert server.create_client("a").game(1)["seats"][0]["name"] == server.get_record(1).names[0] == "Alpha"


def test_teams_that_exchange_names_keep_their_own_points(server):
    server.import_roster(format_roster(TEAMS))
    open_homework(server)
    server.play_attempt("a", FullMarksAgent)
    server.import_roster(format_roster({"a": "Beta", "b": "Beta", "c": "Alpha"}))
    assert server.get_grades("hw") == {"a": 80, "b": 80, "c": None}


def test_rename_team_keeps_results_of_closed_stage(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", FullMarksAgent)
    confirm_change(sqlite_server.post_to_stage, "hw", "close")
    sqlite_server.wait_until_closed("hw")
    with pytest.raises(ApiError, match="is the name of the team 'Beta'"):
        sqlite_server.admin.post("/teams/rename", team="Alpha", name="beta")
    sqlite_server.admin.post("/teams/rename", team="alpha", name="Omega")
    assert sqlite_server.wait_until_closed("hw")["Omega"]["points"] == 80
    assert sqlite_server.get_grades("hw") == {"a": 80, "b": 80, "c": 0}


def test_moved_student_keeps_best_of_earlier_and_current_team(server):
    server.import_roster(format_roster(TEAMS))
    open_homework(server)
    server.play_attempt("a", FullMarksAgent)
    server.play_attempt("c", ZeroAgent)
    server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    assert server.get_grades("hw") == {"a": 80, "b": 80, "c": 0}
    assert server.create_client("b").get("/me/points") == {"ads/hw": 80}
    server.post_to_stage("hw", "close")
    server.wait_until_closed("hw")
    assert server.get_grades("hw") == {"a": 80, "b": 80, "c": 0}


def test_student_gets_nothing_from_attempt_completed_after_leaving(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", FullMarksAgent, games=1)
    sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    sqlite_server.play_attempt("a", FullMarksAgent)
    assert sqlite_server.get_grades("hw") == {"a": 80, "b": None, "c": None}


def test_new_team_inherits_highest_attempt_count_and_extension(server):
    server.import_roster(format_roster(TEAMS | {"d": "Beta"}))
    open_homework(server, games=1, closes=get_time_from_now(3600))
    server.post_to_stage("hw", "extensions", team="Beta", until="2099-01-01", reason="ill")
    for student in "aac":
        server.play_attempt(student, ZeroAgent)
    server.import_roster(format_roster(TEAMS | {"b": "New", "d": "New"}))
    (assignment,) = server.create_client("d").get("/me")["assignments"]
    assert (assignment["attempt"], assignment["attempts"], assignment["closes"][:4]) == (3, 3, "2099")
    server.play_attempt("d", FullMarksAgent)
    with pytest.raises(ConnectError, match="used every attempt"):
        server.play_attempt("b", FullMarksAgent)


@pytest.mark.parametrize("closes_first", [False, True])
def test_undoing_move_removes_its_credit_after_confirmation(sqlite_server, closes_first):
    sqlite_server.import_roster(format_roster(TEAMS))
    open_homework(sqlite_server)
    sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    sqlite_server.play_attempt("c", FullMarksAgent)
    sqlite_server.play_attempt("a", ZeroAgent)
    if closes_first:
        sqlite_server.post_to_stage("hw", "close")
        sqlite_server.wait_until_closed("hw")
    confirmation = confirm_change(
        sqlite_server.admin.post, "/students/undo-move", student="Name B", reason="a typo"
    )
    assert confirmation["losses"] == [
        {"student_id": "b", "name": "Name B", "stage": "ads/hw", "before": 80, "after": 0}
    ]
    assert sqlite_server.get_grades("hw") == {"a": 0, "b": 0, "c": 80}
    assert sqlite_server.create_client("b").get("/me")["name"] == "Alpha"
    with pytest.raises(ApiError, match="no move to undo"):
        sqlite_server.admin.post("/students/undo-move", student="b", reason="again")


def test_dropping_student_needs_confirmation_and_enrolling_again_restores_points(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", FullMarksAgent)
    reduced_roster = format_roster({"a": "Alpha", "c": "Beta"})
    preview = sqlite_server.import_roster(reduced_roster, apply=False, drop_missing=True)
    assert preview["confirmation"] == confirm_change(
        sqlite_server.import_roster, reduced_roster, drop_missing=True
    )
    assert [(loss["student_id"], loss["after"]) for loss in preview["confirmation"]["losses"]] == [
        ("b", None)
    ]
    sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    assert sqlite_server.get_grades("hw")["b"] == 80


def test_appeal_keeps_members_that_stage_closed_with(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", ZeroAgent)
    sqlite_server.play_attempt("c", FullMarksAgent)
    sqlite_server.post_to_stage("hw", "close")
    sqlite_server.wait_until_closed("hw")
    sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    sqlite_server.post_to_stage("hw", "reopen", reason="an appeal")
    sqlite_server.post_to_stage("hw", "close")
    sqlite_server.wait_until_closed("hw")
    assert sqlite_server.get_grades("hw") == {"a": 0, "b": 0, "c": 80}


def test_student_moved_during_tournament_keeps_its_points(sqlite_server):
    stage = {"name": "q", "kind": "qualifying", "games": 1, "points": [[0, 5], [1, 5]]}
    sqlite_server.create_competition(stages=[stage])
    sqlite_server.import_roster(format_roster({"a": "Alpha", "b": "Alpha"}))
    client = sqlite_server.open_socket("a")
    sqlite_server.post_to_stage("q", "start")
    client.expect_frame("start")
    sqlite_server.import_roster(format_roster({"a": "Alpha", "b": "New"}))
    client.play_game()
    sqlite_server.wait_until_closed("q")
    assert sqlite_server.get_grades("q") == {"a": 5, "b": 5}


def test_emptied_team_loses_token_and_enters_no_stage_but_added_team_stays(server):
    server.add_teams("Guest")
    server.import_roster(format_roster({"a": "Alpha", "b": "Guest", "c": "Beta"}))
    response = server.import_roster(format_roster(dict.fromkeys("abc", "Beta")))
    with pytest.raises(ApiError, match="does not know this token"):
        server.create_client("Alpha").get("/me")
    assert list(response["tokens"]) == ["Guest"]  # replaced, since a student who left may know it
    assert server.create_client("Guest").get("/me")["name"] == "Guest"
    server.create_competition(stages=[HOMEWORK, {"name": "q", "kind": "qualifying", "games": 1}])
    for stage in ("hw", "q"):
        server.post_to_stage(stage, "start")
        assert [row["team"] for row in server.admin.standings("ads", stage)] == ["Beta", "Guest"]


def test_assignment_game_interrupted_by_move_is_played_again(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    sqlite_server.create_competition(stages=[HOMEWORK], **SETTINGS)
    sqlite_server.post_to_stage("hw", "start")
    client = sqlite_server.open_socket("b", game=GAME, assignment="hw")
    client.expect_frame("turn")
    sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    assert "moved to the team Beta" in client.expect_frame("goodbye")["message"]
    wait_until(lambda: sqlite_server.admin.game(1)["status"] == "aborted")
    sqlite_server.play_attempt("a", FullMarksAgent)
    assert sqlite_server.get_grades("hw")["a"] == 80


def test_excluded_row_is_listed_remembered_and_can_be_included_again(server):
    roster = "First name,Last name,Email,Groups\nAda,Park,ada@example.edu,A\nTom,Tutor,tom@example.edu,"
    server.import_roster(roster)
    with pytest.raises(ApiError, match=r"no row has the id, login or email 'tim@example\.edu'"):
        server.import_roster(roster, exclude=["tim@example.edu"])
    changes = server.import_roster(roster, exclude=["Tom@Example.edu"])["changes"]
    assert [student["name"] for student in changes["excluded"]] == ["Tom Tutor"]
    changes = server.import_roster(roster)["changes"]
    assert ([row["line"] for row in changes["skipped"]], changes["new_students"]) == ([3], [])
    changes = server.import_roster(roster, include=["tom@example.edu"])["changes"]
    assert [student["name"] for student in changes["new_students"]] == ["Tom Tutor"]
