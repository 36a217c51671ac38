"""Running the application under uvicorn."""

import gc
import logging
import socket
import sys
from collections.abc import Callable

import uvicorn

from bidhall.errors import BidhallError
from bidhall.protocol import MAX_CLIENT_FRAME
from bidhall_server.app import create_app
from bidhall_server.state import AppState

MAX_OPEN_FILES = 10_240
GIL_SWITCH_SECONDS = 0.0002
"""How long a busy thread may hold the GIL. Each frame of a turn can wait that long for the event loop."""


class Server(uvicorn.Server):
    """Starts playing before the first request, and stops while agents can still be told.

    `on_games_stopped` is called during shutdown, once every finished game is stored or spooled.
    """

    def __init__(self, state: AppState, on_games_stopped: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            create_app(state),
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            ws="websockets-sansio",
            ws_max_size=MAX_CLIENT_FRAME,
            ws_per_message_deflate=False,  # it costs more than a turn does, and memory on every connection
            ws_ping_interval=20,
            ws_ping_timeout=120,  # an agent inside a C extension cannot answer a ping
            timeout_keep_alive=75,  # longer than proxies and clients keep an idle connection
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._state, self._on_games_stopped = state, on_games_stopped

    def serve_socket(self, listener: socket.socket) -> None:
        """Serve `listener` until a signal or `request_exit`, and then close the database."""
        _raise_open_file_limit()
        sys.setswitchinterval(GIL_SWITCH_SECONDS)
        try:
            self.run([listener])
        finally:
            self._state.close()

    def request_exit(self) -> None:
        self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._state.start_tasks(self.request_exit)
        await super().startup(sockets)
        gc.freeze()  # otherwise each full collection traverses every imported module while turns wait

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._state.stop_tasks()
        self._on_games_stopped()
        await super().shutdown(sockets)


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. With `port` 0, the system picks a free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise BidhallError(
            f"cannot listen on {host}, port {port}: {error.strerror}; try another --port"
        ) from None
    # asyncio sets this only on sockets created with an explicit protocol. Accepted sockets inherit it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configure_logging(level: int) -> None:
    """Log bidhall's messages from `level` up, and libraries' warnings, to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("bidhall").setLevel(level)


def _raise_open_file_limit() -> None:
    if sys.platform != "win32":  # the default soft limit is 256 on macOS, and 1,024 on Linux
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        new_limit = (
            MAX_OPEN_FILES if hard_limit == resource.RLIM_INFINITY else min(MAX_OPEN_FILES, hard_limit)
        )
        if 0 <= soft_limit < new_limit:
            resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))
