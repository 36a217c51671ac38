"""One agent's WebSocket. Sending only enqueues, so an agent that stops reading delays nobody."""

import asyncio
from collections import deque

from starlette.websockets import WebSocket, WebSocketDisconnect
from token_bucket import Limiter, MemoryStorage

from bidhall import protocol
from bidhall.protocol import CloseReason, Goodbye, Hello, ServerFrame
from bidhall_server.course.principal import Principal

MAX_QUEUED_BYTES = 128 * 2**20
"""A connection whose send queue exceeds this is closed."""
UNSOLICITED_RATE, UNSOLICITED_BURST = 20, 200
"""The frames per second, and at once, that an agent may send beyond one for each `Start` and `Turn`."""
POLICY_VIOLATION = 1008


class AgentConnection:
    """An agent's connection, from its hello on."""

    def __init__(self, socket: WebSocket, principal: Principal, hello: Hello) -> None:
        self.principal, self.hello = principal, hello
        self.closing = asyncio.Event()
        """Set once nothing more should be read from the socket."""
        self._socket = socket
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._queue_changed = asyncio.Event()
        self._close_reason: CloseReason | None = None
        self._expected_frame_count = 0
        self._limiter = Limiter(UNSOLICITED_RATE, UNSOLICITED_BURST, MemoryStorage())

    def send_frame(self, frame: ServerFrame) -> None:
        if self.closing.is_set():
            return
        data = protocol.encode(frame)
        self._queue.append(data)
        self._queued_bytes += len(data)
        self._expected_frame_count += isinstance(frame, protocol.Start | protocol.Turn)
        self._queue_changed.set()
        if self._queued_bytes > MAX_QUEUED_BYTES:
            self._queue.clear()
            self.close()

    def send_goodbye(self, reason: CloseReason, message: str) -> None:
        """Send a `Goodbye` frame, and close."""
        self.send_frame(Goodbye(reason, message))
        self._close_reason = self._close_reason or reason
        self.close()

    def close(self) -> None:
        self.closing.set()
        self._queue_changed.set()

    def allow_frame(self) -> bool:
        """Count one received frame, and return whether it is within the rate limit."""
        if self._expected_frame_count:
            self._expected_frame_count -= 1
            return True
        return self._limiter.consume("frames")

    async def write_frames(self) -> None:
        """Write queued frames to the socket, until the connection closes."""
        try:
            while await self._queue_changed.wait():
                while self._queue:
                    data = self._queue.popleft()
                    self._queued_bytes -= len(data)
                    await self._socket.send_text(data.decode())
                if self.closing.is_set():
                    break
                self._queue_changed.clear()
            await self._socket.close(POLICY_VIOLATION, self._close_reason or "")
        except (WebSocketDisconnect, RuntimeError):  # a closed socket raises RuntimeError
            self.close()
