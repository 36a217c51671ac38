"""One WebSocket, driven through websockets' Sans-I/O protocol.

The library's own clients drop a connection whose pong is late, and a pong queues behind a large frame. Here
every incoming byte shows that the connection is alive. Messages are also delivered on the thread that reads
them and written by the thread that sends them, which saves thread switches on every turn.
"""

import selectors
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from time import monotonic

from websockets.client import ClientProtocol
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Event, State
from websockets.uri import parse_uri

from bidhall.live.tls import TlsSession
from bidhall.live.tunnel import open_socket
from bidhall.protocol import MAX_SERVER_FRAME
from bidhall.proxies import Proxy
from bidhall.version import __version__

PING_SECONDS = 2.5
"""The time without incoming bytes after which a ping is sent."""
MAX_SILENT_INTERVALS = 3
"""The number of consecutive `PING_SECONDS` without incoming bytes after which the connection is lost."""
FRAGMENT_BYTES = 2**14
"""A longer message is sent in fragments with pings between them, whose pongs show an upload's progress."""
RECEIVE_BYTES = 2**16
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Transport:
    """A WebSocket on a non-blocking socket. One thread receives, and any thread may send or close."""

    def __init__(self, sock: socket.socket, tls: TlsSession | None, protocol: ClientProtocol) -> None:
        self._socket, self._tls, self._protocol = sock, tls, protocol
        self._lock = threading.Lock()  # guards the three above and the send buffer
        self._send_buffer = bytearray()
        self._selector = selectors.DefaultSelector()
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        for each in (sock, self._wakeup_reader, self._wakeup_writer):
            each.setblocking(False)
        self._selector.register(sock, selectors.EVENT_READ)
        self._selector.register(self._wakeup_reader, selectors.EVENT_READ)
        self._awaits_writable = False
        self._events = self._receive_events()

    def run_handshake(self, headers: dict[str, str]) -> None:
        """Send the opening request with `headers`, and wait for the server to accept it."""
        with self._lock:
            request = self._protocol.connect()
            request.headers.update({"User-Agent": f"bidhall/{__version__}", **headers})
            self._protocol.send_request(request)
            self._flush_buffer()
        next(self._events)

    def receive_messages(self) -> Iterator[bytes]:
        """Yield each message. Raises `OSError` or `WebSocketException` when the connection ends."""
        fragments = []
        for event in self._events:
            if isinstance(event, Frame) and event.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                fragments.append(event.data)
                if event.fin:
                    yield b"".join(fragments)
                    fragments.clear()

    def send_message(self, message: bytes) -> None:
        """Send `message` as text without blocking. It is discarded if the connection has ended."""
        with self._lock:
            if self._protocol.state is not State.OPEN:
                return
            self._protocol.send_text(message[:FRAGMENT_BYTES], fin=len(message) <= FRAGMENT_BYTES)
            for offset in range(FRAGMENT_BYTES, len(message), FRAGMENT_BYTES):
                end = offset + FRAGMENT_BYTES
                self._protocol.send_ping(b"")
                self._protocol.send_continuation(message[offset:end], fin=end >= len(message))
            self._flush_buffer()

    def send_close(self) -> None:
        """Start the closing handshake. `receive_messages` raises once the server has replied."""
        with self._lock:
            if self._protocol.state is State.OPEN:
                self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
                self._flush_buffer()

    def close(self) -> None:
        """Release the socket. Only the receiving thread may call this."""
        with self._lock:
            self._protocol.receive_eof()
            for resource in (self._selector, self._socket, self._wakeup_reader, self._wakeup_writer):
                resource.close()

    def _receive_events(self) -> Iterator[Event]:
        protocol = self._protocol
        while True:
            self._wait_until_readable()
            with self._lock:
                try:
                    data = self._socket.recv(RECEIVE_BYTES)
                except _WOULD_BLOCK:
                    continue
                if data:
                    protocol.receive_data(self._tls.decrypt_bytes(data) if self._tls else data)
                else:
                    protocol.receive_eof()
                events = protocol.events_received()
                self._flush_buffer()
            if protocol.handshake_exc:
                raise protocol.handshake_exc
            yield from events
            if not data or protocol.parser_exc or any(map(_is_close_frame, events)):
                with self._lock:
                    protocol.receive_eof()
                raise protocol.close_exc

    def _wait_until_readable(self) -> None:
        # Intervals are counted, not summed: an agent that holds the GIL stalls this thread, and the time
        # of that stall says nothing about the network.
        for interval in range(MAX_SILENT_INTERVALS):
            with self._lock:
                if interval and self._protocol.state is State.OPEN:
                    self._protocol.send_ping(b"")
                    self._flush_buffer()
            if self._poll_until(monotonic() + PING_SECONDS):
                return
        raise TimeoutError(f"no data arrived for {MAX_SILENT_INTERVALS * PING_SECONDS:g} s")

    def _poll_until(self, deadline: float) -> bool:
        """Drain the send buffer until `deadline`, and return True as soon as the socket is readable."""
        while True:
            if self._awaits_writable != bool(self._send_buffer):
                self._awaits_writable = not self._awaits_writable
                write_event = selectors.EVENT_WRITE if self._awaits_writable else 0
                self._selector.modify(self._socket, selectors.EVENT_READ | write_event)
            timeout = deadline - monotonic()
            for key, events in self._selector.select(timeout):
                if key.fileobj is self._wakeup_reader:
                    self._wakeup_reader.recv(RECEIVE_BYTES)
                elif events & selectors.EVENT_READ:
                    return True
                else:
                    with self._lock:
                        self._flush_buffer()
            if timeout <= 0:
                return False

    def _flush_buffer(self) -> None:
        """Write what the socket accepts, and leave the rest to the receiving thread. Needs the lock."""
        data = b"".join(self._protocol.data_to_send())
        self._send_buffer += self._tls.encrypt_bytes(data) if self._tls else data
        try:
            while self._send_buffer:
                del self._send_buffer[: self._socket.send(self._send_buffer)]
        except _WOULD_BLOCK:
            if data:
                with suppress(BlockingIOError):
                    self._wakeup_writer.send(b"\0")
        except OSError:
            # The receiving thread reports the failure, after any messages that have arrived already.
            self._send_buffer.clear()
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)


def _is_close_frame(event: Event) -> bool:
    return isinstance(event, Frame) and event.opcode is Opcode.CLOSE


@contextmanager
def open_transport(
    url: str, headers: dict[str, str], proxy: Proxy | None, ssl_context: ssl.SSLContext | None
) -> Iterator[Transport]:
    """Open a WebSocket to `url` with the request `headers`. A wss:// URL needs `ssl_context`."""
    uri = parse_uri(url)
    with ExitStack() as stack:
        sock = stack.enter_context(open_socket(uri.host, uri.port, proxy))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        tls = TlsSession(ssl_context, uri.host) if ssl_context else None
        if tls:
            tls.run_handshake(sock)
        protocol = ClientProtocol(uri, max_size=MAX_SERVER_FRAME)
        transport = stack.enter_context(closing(Transport(sock, tls, protocol)))
        transport.run_handshake(headers)
        yield transport
