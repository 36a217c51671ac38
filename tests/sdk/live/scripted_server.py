"""A WebSocket server whose every frame is sent by the test, with the messages of a real game."""

import json
import threading
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue

import msgspec
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

import bidhall
from bidhall.ad_auctions import Agent, BidBundle
from bidhall_games import play

TIMEOUT_SECONDS = 60
TURN_COUNT = 4
TOKEN = "secret-token"


class IdleAgent(Agent):
    def act(self, turn):
        return BidBundle({})


@cache
def record_messages():
    """Return one seat's setup, views and result as JSON values."""
    messages = []

    class RecordingAgent(IdleAgent):
        def start(self, setup):
            messages.append(setup)

        def act(self, turn):
            messages.append(turn)
            return super().act(turn)

        def finish(self, result):
            messages.append(result)

    play("ad-auctions", [RecordingAgent], 1, {"days": TURN_COUNT}, seats=2)
    setup, *views, result = json.loads(msgspec.json.encode(messages))
    return setup, views, result


def start_agent(agent, url, **options):
    """Call `connect` in a thread. The future has its outcome, and its progress messages as `messages`."""
    future = Future()
    future.messages = []

    def run_agent():
        try:
            future.set_result(bidhall.connect(agent, url, TOKEN, say=future.messages.append, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_agent, daemon=True).start()
    return future


class ScriptedServer:
    def __init__(self, ssl_context=None):
        record_messages()
        self._sockets, self._stopped = SimpleQueue(), threading.Event()
        self._server = serve(
            self._handle_connection, "127.0.0.1", 0, ssl=ssl_context, ping_interval=None, max_queue=None
        )
        self.port = self._server.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def accept(self, running=()):
        """Wait for the next connection, read its hello, and welcome it."""
        peer = Peer(self._sockets.get(timeout=TIMEOUT_SECONDS))
        peer.send("welcome", team="A", running=list(running))
        return peer

    def close(self):
        self._stopped.set()
        self._server.shutdown()

    def _handle_connection(self, socket):
        self._sockets.put(socket)
        self._stopped.wait()


class Peer:
    """The server's end of one connection."""

    def __init__(self, socket):
        self.socket = socket
        self.hello = self.expect_frame("hello")

    def send(self, frame_type, **fields):
        self.socket.send(json.dumps({"type": frame_type, **fields}))

    def expect_frame(self, frame_type):
        frame = json.loads(self.socket.recv(TIMEOUT_SECONDS))
        assert frame["type"] == frame_type, frame
        return frame

    def expect_close(self):
        """Assert that the client closes the connection without sending another frame."""
        with pytest.raises(ConnectionClosed):
            self.socket.recv(TIMEOUT_SECONDS)

    def send_attempt(self, games_left, **fields):
        stage = {"competition": "ads", "stage": "hw", "attempt": 2, "attempts": 3, "games": 3}
        self.send("attempt", games_left=games_left, **stage, **fields)

    def send_start(self, game_id, kind="assignment"):
        self.send(
            "start", game_id=game_id, competition="ads", stage="hw", kind=kind, setup=record_messages()[0]
        )

    def send_turn(self, game_id, turn, seconds=TIMEOUT_SECONDS):
        self.send("turn", game_id=game_id, turn=turn, seconds=seconds, view=record_messages()[1][turn])

    def send_missed_turns(self, game_id, turns):
        for turn in turns:
            self.send_turn(game_id, turn, seconds=0)
            self.send("refused", game_id=game_id, turn=turn, message="the agent was not connected")

    def play_turns(self, game_id, turns=range(TURN_COUNT)):
        """Send each of `turns`, refuse those that are passed, and return the answers."""
        answers = []
        for turn in turns:
            self.send_turn(game_id, turn)
            answer = json.loads(self.socket.recv(TIMEOUT_SECONDS))
            assert (answer.get("game_id"), answer.get("turn")) == (game_id, turn), answer
            if answer["type"] == "pass":
                self.send("refused", game_id=game_id, turn=turn, message=answer["cause"])
            answers.append(answer)
        return answers

    def send_end(self, game_id, games_left=None, **fields):
        if games_left is not None:
            self.send_attempt(games_left, game_id=game_id, counted=80.0 + game_id, mean=75.0, **fields)
        self.send("end", game_id=game_id, result=record_messages()[2])

    def play_game(self, game_id, games_left=None, kind="assignment", **fields):
        """Wait for a `ready`, play a whole game, and return the answers."""
        self.expect_frame("ready")
        self.send_start(game_id, kind)
        answers = self.play_turns(game_id)
        self.send_end(game_id, games_left, **fields)
        return answers
