"""The wire protocol, used without the SDK."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed

from bidhall import protocol
from harness.waiting import TIMEOUT_SECONDS
from harness.websocket_client import WebSocketTestClient
from tests.conftest import ROOT


def test_documented_agent_plays_complete_game(sqlite_server):
    (source,) = re.findall(
        r"```python fragment\n(.*?)```", (ROOT / "docs/reference/protocol.md").read_text("utf-8"), re.DOTALL
    )
    assert "bidhall" not in source
    sqlite_server.create_competition(days=60, seats=8)
    sqlite_server.add_teams("A")
    sqlite_server.start_scrimmage("A", seed=1)
    arguments = [sys.executable, "-c", source, f"ws{sqlite_server.url[4:]}", sqlite_server.tokens["A"]]
    process = subprocess.run(arguments, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=True)
    record = sqlite_server.get_record(1)
    assert record.faults == []
    assert float(process.stdout) == record.scores[0] != 0


@pytest.mark.parametrize(
    ("hello", "cause", "message"),
    [
        ({"protocol": 2, "game": {"another": "shape"}}, "version", "protocol version 2"),
        ({"game": "chess"}, "request", "no game 'chess'"),
        ({"type": "ready"}, "request", "must be a hello"),
        ({"agent": "x" * 1000}, "request", "length"),
        ({"practice": True}, "request", "no competition"),
    ],
)
def test_invalid_hello_is_rejected_with_reason(sqlite_server, hello, cause, message):
    sqlite_server.add_teams("A")
    goodbye = sqlite_server.open_socket("A", ready=False, **hello).receive_frame()
    assert (goodbye["type"], goodbye["cause"]) == ("goodbye", cause)
    assert message in goodbye["message"]


def test_malformed_first_frame_is_rejected_with_reason(sqlite_server):
    sqlite_server.add_teams("A")
    with WebSocketTestClient(sqlite_server.url, sqlite_server.tokens["A"]) as client:
        client.socket.send("{hello")
        assert "malformed" in client.receive_frame()["message"]


def test_invalid_and_oversized_frames_affect_no_other_seat(sqlite_server):
    sqlite_server.create_competition(deadline=1)
    sqlite_server.add_teams("Invalid", "Valid")
    valid_agent, invalid_client = (
        sqlite_server.connect_agent("Valid", games=1),
        sqlite_server.open_socket("Invalid"),
    )
    sqlite_server.start_scrimmage("Invalid", "Valid")
    turn = invalid_client.expect_frame("turn")
    for frame in [
        "{",
        '{"type":"action"}',
        '{"type":"what"}',
        "[" * 100_000,
        b"\xff",
        '{"type":"pass","game_id":9,"turn":0}',
    ]:
        invalid_client.socket.send(frame)
        assert "refused" in invalid_client.expect_frame("notice")["message"]
    invalid_client.answer_turn(turn | {"turn": 5})
    assert "has not begun" in invalid_client.expect_frame("notice")["message"]
    invalid_client.socket.send("x" * (protocol.MAX_CLIENT_FRAME + 1))
    with pytest.raises(ConnectionClosed):
        invalid_client.expect_frame("end")
    record = sqlite_server.get_record(valid_agent.result(TIMEOUT_SECONDS)[0].game_id)
    assert {fault.seat for fault in record.faults} == {0}


def test_null_limit_is_invalid_and_turn_accepts_one_answer(sqlite_server):
    sqlite_server.create_competition()
    sqlite_server.add_teams("A", "B")
    client, other_client = sqlite_server.open_socket("A"), sqlite_server.open_socket("B")
    sqlite_server.start_scrimmage("A", "B")
    turn = client.expect_frame("turn")
    client.answer_turn(turn, {"bids": {"flat:tv": {"amount": 1, "limit": None}}})
    assert client.receive_frame()["message"].startswith("day 0, flat:tv: the limit is")
    client.answer_turn(turn)
    assert "has been answered" in client.receive_frame()["message"]
    other_client.answer_turn(other_client.expect_frame("turn"))
    client.answer_turn(client.expect_frame("turn"))
    client.answer_turn(turn)
    assert "too late" in client.expect_frame("refused")["message"]


def test_frame_flood_closes_connection(sqlite_server):
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    for _ in range(400):
        try:
            client.send_frame(type="ready")
        except ConnectionClosed:
            break
    assert client.expect_frame("goodbye")["cause"] == "flood"


def test_arbitrary_json_action_does_not_end_game(sqlite_server):
    scalars = (
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text()
    )
    keys = st.sampled_from(["bids", "limit", "amount", "ad", "*:*", "flat:tv"]) | st.text(max_size=3)
    values = st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3)
    )
    sqlite_server.create_competition(days=200, rules={"users": 100})
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    sqlite_server.start_scrimmage("A")

    @settings(max_examples=120)
    @given(values | st.fixed_dictionaries({"bids": st.dictionaries(keys, values, max_size=2)}))
    def send_action(action):
        turn = client.expect_frame("turn")
        client.socket.send(
            json.dumps({"type": "action", "game_id": 1, "turn": turn["turn"], "action": action})
        )

    send_action()
    assert client.play_game()[-1]["type"] == "end"
    assert {fault.kind for fault in sqlite_server.get_record(1).faults} == {"invalid"}
