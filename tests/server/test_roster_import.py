"""Importing rosters, and naming teams."""

import re

import pytest

from bidhall.errors import ApiError
from harness.servers import parse_csv

HEADER = "Student ID,Name,Email,Team\n"
ROSTER = HEADER + "007,Ada,ada@example.edu,Alpha\n008,Bo,bo@example.edu,Alpha\n009,Cy,cy@example.edu,Beta\n"


def get_members(server):
    return {
        team["name"]: [member["student_id"] for member in team["members"]]
        for team in server.admin.get("/teams")
    }


def test_preview_changes_nothing(server):
    assert server.import_roster(ROSTER, apply=False)["changes"]["new_teams"] == ["Alpha", "Beta"]
    assert get_members(server) == {}


def test_import_is_idempotent(server):
    server.import_roster(ROSTER)
    assert get_members(server) == {"Alpha": ["007", "008"], "Beta": ["009"]}
    response = server.import_roster(ROSTER)
    assert (response["tokens"], response["changes"]["unchanged"]) == ({}, 3)


def test_changed_roster_moves_and_adds_students_and_drops_only_on_request(server):
    server.import_roster(ROSTER)
    rows = "007,Ada,ada@example.edu,ALPHA\n008,Bo,bo@example.edu,Gamma\n010,Di,di@example.edu,Gamma\n"
    connect_lines = parse_csv(server.import_roster(HEADER + rows)["mail_merge"])
    assert [(row["Email"], row["Team"]) for row in connect_lines] == [("di@example.edu", "Gamma")]
    assert get_members(server) == {"Alpha": ["007"], "Beta": ["009"], "Gamma": ["008", "010"]}
    assert server.create_client("007").get("/me")["name"] == "Alpha"
    server.import_roster(HEADER + rows, drop_missing=True)
    assert get_members(server)["Beta"] == []


def test_roster_with_invalid_row_changes_nothing(server):
    with pytest.raises(ApiError, match="line 5"):
        server.import_roster(ROSTER + "007,Ada,ada@example.edu,Beta\n")
    assert get_members(server) == {}


def test_student_is_not_enrolled_under_second_id(sqlite_server):
    sqlite_server.import_roster("Name,Email\nAda,ada@example.edu\n")
    with pytest.raises(ApiError, match=r"is enrolled with the id ada@example\.edu"):
        sqlite_server.import_roster(ROSTER)


def test_duplicate_team_name_rejects_whole_request(server):
    server.add_teams("Alpha", "Ünïcode 队")
    with pytest.raises(ApiError, match="'alpha' is the name of the team 'Alpha'"):
        server.add_teams("Beta", "alpha ")
    assert list(get_members(server)) == ["Alpha", "Ünïcode 队"]


def test_closed_stage_grades_members_at_its_close(server):
    stage = {"name": "q", "kind": "qualifying", "games": 1, "points": [[-1, 0], [0, 5]]}
    server.create_competition(stages=[stage], grace=0)
    server.import_roster(ROSTER)
    server.admin.post("/competitions/ads/withdrawals", team="Beta", reason="left")
    server.connect_agent("Alpha")
    server.post_to_stage("q", "start")
    server.wait_until_closed("q")
    server.import_roster(HEADER + "008,Bo,bo@example.edu,Beta\n009,Cy,cy@example.edu,Alpha\n")
    assert server.get_grades("q") == {"007": 5, "008": 5, "009": None}


def import_and_get_teams(server, text):
    server.import_roster(text)
    return {
        member["student_id"]: team["name"]
        for team in server.admin.get("/teams")
        for member in team["members"]
    }


def test_solo_team_names_are_unique_and_all_have_aliases(sqlite_server):
    text = "ID,Name\n1,Ada Park\n2,ada park\n3,cy@example.edu\n4,Di (2024001)\nx5,X5\n6," + "é" * 100
    expected = ["Ada Park", "ada park 2", "cy@example.edu", "Di (2024001)", "X5", "é" * 75]
    assert list(import_and_get_teams(sqlite_server, text).values()) == expected
    assert import_and_get_teams(sqlite_server, "Email\nEd@example.edu")["ed@example.edu"] == "Student 1"
    teams = import_and_get_teams(sqlite_server, "ID,Name,Team\n7,Flo,solo\n8,Gus,flo")
    assert (teams["7"], teams["8"]) == ("Flo 2", "flo")
    aliases = [team["alias"] for team in sqlite_server.admin.get("/teams") if team["name"] != "flo"]
    assert len(set(aliases)) == 8
    assert all(re.fullmatch(r"Team \d{5}", alias) for alias in aliases)


def test_student_who_left_team_gets_solo_team(sqlite_server):
    sqlite_server.import_roster("ID,Name,Groups\n007,Ada Park,Alpha\n012,Bo Ü,Alpha")
    assert import_and_get_teams(sqlite_server, "ID,Name,Groups\n007,Ada Park,Alpha\n012,Bo Ü,") == {
        "007": "Alpha",
        "012": "Bo Ü",
    }


def test_late_namesake_does_not_join_existing_solo_team(sqlite_server):
    sqlite_server.import_roster("ID,Name\n2,Ada Park")
    assert import_and_get_teams(sqlite_server, "ID,Name\n1,Ada Park\n2,Ada Park") == {
        "1": "Ada Park 2",
        "2": "Ada Park",
    }
