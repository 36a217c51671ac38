"""A game that the staff or the server cancelled is played again, and never counts 0."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from bidhall.errors import ConnectError
from bidhall_server.course import cancellations
from harness.servers import ProcessServer
from harness.waiting import wait_until
from tests.support.assignments import (
    GAME,
    FullMarksAgent,
    ZeroAgent,
    get_time_from_now,
    open_homework,
    save_homework,
)
from tests.support.confirmations import confirm_change

GRADED_STAGE = {"name": "q", "kind": "qualifying", "games": 1, "points": [[0, 0], [1, 10]]}


def end_window(server, **stage_settings):
    """Move `closes` to the past."""
    confirm_change(save_homework, server, update=True, closes=get_time_from_now(-1), **stage_settings)


def get_standing(server):
    (row,) = server.admin.standings("ads", "hw")
    return row["points"], row["games"], row["absences"]


def test_game_voided_after_window_is_played_again(server):
    server.add_teams("A")
    open_homework(server)
    server.play_attempt("A", ZeroAgent, games=1)
    server.play_attempt("A", FullMarksAgent)
    end_window(server)
    server.wait_until_closed("hw")
    server.post_to_stage("hw", "reopen", reason="an appeal")
    (loss,) = confirm_change(server.admin.post, "/games/1/void", reason="a fire alarm")["losses"]
    assert (loss["name"], loss["before"], loss["after"]) == ("A", 40, None)
    server.post_to_stage("hw", "resume")
    assert get_standing(server) == (None, 1, 0)
    assert len(server.play_attempt("A", FullMarksAgent)) == 1
    assert server.wait_until_closed("hw")["A"]["points"] == 80


def test_time_to_replay_allows_no_new_attempt(sqlite_server):
    sqlite_server.add_teams("A", "B")
    open_homework(sqlite_server, games=1)
    for team, game_id in (("A", 1), ("B", 2)):
        sqlite_server.play_attempt(team, ZeroAgent)
        sqlite_server.admin.post(f"/games/{game_id}/void", reason="a fire alarm")
    end_window(sqlite_server, games=1)
    sqlite_server.play_attempt("A", ZeroAgent)
    with pytest.raises(ConnectError, match="window for ads/hw ended"):
        sqlite_server.play_attempt("A", FullMarksAgent)


@pytest.mark.parametrize("end_cause", ["timeout", "close"])
def test_cancelled_game_that_is_not_replayed_is_left_out_of_mean(sqlite_server, monkeypatch, end_cause):
    sqlite_server.add_teams("A")
    open_homework(sqlite_server)
    sqlite_server.play_attempt("A", FullMarksAgent)
    if end_cause == "timeout":
        monkeypatch.setattr(cancellations, "REPLAY_PERIOD", timedelta(0))
    confirm_change(sqlite_server.admin.post, "/games/1/void", reason="a fire alarm")
    if end_cause == "timeout":
        end_window(sqlite_server)
    else:
        confirm_change(sqlite_server.post_to_stage, "hw", "close")
    sqlite_server.wait_until_closed("hw")
    assert get_standing(sqlite_server) == (80, 1, 0)


def test_attempt_interrupted_by_kill_just_before_closes_can_be_finished(tmp_path, database, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(ProcessServer(tmp_path, database)) as server:
        server.add_teams("A")
        open_homework(server)
        server.open_socket("A", game=GAME, assignment="hw").expect_frame("turn")
        save_homework(server, update=True, closes=(closes := get_time_from_now(2)))
        server.kill_process()
        wait_until(lambda: datetime.now(UTC) > closes)
        server.start_process()
        assert get_standing(server) == (None, 0, 0)
        assert len(server.play_attempt("A", FullMarksAgent)) == 2
        assert server.wait_until_closed("hw")["A"]["points"] == 80


def play_and_void_tournament(server):
    """Play a graded tournament of one game, and void it after `closes`, with both teams disconnected."""
    server.create_competition(grace=0, stages=[GRADED_STAGE | {"points": [[0, 10], [1, 10]]}])
    server.add_teams("A", "B")
    agents = [server.connect_agent(team, games=1) for team in "AB"]
    server.wait_until_ready("A", "B")
    server.post_to_stage("q", "start")
    server.wait_until_closed("q")
    wait_until(lambda: all(agent.done() for agent in agents))
    server.post_to_stage("q", "reopen", reason="an appeal")
    expired_stage = GRADED_STAGE | {"points": [[0, 10], [1, 10]], "closes": get_time_from_now(-1)}
    confirm_change(server.create_competition, update=True, grace=0, stages=[expired_stage])
    assert len(confirm_change(server.admin.post, "/games/1/void", reason="a fire alarm")["losses"]) == 2
    assert "played again when their teams are connected" in server.post_to_stage("q", "resume")["notice"]


def test_voided_tournament_game_waits_for_all_of_its_teams(sqlite_server):
    play_and_void_tournament(sqlite_server)
    sqlite_server.connect_agent("A")
    sqlite_server.wait_until_ready("A")
    sqlite_server.connect_agent("B")
    standings = sqlite_server.wait_until_closed("q")
    assert [(row["games"], row["absences"], row["points"]) for row in standings.values()] == [(1, 0, 10)] * 2


def test_absence_from_replayed_tournament_game_does_not_count(sqlite_server):
    play_and_void_tournament(sqlite_server)
    sqlite_server.connect_agent("A")
    sqlite_server.wait_until_ready("A")
    sqlite_server.post_to_stage("q", "continue")
    row = sqlite_server.wait_until_closed("q")["B"]
    assert (row["mean"], row["absences"], row["points"]) == (None, 0, None)
