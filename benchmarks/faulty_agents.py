"""The soak test's agents: starters that stall, raise and disconnect, and clients that send invalid frames."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress

from websockets.exceptions import WebSocketException

from bidhall import load_agent, protocol
from harness.tcp_proxy import TcpProxy
from harness.websocket_client import WebSocketTestClient

INVALID_FRAMES = (
    "",
    "{",
    "null",
    "[" * 5000,
    b"\xff\x00",
    '{"type": "hello", "protocol": 1, "game": "x"}',
    '{"type": "action", "game_id": -1, "turn": 1e99, "action": 0}',
    '{"type": "pass", "game_id": 1, "turn": 0, "cause": "\\ud800"}',
)
INVALID_ACTIONS = (
    None,
    [],
    {},
    "\x00",
    1e308,
    {"bids": {"*:*": {"amount": None}}},
    {"type": "offer"},
    {"x": [[0]]},
)


class FaultyAgents:
    """Plays `game` for all `teams`, until their tokens are revoked. The last two teams do not use the SDK."""

    def __init__(self, server, game, teams, rng, directory):
        self.received_scores = {}
        """The scores in the `End` frames of the clients without the SDK, by game id."""
        self.fault_counts = Counter()
        self._server, self._game, self._futures = server, game, []
        for team in teams[:-2]:
            proxy = TcpProxy(server)
            agent = self._create_agent_class(random.Random(rng.random()), proxy)
            memory_path = directory / f"{game} {team}.sqlite"
            self._futures.append(
                server.connect_agent(team, agent, server=proxy.url, memory=memory_path, at_once=2)
            )
        for team in teams[-2:]:
            arguments = (team, random.Random(rng.random()))
            threading.Thread(target=self._run_raw_client, args=arguments, daemon=True).start()

    def list_errors(self):
        """Return an error for each agent that has stopped, since the SDK must reconnect indefinitely."""
        return [f"an agent stopped: {future.exception()!r}" for future in self._futures if future.done()]

    def _create_agent_class(self, rng, proxy):
        fault_counts = self.fault_counts

        class FaultInjectingAgent(load_agent(self._game, "starter").agent_class):
            def act(self, turn):
                action, draw = super().act(turn), rng.random()
                if draw < 0.01:
                    fault_counts["stalls"] += 1
                    time.sleep(rng.uniform(0.2, 1))
                elif draw < 0.02:
                    fault_counts["disconnections"] += 1
                    proxy.close_connections()
                elif draw < 0.03:
                    fault_counts["exceptions"] += 1
                    raise ZeroDivisionError
                return action

        return FaultInjectingAgent

    def _run_raw_client(self, team, rng):
        while True:
            with (
                suppress(OSError, WebSocketException),
                WebSocketTestClient(self._server.url, self._server.tokens[team]) as client,
            ):
                client.send_frame(type="hello", protocol=1, game=self._game)
                while (frame := client.receive_frame()).get("cause") != "token":
                    self._handle_frame(client, frame, rng)
                return
            time.sleep(0.1)

    def _handle_frame(self, client, frame, rng):
        if frame["type"] == "end":
            self.received_scores[frame["game_id"]] = frame["result"]["scores"]
        if frame["type"] in ("end", "aborted") or frame.get("running") == []:
            client.send_frame(type="ready")
        if frame["type"] != "turn" or not frame["seconds"]:
            return
        if (draw := rng.random()) < 0.01:
            self.fault_counts["floods"] += 1
            for _ in range(1000):
                client.socket.send(json.dumps({"type": "ready"}))
        elif draw < 0.02:
            self.fault_counts["oversized frames"] += 1
            client.socket.send(" " * (protocol.MAX_CLIENT_FRAME + 1))
        elif draw < 0.3:
            self.fault_counts["invalid frames"] += 1
            client.socket.send(rng.choice(INVALID_FRAMES))
        action = rng.choice(INVALID_ACTIONS)
        client.send_frame(type="action", game_id=frame["game_id"], turn=frame["turn"], action=action)
