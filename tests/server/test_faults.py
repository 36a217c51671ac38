"""Invalid actions, exceptions, timeouts and lost connections in live play."""

import logging
import subprocess
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from bidhall.ad_auctions import Bid, BidBundle
from bidhall.errors import ConnectError
from bidhall.live import transport
from bidhall_games import play
from bidhall_server.live import seat
from harness.agents import FixedBidAgent
from harness.servers import ProcessServer, ThreadServer, find_free_port
from harness.tcp_proxy import TcpProxy
from harness.waiting import TIMEOUT_SECONDS, wait_until

INVALID_ACTIONS = [
    *(BidBundle({"flat:tv": Bid(amount)}) for amount in (np.nan, np.inf, -1, None, "1.5", 1e308)),
    BidBundle({"flat:tv": Bid(1, limit=np.nan)}),
    BidBundle({"flat:tv": Bid(1)}, limit=np.nan),
    BidBundle({"flat:radio": Bid(1)}),
    BidBundle({"flat:tv": Bid(1, "flat:radio")}),
    None,
    {"flat:tv": 1},
]


def create_recording_agent(choose_action=FixedBidAgent.act):
    """Return an agent class that records its turns, reports and refusals, and acts by `choose_action`."""

    class RecordingAgent(FixedBidAgent):
        days, reports, refusals = [], [], []

        def act(self, turn):
            self.days.append(turn.day)
            self.reports.extend([turn.report.day] if turn.report else [])
            return choose_action(self, turn)

        def finish(self, result):
            self.reports.extend(report.day for report in result.reports)

        def refused(self, message):
            self.refusals.append(message)

    return RecordingAgent


def play_one_game(server, agent):
    server.add_teams("A")
    future = server.connect_agent("A", agent, games=1)
    server.start_scrimmage("A", seed=1)
    return server.get_record(future.result(TIMEOUT_SECONDS)[0].game_id)


def test_invalid_actions_get_same_messages_locally_and_live(sqlite_server):
    def choose_action(self, turn):
        valid_action = BidBundle({"*:*": Bid(np.float32(0.5), limit=np.int64(300))})
        return [valid_action, *INVALID_ACTIONS][turn.day]

    sqlite_server.create_competition(days=len(INVALID_ACTIONS) + 1)
    local_agent, live_agent = create_recording_agent(choose_action), create_recording_agent(choose_action)
    local_record = play(
        "ad-auctions", [local_agent], seed=1, rules={"days": len(INVALID_ACTIONS) + 1}, seats=4
    )
    live_record = play_one_game(sqlite_server, live_agent)
    assert live_agent.refusals == local_agent.refusals
    assert (
        live_agent.refusals[0] == "day 1, flat:tv: the bid is NaN (0/0?); yesterday's bundle stays in force"
    )
    assert len(live_agent.refusals) == len(INVALID_ACTIONS)
    assert live_record.list_differences(local_record) == []
    assert np.isfinite(live_record.scores).all()


def test_exception_is_logged_once_and_passes_turn_immediately(sqlite_server, caplog):
    sqlite_server.create_competition(deadline=3000)
    record = play_one_game(sqlite_server, create_recording_agent(lambda self, turn: {}["a secret"]))
    assert [(fault.turn, fault.kind) for fault in record.faults] == [(day, "error") for day in range(6)]
    assert "act raised KeyError" in record.faults[0].message
    assert "secret" not in record.faults[0].message
    (log_record,) = [entry for entry in caplog.records if entry.levelno == logging.ERROR]
    assert log_record.exc_info[0] is KeyError


def test_connection_stays_open_when_act_exceeds_ping_timeout(sqlite_server, monkeypatch):
    def choose_action(self, turn):
        end_time = time.monotonic() + (5 if turn.day == 1 else 0)
        while time.monotonic() < end_time:
            sum(range(1000))
        return BidBundle({})

    monkeypatch.setattr(transport, "PING_SECONDS", 1.0)
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    future = sqlite_server.connect_agent("A", create_recording_agent(choose_action), games=1)
    sqlite_server.start_scrimmage("A")
    assert sqlite_server.get_record(future.result(TIMEOUT_SECONDS)[0].game_id).faults == []
    assert sum(line.startswith("Connected") for line in future.messages) == 1


def test_late_answer_is_discarded_and_agent_receives_every_report(sqlite_server):
    def choose_action(self, turn):
        if turn.day == 2:
            wait_until(lambda: sqlite_server.admin.game(1)["turn"] >= 4)
        return BidBundle({"*:*": Bid(turn.day + 1)})

    sqlite_server.create_competition(days=8, deadline=1)
    agent = create_recording_agent(choose_action)
    record = play_one_game(sqlite_server, agent)
    assert [(fault.turn, fault.kind) for fault in record.faults] == [(2, "late"), (3, "late")]
    assert agent.reports == agent.days == list(range(8))
    assert [message[:5] for message in agent.refusals] == ["day 2", "day 3"]
    bids = [row["bid"] for row in sqlite_server.admin.seat(1, 0)["turns"] if row["query"] == "*:*"]
    assert bids == [1, 2, 2, 2, 5, 6, 7, 8]


def test_empty_time_bank_allows_only_free_seconds(sqlite_server):
    sqlite_server.create_competition(deadline=30, time_bank=0.5)
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    sqlite_server.start_scrimmage("A")
    assert client.expect_frame("turn")["seconds"] == 0.75
    assert "all that its time bank allowed" in client.expect_frame("refused")["message"]
    assert client.expect_frame("turn")["seconds"] == 0.25


def test_silent_agent_is_not_awaited_after_three_turns(sqlite_server):
    sqlite_server.create_competition(days=30, deadline=0.3, time_bank=1000)
    sqlite_server.add_teams("Silent")
    sqlite_server.open_socket("Silent")
    sqlite_server.wait_until_closed(sqlite_server.start_scrimmage("Silent"))
    faults = sqlite_server.get_record(1).faults
    assert ["not waited for" in fault.message for fault in faults] == [False] * 3 + [True] * 27


def test_disconnected_agent_is_awaited_only_for_reconnect_timeout(sqlite_server, monkeypatch):
    monkeypatch.setattr(seat, "RECONNECT_SECONDS", 0.3)
    sqlite_server.create_competition(deadline=3000)
    sqlite_server.add_teams("Disconnected")
    client = sqlite_server.open_socket("Disconnected")
    stage = sqlite_server.start_scrimmage("Disconnected")
    client.answer_turn(client.expect_frame("turn"))
    client.expect_frame("turn")
    client.socket.close()
    assert sqlite_server.wait_until_closed(stage)["Disconnected"]["missed_turns"] == 5
    assert {fault.kind for fault in sqlite_server.get_record(1).faults} == {"away"}


@pytest.mark.parametrize("failure", ["close_connections", "drop_traffic"])
def test_closed_or_stalled_connection_reopens_and_games_resume(sqlite_server, monkeypatch, failure):
    monkeypatch.setattr(transport, "PING_SECONDS", 0.5)
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    proxy = TcpProxy(sqlite_server)
    barrier = threading.Barrier(2, action=getattr(proxy, failure))

    def choose_action(self, turn):
        if turn.day == 3:
            barrier.wait(TIMEOUT_SECONDS)
        return FixedBidAgent.act(self, turn)

    agent = create_recording_agent(choose_action)
    future = sqlite_server.connect_agent("A", agent, server=proxy.url, games=2, at_once=2)
    sqlite_server.start_scrimmage("A", games=2)
    records = [sqlite_server.get_record(result.game_id) for result in future.result(TIMEOUT_SECONDS)]
    assert [record.faults for record in records] == [[], []]
    assert sorted(agent.days) == sorted(agent.reports) == sorted([*range(6)] * 2)
    assert any("reconnecting" in line for line in future.messages)


def test_agent_disconnected_at_game_end_receives_result(sqlite_server, monkeypatch):
    monkeypatch.setattr(seat, "RECONNECT_SECONDS", 0.1)
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    proxy = TcpProxy(sqlite_server)

    def choose_action(self, turn):
        if turn.day == 2:
            proxy.blocked = True
            proxy.close_connections()
        return BidBundle({})

    agent = create_recording_agent(choose_action)
    future = sqlite_server.connect_agent("A", agent, server=proxy.url, games=1)
    sqlite_server.wait_until_closed(sqlite_server.start_scrimmage("A"))
    proxy.blocked = False
    assert future.result(TIMEOUT_SECONDS)[0].scores == sqlite_server.get_record(1).scores
    assert agent.reports == list(range(6))


def test_restarted_process_receives_all_turns_and_continues(sqlite_server, tmp_path):
    agent_path = tmp_path / "exiting.py"
    agent_path.write_text(
        "import os\nfrom bidhall.ad_auctions import *\n"
        "class ExitingAgent(Agent):\n    def act(self, turn):\n"
        "        return os._exit(7) if turn.day == 3 else BidBundle({})\n"
    )
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    sqlite_server.start_scrimmage("A")
    arguments = ("connect", agent_path, "--server", sqlite_server.url, "--token", sqlite_server.tokens["A"])
    assert sqlite_server.spawn_command(*arguments).wait(TIMEOUT_SECONDS) == 7
    agent = create_recording_agent()
    record = sqlite_server.get_record(
        sqlite_server.connect_agent("A", agent, games=1).result(TIMEOUT_SECONDS)[0].game_id
    )
    assert agent.days == agent.reports == list(range(6))
    assert record.faults == []
    assert record.players[0].agent == "exiting.py, then RecordingAgent"


def test_new_connection_replaces_old_one_but_practice_does_not(sqlite_server):
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    old_agent = sqlite_server.connect_agent("A")
    sqlite_server.wait_until_ready("A")
    assert len(sqlite_server.connect_agent("A", practice=True).result(TIMEOUT_SECONDS)) == 1
    assert not old_agent.done()
    new_agent = sqlite_server.connect_agent("A", games=1)
    with pytest.raises(ConnectError, match="a newer copy"):
        old_agent.result(TIMEOUT_SECONDS)
    sqlite_server.start_scrimmage("A")
    assert len(new_agent.result(TIMEOUT_SECONDS)) == 1


def test_replaced_process_does_not_regain_seat_on_reconnection(sqlite_server):
    sqlite_server.create_competition()
    sqlite_server.add_teams("A")
    proxy = TcpProxy(sqlite_server)
    old_agent = sqlite_server.connect_agent("A", server=proxy.url)
    sqlite_server.wait_until_ready("A")
    proxy.blocked = True
    proxy.close_connections()
    new_agent = sqlite_server.connect_agent("A", games=1)
    wait_until(lambda: new_agent.messages)
    proxy.blocked = False
    with pytest.raises(ConnectError, match="a newer copy"):
        old_agent.result(TIMEOUT_SECONDS)
    sqlite_server.start_scrimmage("A")
    assert len(new_agent.result(TIMEOUT_SECONDS)) == 1


def test_unknown_token_prints_one_line_and_exits_with_1(sqlite_server):
    process = sqlite_server.spawn_command(
        "connect", "baseline", "--server", sqlite_server.url, "--token", "team_x", stderr=subprocess.PIPE
    )
    (line,) = process.communicate(timeout=TIMEOUT_SECONDS)[1].decode().splitlines()
    assert "does not know this token" in line
    assert process.returncode == 1


@pytest.mark.parametrize("action", ["revoke", "rotate"])
def test_revoked_or_rotated_token_closes_open_connection(server, action):
    server.create_competition()
    server.add_teams("A")
    future = server.connect_agent("A")
    server.wait_until_ready("A")
    server.admin.post(f"/teams/{action}", names=["a"])
    assert server.admin.get("/agents") == []
    with pytest.raises(ConnectError, match="revoked"):
        future.result(TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    ("get_options", "message"),
    [
        (lambda server: {"server": f"{server.url}/elsewhere"}, "address .* is not a bidhall server's"),
        (lambda server: {"server": server.url.replace("http", "https")}, "does not speak TLS"),
        (lambda server: {"server": "ftp://127.0.0.1"}, "address"),
        (lambda server: {"token": server.token}, "staff token"),
        (lambda server: {"token": "tök en"}, "token has spaces"),
        (lambda server: {"competition": "other"}, "no competition 'other'"),
    ],
)
def test_connect_error_names_cause(sqlite_server, get_options, message):
    sqlite_server.add_teams("A")
    with pytest.raises(ConnectError, match=message):
        sqlite_server.connect_agent("A", **get_options(sqlite_server)).result(TIMEOUT_SECONDS)


def test_agent_retries_until_server_starts(tmp_path):
    with closing(ThreadServer(tmp_path)) as first_server:
        first_server.create_competition()
        token = first_server.admin.post("/teams", names=["A"])["tokens"]["A"]
    port = find_free_port()
    future = first_server.connect_agent("A", server=f"127.0.0.1:{port}", token=token, games=1)
    assert "Waiting for a server" in wait_until(lambda: future.messages)[0]
    with closing(ThreadServer(tmp_path, port=port, token=first_server.token)) as second_server:
        second_server.start_scrimmage("A")
        assert len(future.result(TIMEOUT_SECONDS)) == 1


def test_game_interrupted_by_kill_is_aborted_and_played_again(tmp_path, database):
    with closing(ProcessServer(tmp_path, database)) as server:
        crash_actions = iter([None, server.kill_process])

        def choose_action(self, turn):
            if turn.day == 3 and (crash := next(crash_actions, None)):
                crash()
            return BidBundle({})

        server.create_competition()
        server.add_teams("A")
        future = server.connect_agent("A", create_recording_agent(choose_action))
        stage = server.start_scrimmage("A", games=3)
        wait_until(lambda: server.process.poll() is not None)
        server.start_process()
        assert server.wait_until_closed(stage)["A"]["games"] == 3
        games = list(server.admin.games())[::-1]
        assert [game["status"] for game in games] == ["finished", "aborted", "finished", "finished"]
        assert any("Game 2 was aborted" in line for line in future.messages)


def test_aborted_game_releases_agents_and_is_played_again(server):
    def choose_action(self, turn):
        if len(self.days) == 3:
            server.admin.post("/games/1/abort")
        return BidBundle({})

    server.create_competition()
    server.add_teams("A")
    future = server.connect_agent("A", create_recording_agent(choose_action), games=1)
    server.start_scrimmage("A")
    assert [result.game_id for result in future.result(TIMEOUT_SECONDS)] == [2]
    assert "Game 1 was aborted: the staff aborted it." in future.messages
    assert server.admin.game(1)["status"] == "aborted"
