"""Assignments, tournaments, practice, and the staff's controls over them."""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from bidhall.errors import ApiError, ConnectError
from bidhall_games import play
from harness.agents import FixedBidAgent
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.assignments import get_time_from_now
from tests.support.confirmations import confirm_change

HOMEWORK = {
    "name": "hw",
    "kind": "assignment",
    "games": 4,
    "reference": "starter",
    "points": [[0, 0], [100, 50]],
}


def build_qualifying_stage(games, **settings):
    return {"name": "q", "kind": "qualifying", "games": games, **settings}


def test_assignment_scores_against_reference_on_same_seat_and_seed(server, tmp_path):
    server.create_competition(days=20, stages=[HOMEWORK], house=["baseline", "shade"])
    server.add_teams("Copy", "Absent")
    assert server.spawn_command("new", tmp_path / "copy.py").wait() == 0
    server.post_to_stage("hw", "start")
    server.play_attempt("Copy", tmp_path / "copy.py")
    wait_until(lambda: server.admin.standings("ads", "hw")[0]["games"] == 4)
    assert [row["points"] for row in server.admin.standings("ads", "hw")] == [50, None]
    assert "would count 0: Absent" in confirm_change(server.post_to_stage, "hw", "close")["warnings"][0]
    standings = server.wait_until_closed("hw")
    assert standings["Copy"]["mean"] == 100
    assert (standings["Absent"]["absences"], standings["Absent"]["points"]) == (4, 0)
    games = list(server.admin.games())
    team_seats = [seat for game in games for seat in game["seats"] if not seat["house"]]
    assert Counter(seat["role"] for seat in team_seats) == {"low": 1, "medium": 2, "high": 1}
    record = server.get_record(games[0]["id"])
    agents = [player.name if player.house else "starter" for player in record.players]
    assert sorted(agents) == ["baseline", "baseline", "shade", "starter"]
    reference_record = play("ad-auctions", agents, record.seed, record.rules, roles=record.roles)
    assert reference_record.scores[team_seats[0]["seat"]] == team_seats[0]["reference"]


def test_started_assignment_game_counts_after_disconnection(sqlite_server):
    sqlite_server.create_competition(deadline=0.2, time_bank=0, stages=[HOMEWORK])
    sqlite_server.add_teams("A")
    sqlite_server.post_to_stage("hw", "start")
    client = sqlite_server.open_socket("A", assignment="hw")
    client.expect_frame("turn")
    client.socket.close()
    (row,) = wait_until(lambda: [row for row in sqlite_server.admin.standings("ads", "hw") if row["games"]])
    assert (row["games"], row["missed_turns"], row["raw"]) == (1, 6, 0)
    assert len(list(sqlite_server.admin.games())) == 1


def test_window_follows_its_dates_and_extensions(server):
    server.add_teams("Excused", "Late")
    closes = get_time_from_now(3)
    server.create_competition(
        stages=[HOMEWORK | {"games": 1, "opens": get_time_from_now(0.5), "closes": closes}]
    )
    server.post_to_stage(
        "hw", "extensions", team="Excused", until=get_time_from_now(3600).isoformat(), reason="ill"
    )
    wait_until(lambda: datetime.now(UTC) > closes)
    with pytest.raises(ConnectError, match="window for ads/hw ended"):
        server.play_attempt("Late")
    assert len(server.play_attempt("Excused")) == 1
    counts = {row["team"]: (row["games"], row["absences"]) for row in server.admin.standings("ads", "hw")}
    assert counts == {"Excused": (1, 0), "Late": (0, 1)}
    assert list(server.create_client("Excused").get("/me")["extensions"]) == ["ads/hw"]
    server.post_to_stage(
        "hw", "extensions", team="Excused", until=get_time_from_now(1).isoformat(), reason="recovered"
    )
    assert server.wait_until_closed("hw")["Late"]["points"] == 0


def test_schedule_balances_opponents_and_roles(server):
    server.create_competition(days=2, seats=8, stages=[build_qualifying_stage(8)])
    teams = [f"T{number}" for number in range(11)]
    server.add_teams(*teams)
    for team in teams[:10]:
        server.connect_agent(team)
    server.wait_until_ready(*teams[:10])
    outlook = server.admin.get("/competitions/ads/stages/q/outlook")
    assert (outlook["games"], outlook["missing"], outlook["longest_game_seconds"]) == (11, ["T10"], 120)
    server.post_to_stage("q", "start")
    server.connect_agent("T10")
    server.wait_until_closed("q")
    games = [game["seats"] for game in server.admin.games()]
    for team in teams:
        roles = Counter(seat["role"] for seats in games for seat in seats if seat["name"] == team)
        assert roles == {"low": 2, "medium": 4, "high": 2}
    pairs = {frozenset(pair) for seats in games for pair in combinations([seat["name"] for seat in seats], 2)}
    assert len(pairs) == 55


def test_absent_team_is_replaced_by_house_agent_and_earns_floor(server):
    class OverbiddingAgent(FixedBidAgent):
        amount = 50

    server.create_competition(
        grace=0.2, seats=3, floor=-100, stages=[build_qualifying_stage(2)], rules={"preset": "2009"}
    )
    server.add_teams("Absent", "Builtin", "Overbidder 1", "Overbidder 2")
    server.connect_agent("Overbidder 1", OverbiddingAgent)
    server.connect_agent("Overbidder 2", OverbiddingAgent)
    builtin_agent = server.connect_agent("Builtin", "starter")
    server.wait_until_ready("Overbidder 1", "Overbidder 2", "Builtin")
    server.post_to_stage("q", "start")
    standings = server.wait_until_closed("q")
    assert set(list(standings)[2:]) == {"Absent", "Builtin"}
    assert all(
        standings[team]["mean"] == -100 and standings[team]["absences"] == 2 for team in ("Absent", "Builtin")
    )
    assert any("refused in ranked games" in line for line in builtin_agent.messages)
    game = next(server.admin.games(team="Absent"))
    (player,) = (
        player for player in server.get_record(game["id"]).players if player.stands_in_for == "Absent"
    )
    assert (player.name, player.house) == ("baseline", True)


def test_tournament_starts_no_game_while_no_agent_is_connected(sqlite_server):
    sqlite_server.create_competition(grace=0, stages=[build_qualifying_stage(2)])
    sqlite_server.add_teams("A", "B")
    sqlite_server.post_to_stage("q", "start")
    time.sleep(0.6)  # long enough for two scheduler rounds, which must start no game
    assert list(sqlite_server.admin.games()) == []
    sqlite_server.connect_agent("A")
    assert sqlite_server.wait_until_closed("q")["A"]["games"] == 2


@pytest.fixture
def playing_client(server):
    """Start a tournament of three games for the team "A", and return its client in the first game."""
    server.create_competition(stages=[build_qualifying_stage(3)])
    server.add_teams("A")
    client = server.open_socket("A")
    server.post_to_stage("q", "start")
    client.expect_frame("start")
    return client


def test_pause_lets_running_game_finish_and_abort_replays_it(server, playing_client):
    assert server.post_to_stage("q", "pause")["state"] == "paused"
    assert playing_client.play_game()[-1]["type"] == "end"
    playing_client.send_frame(type="ready")
    server.wait_until_ready("A")
    server.post_to_stage("q", "resume")
    playing_client.expect_frame("turn")
    assert server.post_to_stage("q", "abort")["state"] == "paused"
    assert playing_client.play_game()[-1]["type"] == "aborted"
    server.connect_agent("A")
    server.post_to_stage("q", "resume")
    assert server.wait_until_closed("q")["A"]["games"] == 3
    assert [game["status"] for game in server.admin.games()] == [
        "finished",
        "finished",
        "aborted",
        "finished",
    ]


def test_void_needs_reopened_stage_and_reason_and_replays_game(server, playing_client):
    server.connect_agent("A")
    assert server.wait_until_closed("q")["A"]["games"] == 3
    with pytest.raises(ApiError, match="frozen"):
        server.admin.post("/games/1/void", reason="a fire alarm")
    server.post_to_stage("q", "reopen", reason="an appeal")
    with pytest.raises(ApiError, match="reason"):
        server.admin.post("/games/1/void", reason=" ")
    server.tokens |= server.admin.post("/staff", names=["Tomasz"])["tokens"]
    server.create_client("Tomasz").post("/games/1/void", reason="a fire alarm")
    assert server.admin.standings("ads", "q")[0]["games"] == 2
    server.post_to_stage("q", "resume")
    assert server.wait_until_closed("q")["A"]["games"] == 3
    assert [game["status"] for game in server.admin.games()] == [*["finished"] * 3, "void"]
    log_entries = [(entry["who"], entry["what"], entry["reason"]) for entry in server.admin.get("/log")]
    assert ("Tomasz", "voided game 1 of ads/q", "a fire alarm") in log_entries
    assert ("admin", "reopened ads/q", "an appeal") in log_entries


def test_withdrawn_team_is_not_awaited_or_ranked(server):
    server.create_competition(stages=[build_qualifying_stage(2)])
    server.add_teams("Stays", "Leaves")
    server.connect_agent("Stays")
    server.post_to_stage("q", "start")
    server.admin.post("/competitions/ads/withdrawals", team="leaves", reason="dropped the course")
    assert list(server.wait_until_closed("q")) == ["Stays"]
    server.admin.post("/competitions/ads/withdrawals", team="leaves", reason="came back", withdrawn=False)
    assert list(server.wait_until_closed("q")) == ["Stays"]


TWO_STAGES = [build_qualifying_stage(1), {"name": "f", "kind": "final", "top": 2, "games": 1}]


def test_final_cannot_start_before_qualifying_stage_closes(server):
    server.create_competition(stages=TWO_STAGES)
    server.add_teams("A")
    with pytest.raises(ApiError, match="q, which has not closed"):
        server.post_to_stage("f", "start")


def test_running_stage_locks_scoring_settings_but_not_deadline(server):
    server.create_competition(stages=TWO_STAGES)
    server.add_teams("A")
    server.post_to_stage("q", "start")
    with pytest.raises(ApiError, match="rules: this cannot change while the stage q is in progress"):
        server.create_competition(update=True, days=9, stages=TWO_STAGES)
    with pytest.raises(ApiError, match="its `games` cannot change"):
        server.create_competition(update=True, stages=[build_qualifying_stage(2), TWO_STAGES[1]])
    with pytest.raises(ApiError, match="must stay in the file"):
        server.create_competition(update=True)
    server.create_competition(update=True, deadline=30, stages=TWO_STAGES)
    assert any("deadline from 60.0 to 30.0" in entry["what"] for entry in server.admin.get("/log"))


def test_closed_standings_ignore_later_teams_and_settings(server):
    server.create_competition(stages=TWO_STAGES)
    server.add_teams("A")
    server.post_to_stage("q", "start")
    server.connect_agent("A")
    standings = server.wait_until_closed("q")
    server.add_teams("Newcomer")
    server.create_competition(update=True, floor=1e9, days=9, stages=TWO_STAGES[:1])
    assert server.wait_until_closed("q") == standings


def test_least_turn_time_delays_turns(sqlite_server):
    sqlite_server.create_competition(days=4, least_turn_time=0.3)
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    start_time = time.monotonic()
    sqlite_server.start_scrimmage("A")
    client.play_game()
    assert time.monotonic() - start_time >= 4 * 0.3


def test_practice_enforces_quota_prunes_games_and_omits_secret_rules(server, monkeypatch):
    server.create_competition(practice_quota=2, rules={"instance": {"squashing": 0.123}})
    server.add_teams("A")
    with pytest.raises(ConnectError, match="quota of 2 practice games"):
        server.connect_agent("A", practice=True, games=3).result(TIMEOUT_SECONDS)
    assert [game["kind"] for game in server.admin.games()] == ["practice"] * 2
    assert server.get_record(1).instance["squashing"] != 0.123
    monkeypatch.setattr("bidhall_server.db.game_repository.PRACTICE_WINDOW", timedelta(0))
    server.connect_agent("A", practice=True, games=3).result(TIMEOUT_SECONDS)
    assert [game["id"] for game in server.admin.games()] == [5, 4]


def test_practice_leaves_capacity_for_stages(sqlite_server):
    sqlite_server.state._scheduler._matchmaker._max_games = 5
    sqlite_server.create_competition()
    sqlite_server.add_teams("A", "B", "Ranked")
    for team in "AB":
        sqlite_server.open_socket(team, practice=True)
    wait_until(lambda: list(sqlite_server.admin.games()))
    sqlite_server.connect_agent("Ranked", at_once=5)
    stage = sqlite_server.start_scrimmage("Ranked", games=5)
    assert sqlite_server.wait_until_closed(stage)["Ranked"]["games"] == 5
    assert len(list(sqlite_server.admin.games(status="running"))) == 1
