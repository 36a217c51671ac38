"""Students' personal tokens, and the staff's roles."""

import pytest
from sqlalchemy import update

from bidhall.errors import ApiError
from bidhall_server.db.models import StudentRow
from harness.servers import parse_csv
from tests.support.assignments import format_roster

TEAMS = {"a": "Alpha", "b": "Alpha", "c": "Beta"}


def get_team_name(server, token):
    """Return the name that `token` acts under, or None if it is not valid."""
    server.tokens["checked"] = token
    try:
        return server.create_client("checked").get("/me")["name"]
    except ApiError as error:
        assert error.status == 401
        return None


def test_personal_token_follows_student_and_ends_when_dropped(server):
    server.import_roster(format_roster(TEAMS))
    tokens = dict(server.tokens)
    client = server.open_socket("b")
    assert server.import_roster(format_roster(TEAMS | {"b": "Beta"}))["mail_merge"] == ""
    assert client.expect_frame("goodbye")["cause"] == "token"
    assert [get_team_name(server, tokens[student]) for student in "abc"] == ["Alpha", "Beta", "Beta"]
    server.import_roster(format_roster({"a": "Alpha", "c": "Beta"}), drop_missing=True)
    assert [get_team_name(server, tokens[student]) for student in "abc"] == ["Alpha", None, "Beta"]


def test_late_student_gets_connect_line_with_id_and_login(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    late = "Student ID,Name,Login,Email,Team\nd,Di,di7,di@example.edu,Beta"
    assert "only this machine can reach" in sqlite_server.import_roster(late, apply=False)["notes"][0]
    (row,) = parse_csv(sqlite_server.import_roster(late)["mail_merge"])
    assert list(row) == ["Name", "Email", "Team", "Token", "Command", "Student ID", "Login"]
    assert (row["Student ID"], row["Login"], get_team_name(sqlite_server, row["Token"])) == (
        "d",
        "di7",
        "Beta",
    )


def test_shared_token_works_until_member_leaves_and_then_members_get_personal_ones(sqlite_server):
    shared_token = sqlite_server.import_roster(format_roster(TEAMS))["tokens"]["Alpha"]
    with sqlite_server.state.database.begin_transaction() as session:  # as an earlier version stored them
        session.execute(update(StudentRow).values(token_hash=None))
    assert list(sqlite_server.import_roster(format_roster(TEAMS | {"d": "Alpha"}))["student_tokens"]) == ["d"]
    assert get_team_name(sqlite_server, shared_token) == "Alpha"
    response = sqlite_server.import_roster(format_roster(TEAMS | {"b": "Beta"}))
    assert get_team_name(sqlite_server, shared_token) is None
    teams = {
        row["Student ID"]: get_team_name(sqlite_server, row["Token"])
        for row in parse_csv(response["mail_merge"])
    }
    assert teams == {"a": "Alpha", "b": "Beta"}
    assert "2 enrolled students get personal tokens" in response["notes"][0]


def test_revoking_team_covers_present_and_later_members(server):
    server.import_roster(format_roster(TEAMS))
    server.admin.post("/teams/revoke", names=["Alpha"])
    server.import_roster(format_roster(TEAMS | {"d": "Alpha"}))
    team_names = [get_team_name(server, server.tokens[holder]) for holder in ("Alpha", *"abcd")]
    assert team_names == [None, None, None, "Beta", None]
    tokens = server.admin.post("/teams/rotate", names=["Alpha"])["student_tokens"]
    assert {student: get_team_name(server, token) for student, token in tokens.items()} == dict.fromkeys(
        "abd", "Alpha"
    )


def test_one_student_can_be_rotated_or_revoked_without_teammates(sqlite_server):
    sqlite_server.import_roster(format_roster(TEAMS))
    new_token = sqlite_server.admin.post("/students/rotate", names=["name a"])["student_tokens"]["a"]
    tokens = [sqlite_server.tokens["a"], new_token, sqlite_server.tokens["b"]]
    assert [get_team_name(sqlite_server, token) for token in tokens] == [None, "Alpha", "Alpha"]
    sqlite_server.admin.post("/students/revoke", names=["a"])
    tokens.append(sqlite_server.tokens["Alpha"])
    assert [get_team_name(sqlite_server, token) for token in tokens] == [None, None, "Alpha", None]


def test_assistant_runs_stages_but_cannot_manage_staff_or_take_backups(server):
    server.create_competition(
        stages=[{"name": "hw", "kind": "assignment", "games": 1, "reference": "starter"}]
    )
    server.add_teams("A")
    server.tokens |= server.admin.post("/staff", names=["Tomasz"])["tokens"]
    assistant = server.create_client("Tomasz")
    assistant.post("/competitions/ads/stages/hw/start")
    assistant.post("/competitions/ads/stages/hw/attempts", team="A", reason="an appeal")
    for method, path, body in (
        ("GET", "/backup", None),
        ("POST", "/staff", {"names": ["Friend"]}),
        ("POST", "/staff/rotate", {"names": ["admin"]}),
        ("POST", "/staff/revoke", {"names": ["admin"]}),
        ("POST", "/staff/role", {"names": ["Tomasz"], "role": "instructor"}),
    ):
        with pytest.raises(ApiError, match="this is for instructors"):
            assistant.request(method, path, body=body)


def test_assistant_token_can_be_revoked_but_last_instructor_token_cannot(server):
    server.admin.post("/staff", names=["Tomasz"])
    server.admin.post("/staff/revoke", names=["Tomasz"])
    with pytest.raises(ApiError, match="no instructor with a token"):
        server.admin.post("/staff/revoke", names=["admin"])
    assert [member["has_token"] for member in server.admin.get("/staff")] == [True, False]


def test_last_instructor_cannot_be_removed(server):
    server.admin.post("/staff", names=["Tomasz"])
    for path, body in (("/staff/revoke", {}), ("/staff/role", {"role": "assistant"})):
        with pytest.raises(ApiError, match="no instructor with a token"):
            server.admin.post(path, names=["admin"], **body)
    server.admin.post("/staff/role", names=["Tomasz"], role="instructor")
    server.admin.post("/staff/role", names=["admin"], role="assistant")
    assert [member["role"] for member in server.admin.get("/staff")] == ["assistant", "instructor"]
