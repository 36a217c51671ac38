"""A change that lowers points, or that is probably a mistake, is refused until it is confirmed."""

import pytest

from bidhall.errors import ApiError
from harness.waiting import TIMEOUT_SECONDS
from tests.support.assignments import (
    GAME,
    FullMarksAgent,
    format_roster,
    get_time_from_now,
    open_homework,
    save_homework,
)
from tests.support.confirmations import confirm_change


@pytest.fixture
def graded_server(sqlite_server):
    """A server on which the student "a" has 80 points, and "c" has not played."""
    sqlite_server.import_roster(format_roster({"a": "Alpha", "c": "Beta"}))
    open_homework(sqlite_server, closes="2098-01-01")
    sqlite_server.play_attempt("a", FullMarksAgent)
    return sqlite_server


def test_closes_in_last_year_is_refused_and_can_be_corrected_if_confirmed(graded_server):
    with pytest.raises(ApiError, match=r"2020-01-02T00:00:00\+00:00, which has passed") as error_info:
        save_homework(graded_server, update=True, closes="2020-01-01")
    assert (error_info.value.status, graded_server.get_stage("hw")["closes"][:4]) == (409, "2098")
    confirm_change(save_homework, graded_server, update=True, closes="2020-01-01")
    graded_server.wait_until_closed("hw")
    assert graded_server.get_grades("hw") == {"a": 80, "c": 0}
    warnings = confirm_change(save_homework, graded_server, update=True, closes="2099-01-01")["warnings"]
    assert "opens it again" in warnings[0]
    assert graded_server.get_grades("hw") == {"a": 80, "c": None}
    graded_server.play_attempt("c", FullMarksAgent)
    assert graded_server.get_grades("hw") == {"a": 80, "c": 80}


def test_stage_created_with_last_years_dates_waits_again_once_corrected(sqlite_server):
    sqlite_server.add_teams("A")
    confirm_change(save_homework, sqlite_server, opens="2020-01-01", closes="2020-01-08")
    sqlite_server.wait_until_closed("hw")
    confirm_change(save_homework, sqlite_server, update=True, opens="2098-01-01", closes="2098-01-08")
    assert sqlite_server.get_stage("hw")["state"] == "waiting"


def test_resuming_past_closes_needs_confirmation(graded_server):
    graded_server.post_to_stage("hw", "pause")
    confirm_change(save_homework, graded_server, update=True, closes=get_time_from_now(-1))
    with pytest.raises(ApiError, match="would close at once"):
        graded_server.post_to_stage("hw", "resume")


@pytest.mark.parametrize(
    ("apply_change", "expected_points"),
    [
        (
            lambda server, **body: save_homework(
                server, update=True, closes="2098-01-01", points=[[0, 0], [100, 8]], **body
            ),
            8,
        ),
        (
            lambda server, **body: server.admin.post(
                "/competitions/ads/withdrawals", team="Alpha", reason="x", **body
            ),
            None,
        ),
        (lambda server, **body: server.admin.post("/games/1/void", reason="x", **body), None),
    ],
    ids=["points curve", "withdrawal", "void"],
)
def test_lowering_change_lists_losses_and_applies_only_with_their_code(
    graded_server, apply_change, expected_points
):
    log_length = len(graded_server.admin.get("/log"))
    with pytest.raises(ApiError, match="lowers the points of Name A in ads/hw from 80"):
        apply_change(graded_server, confirm="yes")
    assert (graded_server.get_grades("hw")["a"], len(graded_server.admin.get("/log"))) == (80, log_length)
    (loss,) = confirm_change(apply_change, graded_server)["losses"]
    assert loss["after"] == graded_server.get_grades("hw")["a"] == expected_points


def test_code_does_not_confirm_loss_that_was_not_listed(graded_server):
    settings = {"update": True, "closes": "2098-01-01", "points": [[0, 0], [100, 8]]}
    with pytest.raises(ApiError) as error_info:
        save_homework(graded_server, **settings)
    graded_server.play_attempt("c", FullMarksAgent)
    with pytest.raises(ApiError, match="Name C"):
        save_homework(graded_server, **settings, confirm=error_info.value.confirmation["code"])


def test_team_without_game_gets_no_points_when_tournament_is_closed_early(server):
    stage = {"name": "q", "kind": "qualifying", "games": 1, "points": [[0, 0], [1, 10]]}
    server.create_competition(game=GAME, seats=1, rules={"rounds": 1, "goods": 8, "bids": 10}, stages=[stage])
    server.import_roster(format_roster({"a": "Alpha", "c": "Beta"}))
    server.open_socket("c", ready=False, game=GAME).expect_frame("welcome")
    server.post_to_stage("q", "start")
    server.connect_agent("a", FullMarksAgent, games=1).result(TIMEOUT_SECONDS)
    server.post_to_stage("q", "close")
    server.wait_until_closed("q")
    grades = server.get_grades("q")
    assert grades["a"] > 0
    assert grades["c"] is None


def save_file(client, toml, **body):
    return client.request("PUT", "/competitions/ads", body={"toml": f'name = "ads"\n{toml}', **body}).json()


def test_save_of_older_version_is_refused(server):
    server.admin.post("/competitions", toml='name = "ads"')
    version = server.admin.get("/competitions/ads/file")["version"]
    save_file(server.admin, "deadline = 5", version=version)
    with pytest.raises(ApiError, match="has been saved since"):
        save_file(server.admin, "grace = 5", version=version)
    assert save_file(server.admin, "", version=version + 1)["deadline"] == 10


@pytest.mark.parametrize("stale_file", ["floor = -1", "deadline = 7"])
def test_outdated_file_without_version_is_refused(sqlite_server, stale_file):
    sqlite_server.admin.post("/competitions", toml='name = "ads"')
    sqlite_server.tokens |= sqlite_server.admin.post("/staff", names=["Tomasz"])["tokens"]
    save_file(sqlite_server.create_client("Tomasz"), "deadline = 5")
    with pytest.raises(ApiError, match=r"undoes changes to deadline \(saved by Tomasz"):
        save_file(sqlite_server.admin, stale_file)
    assert save_file(sqlite_server.admin, "deadline = 5\nfloor = -1")["floor"] == -1
