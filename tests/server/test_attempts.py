"""Graded play happens only on request, in attempts of which the best counts."""

import subprocess

import pytest

from bidhall.errors import AgentError, ApiError, ConnectError
from bidhall_server.course.competition_file import parse_competition_file
from bidhall_server.errors import RequestError
from harness.agents import FixedBidAgent
from harness.servers import parse_csv
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.assignments import GAME, HOMEWORK, FullMarksAgent, ZeroAgent, open_homework, save_homework
from tests.support.confirmations import confirm_change


def get_points(server):
    return server.admin.standings("ads", "hw")[0]["points"]


def test_plain_connection_lists_open_assignment_and_plays_only_tournaments(sqlite_server):
    open_homework(sqlite_server)
    sqlite_server.add_teams("A")
    agent = sqlite_server.connect_agent("A", FullMarksAgent, games=1)
    sqlite_server.wait_until_ready("A")
    sqlite_server.start_scrimmage("A")
    agent.result(TIMEOUT_SECONDS)
    assert [game["kind"] for game in sqlite_server.admin.games()] == ["scrimmage"]
    assert any("attempt 1 of 3" in line and "--assignment hw" in line for line in agent.messages)


def test_agent_waiting_for_tournament_is_neither_graded_nor_replaced_by_assignment(sqlite_server):
    sqlite_server.add_teams("A")
    tournament_agent = sqlite_server.connect_agent("A", ZeroAgent, games=1)
    sqlite_server.wait_until_ready("A")
    open_homework(sqlite_server)
    assert len(sqlite_server.play_attempt("A", FullMarksAgent)) == 2
    assert get_points(sqlite_server) == 80
    sqlite_server.start_scrimmage("A")
    assert [result.score for result in tournament_agent.result(TIMEOUT_SECONDS)] == [0]


def test_best_attempt_counts_at_once_and_staff_can_grant_another(server):
    open_homework(server)
    server.add_teams("A")
    server.play_attempt("A", ZeroAgent, games=1)
    assert get_points(server) is None
    server.play_attempt("A", FullMarksAgent)
    assert get_points(server) == 40
    server.play_attempt("A", FullMarksAgent)
    server.play_attempt("A", ZeroAgent)
    (row,) = server.admin.standings("ads", "hw")
    assert (row["points"], row["mean"], row["games"]) == (80, 100, 2)
    with pytest.raises(ConnectError, match=r"used every attempt at ads/hw \(3 of 3\)"):
        server.play_attempt("A", FullMarksAgent)
    assert server.post_to_stage("hw", "attempts", team="A", reason="a power cut") == {"attempts": 4}
    server.play_attempt("A", ZeroAgent)
    scores = parse_csv(
        server.create_client("A").request("GET", "/competitions/ads/stages/hw/scores.csv").content
    )
    assert [row["attempt"] for row in scores] == list("11223344")
    assert get_points(server) == 80


def test_command_prints_progress_and_exits_when_attempt_is_complete(sqlite_server, tmp_path):
    open_homework(sqlite_server)
    sqlite_server.add_teams("A")
    assert sqlite_server.spawn_command("new", "mine.py", "--game", GAME).wait() == 0
    options = ("--server", sqlite_server.url, "--token", sqlite_server.tokens["A"], "--assignment", "HW")
    process = sqlite_server.spawn_command("connect", "mine.py", *options, stderr=subprocess.PIPE, text=True)
    output = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 0
    assert "Attempt 1 of 3 at hw (ads): 2 of 2 games left" in output
    assert "Game 2 counted 100.0%" in output
    assert "is complete: 80 points" in output
    assert len(list(sqlite_server.admin.games())) == 2


def test_agent_that_raises_on_later_day_spends_one_game_and_attempt_resumes(sqlite_server):
    class LateTypoAgent(FixedBidAgent):
        def act(self, turn):
            return super().act(turn) if turn.day != 2 else turn.reprot

    sqlite_server.create_competition(stages=[HOMEWORK | {"games": 4}])
    sqlite_server.add_teams("A")
    sqlite_server.post_to_stage("hw", "start")
    with pytest.raises(AgentError, match="act raised AttributeError"):
        sqlite_server.play_attempt("A", LateTypoAgent)
    assert len(list(sqlite_server.admin.games())) == 1
    assert len(sqlite_server.play_attempt("A")) == 3
    assert {game["attempt"] for game in sqlite_server.admin.games()} == {1}


def test_reconnection_to_complete_attempt_starts_no_further_one(sqlite_server):
    open_homework(sqlite_server)
    sqlite_server.add_teams("A")
    sqlite_server.play_attempt("A", FullMarksAgent)
    client = sqlite_server.open_socket("A", game=GAME, assignment="hw", attempt=1)
    assert client.expect_frame("attempt")["games_left"] == 0
    assert client.expect_frame("goodbye")["cause"] == "complete"
    skipping_client = sqlite_server.open_socket("A", ready=False, game=GAME, assignment="hw", attempt=3)
    assert "the team's next is 2" in skipping_client.expect_frame("goodbye")["message"]
    assert len(list(sqlite_server.admin.games())) == 2


def test_new_process_takes_over_running_game_of_its_attempt(sqlite_server):
    open_homework(sqlite_server, games=1)
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A", game=GAME, assignment="hw")
    client.expect_frame("turn")
    client.socket.close()
    assert [result.game_id for result in sqlite_server.play_attempt("A", FullMarksAgent)] == [1]
    assert (get_points(sqlite_server), len(list(sqlite_server.admin.games()))) == (80, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assignment": "hww"}, "no assignment 'hww' .* did you mean 'hw'"),
        ({"assignment": "hw"}, "ads/hw has not opened"),
        ({"assignment": "hw", "agent": "starter", "game": GAME}, "built-in agent cannot play"),
    ],
)
def test_unplayable_assignment_is_refused_with_its_cause(sqlite_server, options, message):
    save_homework(sqlite_server)
    sqlite_server.add_teams("A")
    with pytest.raises(ConnectError, match=message):
        sqlite_server.play_attempt("A", **{"agent": FullMarksAgent} | options)


def test_idle_connection_receives_goodbye_when_assignment_closes(sqlite_server):
    open_homework(sqlite_server)
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A", ready=False, game=GAME, assignment="hw")
    client.expect_frame("attempt")
    confirm_change(sqlite_server.post_to_stage, "hw", "close")
    assert client.expect_frame("goodbye")["cause"] == "closed"
    wait_until(lambda: get_points(sqlite_server) == 0)


FIXED_SCENARIO = f"""
name = "ads"
game = "{GAME}"
rules.instance.auctions = [{{source = "paths", seed = 1}}]
[[stages]]
name = "hw"
kind = "assignment"
games = 1
reference = "starter"
"""


def test_fixed_scenario_limits_games_times_attempts(sqlite_server):
    assert parse_competition_file(FIXED_SCENARIO, {}).stages[0].attempts == 1
    with pytest.raises(RequestError, match="1 ranked game on them, not 2"):
        parse_competition_file(f"{FIXED_SCENARIO}attempts = 2", {})
    sqlite_server.admin.post("/competitions", toml=FIXED_SCENARIO)
    sqlite_server.add_teams("A")
    with pytest.raises(ApiError, match="exceeds the limit on ranked games"):
        sqlite_server.post_to_stage("hw", "attempts", team="A", reason="an appeal")


def test_update_without_attempts_keeps_stored_value(sqlite_server):
    assert save_homework(sqlite_server, attempts=1)["stages"][0]["attempts"] == 1
    assert save_homework(sqlite_server, update=True)["stages"][0]["attempts"] == 1
