"""The connection to the server. It has its own thread, so it stays open while an agent computes."""

import random
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from time import monotonic

import msgspec
from msgspec.structs import replace
from tenacity import Retrying, retry_if_result, wait_exponential
from websockets.exceptions import WebSocketException

from bidhall import protocol
from bidhall.certificates import create_ssl_context
from bidhall.errors import ConnectError
from bidhall.live.failures import describe_connection_error, get_fatal_error
from bidhall.live.transport import Transport, open_transport
from bidhall.protocol import (
    Aborted,
    Attempt,
    End,
    Goodbye,
    Hello,
    Notice,
    Ready,
    Refused,
    Start,
    Turn,
    Welcome,
)
from bidhall.proxies import get_proxy
from bidhall.urls import ServerAddress

MIN_RETRY_SECONDS = 0.1
MAX_RETRY_SECONDS = 3.0
CLOSE_TIMEOUT_SECONDS = 1.0


@dataclass
class GameChannel:
    """One game's frames, queued in order by the connection's thread for the thread that plays the game."""

    start: Start
    taken_over: bool
    """Whether the game was already running when this process first connected."""
    frames: SimpleQueue[Turn | Refused | End | Aborted] = field(default_factory=SimpleQueue)
    newest_turn: int = -1
    first_turn_time: float = 0.0
    """The `monotonic` time at which the first turn arrived."""
    ended: bool = False
    """Whether the game's last frame has been queued."""
    attempt: Attempt | None = None
    """What the game counted for. It is set before `End` is queued."""
    last_answer: tuple[int, bytes] = (-1, b"")


class Connection:
    """Connects, reconnects, requests games, and routes frames to their games' channels.

    `on_game` and `on_close` are called on the connection's thread, and the public methods on any other.
    `on_close` receives the fatal error, or None when the assignment's attempt is complete.
    """

    def __init__(
        self,
        address: ServerAddress,
        headers: dict[str, str],
        hello: Hello,
        *,
        requested_game_count: int,
        on_game: Callable[[GameChannel], None],
        on_attempt: Callable[[Attempt], None],
        on_close: Callable[[Exception | None], None],
        log_message: Callable[[str], None],
    ) -> None:
        self._address, self._headers, self._hello = address, headers, hello
        self._on_game, self._on_attempt, self._on_close = on_game, on_attempt, on_close
        self._log_message = log_message
        self._proxy = get_proxy(address, websocket=True)
        self._ssl_context = create_ssl_context() if address.secure else None
        self.attempt: Attempt | None = None
        """The latest progress of the assignment's attempt."""
        self._request_lock = threading.Lock()
        self._requested_game_count = requested_game_count  # requested by the caller and not yet started
        self._expected_game_count = 0  # of those, requested from or announced by the current WebSocket
        self._requests_stopped = False
        self._channels: dict[int, GameChannel] = {}
        self._taken_over_ids: set[int] = set()
        self._transport: Transport | None = None
        self._welcomed = self._ever_welcomed = self._outage_reported = False
        self._closed = threading.Event()
        self._thread = threading.Thread(
            target=self._run_connection_loop, name="bidhall connection", daemon=True
        )

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if transport := self._transport:
            transport.send_close()
            self._thread.join(CLOSE_TIMEOUT_SECONDS)

    def send_answer(self, channel: GameChannel, turn: int, frame: bytes) -> None:
        """Send `frame` as the answer to `turn`, now or after the next reconnection."""
        channel.last_answer = (turn, frame)
        self._send_frame(frame)

    def request_game(self) -> None:
        """Request one more game, unless `stop_requests` has been called."""
        with self._request_lock:
            self._requested_game_count += 1
            self._send_requests()

    def stop_requests(self) -> None:
        """Request no further game, not even after a reconnection."""
        with self._request_lock:
            self._requests_stopped = True

    def _run_connection_loop(self) -> None:
        retry_until_welcomed = Retrying(
            retry=retry_if_result(lambda welcomed: not welcomed and not self._closed.is_set()),
            wait=wait_exponential(multiplier=2 * MIN_RETRY_SECONDS, max=MAX_RETRY_SECONDS),
            sleep=self._wait_with_jitter,
        )
        try:
            while retry_until_welcomed(self._run_websocket):
                self._wait_with_jitter(MIN_RETRY_SECONDS)
        except Exception as error:
            self._end_connection(error)

    def _wait_with_jitter(self, seconds: float) -> None:
        # Jitter spreads a class's reconnections. tenacity's own uses the global generator, which agents seed.
        self._closed.wait(seconds * random.SystemRandom().uniform(0.5, 1))

    def _run_websocket(self) -> bool:
        """Open a WebSocket and handle its frames until it ends. Return whether the server welcomed it."""
        if self._closed.is_set():
            return False
        url = self._address.get_websocket_url(protocol.PATH)
        try:
            with open_transport(url, self._headers, self._proxy, self._ssl_context) as transport:
                self._transport = transport
                if self._closed.is_set():
                    return False
                transport.send_message(protocol.encode(self._build_hello()))
                for message in transport.receive_messages():
                    if not self._closed.is_set():
                        self._handle_message(message)
        except (OSError, WebSocketException) as error:
            if not self._closed.is_set():
                self._handle_error(error)
        finally:
            with self._request_lock:
                welcomed, self._welcomed, self._transport = self._welcomed, False, None
        return welcomed

    def _build_hello(self) -> Hello:
        resume = {game_id: channel.newest_turn for game_id, channel in self._channels.items()}
        hello = replace(self._hello, resume=resume)
        if self.attempt is None:
            return hello
        return replace(hello, competition=self.attempt.competition, attempt=self.attempt.attempt)

    def _handle_error(self, error: Exception) -> None:
        # Once the address has worked, any error is attributed to the network or to a server restart.
        if not self._ever_welcomed and (fatal_error := get_fatal_error(error, self._address.url)):
            raise fatal_error from None
        cause = describe_connection_error(error)
        if self._welcomed:
            self._log_message(f"Lost the connection to the server ({cause}); reconnecting.")
        elif not self._outage_reported:
            self._log_message(f"Waiting for a server at the address {self._address.url} ({cause}).")
        self._outage_reported = True

    def _end_connection(self, error: Exception | None) -> None:
        self._closed.set()
        self._on_close(error)

    def _handle_message(self, message: bytes) -> None:
        try:
            frame = protocol.server_frames.decode(message)
        except msgspec.DecodeError as error:
            frame = Goodbye("version", f"the server speaks another version of the protocol: {error}")
        match frame:
            case Turn() | Refused() | End() | Aborted():
                self._route_frame(frame)
            case Start():
                self._handle_start(frame)
            case Welcome():
                self._handle_welcome(frame)
            case Attempt():
                self._handle_attempt(frame)
            case Notice():
                self._log_message(frame.message)
            case Goodbye(cause="complete"):
                for game_id in list(self._channels):
                    self._route_frame(Aborted(game_id, "the server no longer has its result"))
                self._end_connection(None)
            case Goodbye():
                self._end_connection(ConnectError(frame.message))

    def _handle_welcome(self, frame: Welcome) -> None:
        self._log_message(f"Connected to {self._address.url} as {frame.team}.")
        if not self._ever_welcomed:
            self._taken_over_ids = set(frame.running)
        with self._request_lock:
            self._welcomed = self._ever_welcomed = True
            self._expected_game_count = len(set(frame.running) - self._channels.keys())
            self._send_requests()

    def _handle_attempt(self, frame: Attempt) -> None:
        # A resumed game's frame is older than the one after the welcome, and must not reopen the attempt.
        if frame.game_id is None or self.attempt is None or self.attempt.games_left:
            self.attempt = frame
        if frame.game_id in self._channels:
            self._channels[frame.game_id].attempt = frame
        else:
            self._on_attempt(frame)
        with self._request_lock:
            self._send_requests()

    def _handle_start(self, frame: Start) -> None:
        with self._request_lock:
            self._requested_game_count -= 1
            self._expected_game_count = max(0, self._expected_game_count - 1)
        channel = self._channels[frame.game_id] = GameChannel(frame, frame.game_id in self._taken_over_ids)
        self._on_game(channel)

    def _route_frame(self, frame: Turn | Refused | End | Aborted) -> None:
        if (channel := self._channels.get(frame.game_id)) is None:
            return
        if isinstance(frame, Turn):
            if frame.turn <= channel.newest_turn:  # resent after a reconnection, so no answer arrived
                turn, answer = channel.last_answer
                if turn == frame.turn:
                    self._send_frame(answer)
                return
            if channel.newest_turn < 0:
                channel.first_turn_time = monotonic()
            channel.newest_turn = frame.turn
        elif not isinstance(frame, Refused):
            self._channels.pop(frame.game_id).ended = True
        channel.frames.put(frame)

    def _send_requests(self) -> None:
        """Send a `ready` for each requested game that the server does not know of. Needs the lock."""
        if not self._welcomed or self._requests_stopped:
            return
        # Until the attempt's number is known, a reconnection could not name the attempt of a requested game.
        if self._hello.assignment is not None and not (self.attempt and self.attempt.games_left):
            return
        while self._expected_game_count < self._requested_game_count:
            self._expected_game_count += 1
            self._send_frame(protocol.encode(Ready()))

    def _send_frame(self, frame: bytes) -> None:
        if (transport := self._transport) and self._welcomed:
            transport.send_message(frame)
