"""Loopback test doubles for a slow network and for proxies. Each forwards only to one loopback port."""

import select
import socket
import threading
import time
from contextlib import suppress


class TcpForwarder:
    """Forwards connections to `target_port`, at `bytes_per_second` in each direction if that is given."""

    def __init__(self, target_port, bytes_per_second=None, ssl_context=None):
        self._target_port, self._bytes_per_second, self._ssl_context = (
            target_port,
            bytes_per_second,
            ssl_context,
        )
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._closed = threading.Event()
        self._frozen_sockets, self._client_sockets = set(), []
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def freeze_connections(self):
        """Stop reading from the open connections, without closing them."""
        self._frozen_sockets.update(self._client_sockets)

    def close(self):
        self._closed.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def run_handshake(self, client):
        """Run a proxy's handshake with `client`, and return whether to forward."""
        return True

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._forward_connection, args=[self._listener.accept()[0]], daemon=True
                ).start()

    def _forward_connection(self, accepted):
        context = self._ssl_context
        with (
            suppress(OSError),
            context.wrap_socket(accepted, server_side=True) if context else accepted as client,
            socket.socket() as target,
        ):
            if not self.run_handshake(client):
                return
            self._client_sockets.append(client)
            target.connect(("127.0.0.1", self._target_port))
            while not self._closed.is_set() and client not in self._frozen_sockets:
                for source in select.select([client, target], [], [], 0.05)[0]:
                    if not (data := source.recv(2**14)):
                        return
                    (target if source is client else client).sendall(data)
                    if self._bytes_per_second:
                        time.sleep(len(data) / self._bytes_per_second)
            self._closed.wait()


class HttpProxy(TcpForwarder):
    """Answers CONNECT with `status`. `requests` holds the request heads."""

    status = b"200 OK"

    def __init__(self, target_port, **options):
        self.requests = []
        super().__init__(target_port, **options)

    def run_handshake(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
            head += byte
        self.requests.append(head.decode())
        client.sendall(b"HTTP/1.1 " + self.status + b"\r\n\r\n")
        return self.status.startswith(b"200")


class Socks5Proxy(TcpForwarder):
    """Accepts requests by host name, without authentication. `requests` holds the names."""

    def __init__(self, target_port):
        self.requests = []
        super().__init__(target_port)

    def run_handshake(self, client):
        with client.makefile("rb") as reader:
            reader.read(reader.read(2)[1])
            client.sendall(b"\x05\x00")
            self.requests.append(reader.read(reader.read(5)[4] + 2)[:-2].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        return True
