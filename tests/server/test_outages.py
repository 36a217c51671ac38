"""A graded tournament pauses when most of its teams are missing."""

import pytest

from bidhall_server.live import seat
from harness.tcp_proxy import TcpProxy
from harness.waiting import wait_until

TEAMS = [f"T{number}" for number in range(12)]
GRADED_STAGE = {"name": "q", "kind": "qualifying", "games": 2, "points": [[0, 0], [1, 10]]}


def wait_until_paused(server):
    return wait_until(lambda: (stage := server.get_stage("q"))["state"] == "paused" and stage)


@pytest.fixture
def paused_server(sqlite_server):
    sqlite_server.create_competition(days=2, grace=0.2, stages=[GRADED_STAGE])
    sqlite_server.add_teams(*TEAMS)
    sqlite_server.connect_agent("T0")
    sqlite_server.wait_until_ready("T0")
    sqlite_server.post_to_stage("q", "start")
    assert "11 of 12 teams are missing" in wait_until_paused(sqlite_server)["notice"]
    assert list(sqlite_server.admin.games()) == []
    return sqlite_server


def test_tournament_resumes_without_absences_when_teams_return(paused_server):
    for team in TEAMS[1:]:
        paused_server.connect_agent(team)
    paused_server.wait_until_ready(*TEAMS)
    assert paused_server.post_to_stage("q", "resume")["notice"] is None
    standings = paused_server.wait_until_closed("q")
    assert {(row["games"], row["absences"]) for row in standings.values()} == {(2, 0)}


def test_staff_can_continue_without_missing_teams(paused_server):
    paused_server.post_to_stage("q", "continue")
    standings = paused_server.wait_until_closed("q")
    assert (standings["T0"]["games"], standings["T1"]["absences"], standings["T1"]["points"]) == (2, 2, 0)


def test_qualifying_stage_of_graded_final_pauses_too(sqlite_server):
    stages = [
        {"name": "q", "kind": "qualifying", "games": 1},
        GRADED_STAGE | {"name": "f", "kind": "final", "top": 2},
    ]
    sqlite_server.create_competition(grace=0, stages=stages)
    sqlite_server.add_teams(*TEAMS[:3])
    sqlite_server.post_to_stage("q", "start")
    assert "3 of 3 teams are missing" in wait_until_paused(sqlite_server)["notice"]


def test_minority_of_missing_teams_does_not_pause(sqlite_server):
    sqlite_server.create_competition(days=2, grace=0.2, stages=[GRADED_STAGE])
    sqlite_server.add_teams(*TEAMS[:4])
    for team in TEAMS[:2]:
        sqlite_server.connect_agent(team, games=2)
    sqlite_server.wait_until_ready(*TEAMS[:2])
    sqlite_server.post_to_stage("q", "start")
    assert sqlite_server.wait_until_closed("q")["T3"]["absences"] == 2


@pytest.mark.parametrize("failure", ["close_connections", "drop_traffic"])
def test_game_in_progress_during_outage_does_not_count(sqlite_server, monkeypatch, failure):
    monkeypatch.setattr(seat, "RECONNECT_SECONDS", 0.1)
    sqlite_server.create_competition(days=1000, deadline=0.5, least_turn_time=0.05, stages=[GRADED_STAGE])
    sqlite_server.add_teams(*TEAMS[:4])
    proxy = TcpProxy(sqlite_server)
    sqlite_server.connect_agent("T0")
    for team in TEAMS[1:4]:
        sqlite_server.connect_agent(team, server=proxy.url)
    sqlite_server.wait_until_ready(*TEAMS[:4])
    sqlite_server.post_to_stage("q", "start")
    wait_until(lambda: any(game["turn"] for game in sqlite_server.admin.games()))
    proxy.blocked = True
    getattr(proxy, failure)()
    assert "3 of 4 teams are missing" in wait_until_paused(sqlite_server)["notice"]
    wait_until(lambda: [game["status"] for game in sqlite_server.admin.games()] == ["aborted"])
    assert {row["mean"] for row in sqlite_server.admin.standings("ads", "q")} == {None}
    proxy.blocked = False  # lets the agents learn that the test has revoked their tokens
