"""A TCP proxy in front of a `RunningServer`, which simulates network failures."""

import socket
import threading
from contextlib import suppress

from bidhall_server.serving import get_local_url


class TcpProxy:
    """Set `blocked` to refuse new connections."""

    def __init__(self, server):
        self._target = ("127.0.0.1", int(server.url.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = get_local_url(self._listener)
        self._sockets, self._silenced_sockets = [], set()
        self.blocked = False
        server.cleanup.callback(self._close_sockets)
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def close_connections(self):
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def drop_traffic(self):
        """Discard all traffic on the open connections, without closing them."""
        self._silenced_sockets.update(self._sockets)

    def _close_sockets(self):
        self._sockets.append(self._listener)
        self.close_connections()
        for connection in self._sockets:
            connection.close()

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                upstream = socket.socket()
                if self.blocked or upstream.connect_ex(self._target):
                    client.close()
                    upstream.close()
                    continue
                self._sockets += [client, upstream]
                for pair in ((client, upstream), (upstream, client)):
                    threading.Thread(target=self._forward_bytes, args=pair, daemon=True).start()

    def _forward_bytes(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._silenced_sockets:
                    sink.sendall(data)
            if source not in self._silenced_sockets:
                sink.shutdown(socket.SHUT_WR)
