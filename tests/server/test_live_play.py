"""Complete games over WebSockets."""

import threading

import pytest

from bidhall import load_agent
from bidhall_games import get_game_type, list_game_names, play, verify
from harness.agents import SHORT_RULES, FixedBidAgent
from harness.waiting import TIMEOUT_SECONDS, wait_until


def test_live_record_equals_local_record(server):
    server.create_competition(seats=8, days=60, house=["starter", "baseline"])
    agents = [
        FixedBidAgent,
        "starter",
        "shade,alpha=0.25",
        "baseline",
        load_agent(None, FixedBidAgent).copy_with_values({"amount": 1}),
    ]
    server.add_teams(*"ABCDE")
    futures = [
        server.connect_agent(team, agent, games=1) for team, agent in zip("ABCDE", agents, strict=True)
    ]
    server.start_scrimmage(*"ABCDE", seed=2**100)
    (result,) = futures[1].result(TIMEOUT_SECONDS)
    live_record = server.get_record(result.game_id)
    local_record = play(
        "ad-auctions", [*agents, "starter", "baseline", "starter"], seed=2**100, rules={"days": 60}
    )
    assert live_record.list_differences(local_record) == []
    assert (result.seat, result.scores) == (1, local_record.scores)
    assert live_record.names == [*"ABCDE", "starter", "baseline", "starter"]
    assert [player.sha256 for player in live_record.players] == [
        player.sha256 for player in local_record.players
    ]
    assert verify(live_record) == []


@pytest.mark.parametrize("game", list_game_names())
def test_every_game_type_plays_ranked_stage(server, tmp_path, game):
    seat_count = max(2, get_game_type(game).seat_range.start)
    stages = [{"name": "q", "kind": "qualifying", "games": 2}]
    server.create_competition(game=game, seats=seat_count, rules=SHORT_RULES.get(game, {}), stages=stages)
    starter_path = tmp_path / "mine.py"
    assert server.spawn_command("new", starter_path, "--game", game).wait() == 0
    server.add_teams("A", "B", "C")
    futures = [server.connect_agent(team, starter_path, games=2) for team in "ABC"]
    server.post_to_stage("q", "start")
    standings = server.wait_until_closed("q")
    for team, future in zip("ABC", futures, strict=True):
        row = standings[team]
        assert (row["games"], row["missed_turns"]) == (2, 0)
        assert row["raw"] == pytest.approx(sum(result.score for result in future.result(TIMEOUT_SECONDS)) / 2)
    game_id = futures[0].result()[0].game_id
    assert verify(server.get_record(game_id)) == []
    assert server.admin.seat(game_id, 0)["turns"]


def test_each_game_gets_new_128_bit_seed(server):
    server.create_competition(days=2)
    server.add_teams("A")
    server.connect_agent("A")
    server.wait_until_closed(server.start_scrimmage("A", games=4))
    seeds = {int(game["seed"]) for game in server.admin.games()}
    assert len(seeds) == 4
    assert min(seeds) > 2**90


def test_at_once_limits_concurrent_games(sqlite_server):
    sqlite_server.create_competition(days=2)
    sqlite_server.add_teams("One", "Three")
    barrier, release = threading.Barrier(4), threading.Event()

    class BlockingAgent(FixedBidAgent):
        def start(self, setup):
            super().start(setup)
            barrier.wait(TIMEOUT_SECONDS)
            release.wait(TIMEOUT_SECONDS)

    futures = [
        sqlite_server.connect_agent("One", BlockingAgent, games=4),
        sqlite_server.connect_agent("Three", BlockingAgent, games=4, at_once=3),
    ]
    sqlite_server.start_scrimmage("One", games=9)
    sqlite_server.start_scrimmage("Three", games=9)
    wait_until(lambda: len(list(sqlite_server.admin.games(status="running"))) == 4)
    assert {agent["team"]: len(agent["playing"]) for agent in sqlite_server.admin.get("/agents")} == {
        "One": 1,
        "Three": 3,
    }
    BlockingAgent.start = FixedBidAgent.start
    release.set()
    assert [len(future.result(TIMEOUT_SECONDS)) for future in futures] == [4, 4]
    assert len(list(sqlite_server.admin.games())) == 8


def test_games_that_end_simultaneously_are_all_stored(server):
    server.create_competition(days=2, seats=2)
    teams = [f"team {number}" for number in range(40)]
    server.add_teams(*teams)
    clients = [server.open_socket(team) for team in teams]
    server.wait_until_ready(*teams)
    stage = server.start_scrimmage(*teams)
    for _ in range(2):
        turns = [client.expect_frame("turn") for client in clients]
        for client, turn in zip(clients, turns, strict=True):
            client.answer_turn(turn)
    standings = server.wait_until_closed(stage)
    records = [server.get_record(game["id"]) for game in server.admin.games(status="finished")]
    assert len(records) == 20
    recorded_scores = {
        name: score for record in records for name, score in zip(record.names, record.scores, strict=True)
    }
    assert {team: row["raw"] for team, row in standings.items()} == pytest.approx(recorded_scores)


def test_game_is_played_again_after_house_worker_dies(sqlite_server):
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    stage = sqlite_server.start_scrimmage("A")
    turn = client.expect_frame("turn")
    sqlite_server.state.game_manager._house_pool._workers[0]._process.kill()
    client.answer_turn(turn)
    assert client.play_game()[-1] == {
        "type": "aborted",
        "game_id": 1,
        "reason": "the server failed while playing it",
    }
    client.send_frame(type="ready")
    assert client.play_game()[-1]["type"] == "end"
    assert sqlite_server.wait_until_closed(stage)["A"]["games"] == 1
