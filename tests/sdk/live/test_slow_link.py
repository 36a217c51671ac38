"""A slow link stays open while it carries bytes, and a silent one is reopened."""

import json
import socket
from contextlib import closing

import pytest

from bidhall.ad_auctions import MESSAGES
from bidhall.live import transport
from tests.sdk.live.network import TcpForwarder
from tests.sdk.live.scripted_server import TIMEOUT_SECONDS, IdleAgent, ScriptedServer, start_agent

BYTES_PER_SECOND = 250_000  # 2 Mbit/s


@pytest.fixture
def scripted_server(stack):
    return stack.enter_context(closing(ScriptedServer()))


@pytest.fixture
def large_actions(monkeypatch):
    """Make every action almost as large as a frame may be."""
    monkeypatch.setattr(MESSAGES, "check", lambda *_: {"padding": "é" * 500_000})


def count_connections(messages):
    return sum(message.startswith("Connected") for message in messages)


def test_connection_stays_open_while_frame_takes_10_seconds_to_arrive(stack, scripted_server):
    link = stack.enter_context(closing(TcpForwarder(scripted_server.port, BYTES_PER_SECOND)))
    future = start_agent(IdleAgent, f"127.0.0.1:{link.port}", games=1)
    peer = scripted_server.accept()
    message = "x" * 10 * BYTES_PER_SECOND
    peer.send("notice", message=message)
    peer.play_game(1, kind="final")
    assert len(future.result(TIMEOUT_SECONDS)) == 1
    assert message in future.messages
    assert count_connections(future.messages) == 1


def test_connection_stays_open_while_action_takes_10_seconds_to_leave(stack, scripted_server, large_actions):
    link = stack.enter_context(closing(TcpForwarder(scripted_server.port, 100_000)))
    future = start_agent(IdleAgent, f"127.0.0.1:{link.port}", games=1)
    peer = scripted_server.accept()
    peer.expect_frame("ready")
    peer.send_start(1, "final")
    assert peer.play_turns(1, [0])[0]["action"] == {"padding": "é" * 500_000}
    peer.send_end(1)
    assert len(future.result(TIMEOUT_SECONDS)) == 1
    assert count_connections(future.messages) == 1


@pytest.fixture
def small_send_buffer(monkeypatch):
    def open_socket(host, port, proxy):
        sock = socket.create_connection((host, port))
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)
        return sock

    monkeypatch.setattr(transport, "open_socket", open_socket)


def test_silence_during_blocked_upload_reopens_connection_and_resends_action(
    stack, scripted_server, large_actions, small_send_buffer
):
    link = stack.enter_context(closing(TcpForwarder(scripted_server.port)))

    class LinkFreezingAgent(IdleAgent):
        def act(self, turn):
            link.freeze_connections()
            return super().act(turn)

    future = start_agent(LinkFreezingAgent, f"127.0.0.1:{link.port}", games=1)
    peer = scripted_server.accept()
    peer.expect_frame("ready")
    peer.send_start(1, "final")
    peer.send_turn(1, 0)
    peer = scripted_server.accept(running=[1])
    assert peer.hello["resume"] == {"1": 0}
    assert peer.play_turns(1, [0])[0]["action"] == {"padding": "é" * 500_000}
    peer.send_end(1)
    assert len(future.result(TIMEOUT_SECONDS)) == 1
    assert "Lost the connection to the server (no data arrived for 7.5 s); reconnecting." in future.messages


def test_real_server_reassembles_fragmented_message(server):
    server.create_competition()
    server.add_teams("A")
    hello = {"type": "hello", "padding": "é" * 200_000, "protocol": 1, "game": "ad-auctions"}
    url, headers = f"ws{server.url[4:]}/api/play", {"Authorization": f"Bearer {server.tokens['A']}"}
    with transport.open_transport(url, headers, None, None) as opened:
        opened.send_message(json.dumps(hello, ensure_ascii=False).encode())
        assert json.loads(next(opened.receive_messages()))["type"] == "welcome"
