"""A client that sends and receives the wire protocol's frames without the SDK."""

import json

from websockets.sync.client import connect

from harness.waiting import TIMEOUT_SECONDS


class WebSocketTestClient:
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self._connection = connect(
            f"ws{url[4:]}/api/play", additional_headers=headers, proxy=None, max_queue=None
        )

    def __enter__(self):
        self.socket = self._connection.__enter__()
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send_frame(self, **frame):
        self.socket.send(json.dumps(frame))

    def answer_turn(self, turn, action=None):
        action = {"bids": {"*:*": {"amount": 1.0}}} if action is None else action
        self.send_frame(type="action", game_id=turn["game_id"], turn=turn["turn"], action=action)

    def receive_frame(self):
        return json.loads(self.socket.recv(TIMEOUT_SECONDS))

    def expect_frame(self, frame_type):
        """Return the next frame of `frame_type`, skipping others."""
        while (frame := self.receive_frame())["type"] != frame_type:
            pass
        return frame

    def play_game(self, action=None):
        """Answer every turn with `action` until a game ends, and return its frames."""
        frames = [self.receive_frame()]
        while frames[-1]["type"] not in ("end", "aborted"):
            if frames[-1]["type"] == "turn" and frames[-1]["seconds"]:
                self.answer_turn(frames[-1], action)
            frames.append(self.receive_frame())
        return frames
