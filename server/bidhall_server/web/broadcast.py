"""Page regions that are updated over a WebSocket. Each is rendered and compressed once for all viewers."""

import asyncio
import gzip
import logging
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, thread_time

from fastapi import WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool

from bidhall.errors import BidhallError
from bidhall_server.course.principal import Principal
from bidhall_server.services.container import Services
from bidhall_server.web.rendering import Context, get_path_prefix, templates

logger = logging.getLogger("bidhall.server")
HEARTBEAT_SECONDS = 10
"""An empty frame is sent after this long without a change, so that a browser can detect a dead connection."""
THROTTLE_FACTOR = 9
"""A region waits this many times its rendering time, so that it uses at most a tenth of the CPU."""


@dataclass(frozen=True)
class Region:
    """A template, and the function `load_context(services, principal, *arguments)` that runs in a thread."""

    template: str
    load_context: Callable[..., Context]
    interval_seconds: float = 1
    is_stored: bool = False
    """Whether it shows only stored data, and so needs rendering only after the revision changes."""


@dataclass(frozen=True)
class _FeedKey:
    """Everything that a frame depends on. Sockets with equal keys share their frames."""

    region: Region
    principal: Principal
    arguments: tuple[Hashable, ...]
    path_prefix: str


class _Feed:
    """The newest frame for one key. Nothing is queued, so a slow subscriber skips frames."""

    def __init__(self, services: Services, key: _FeedKey, render_lock: asyncio.Lock) -> None:
        self._services, self._key, self._render_lock = services, key, render_lock
        self._frame = b""
        self._updated = asyncio.Event()
        self._last_notify_time = monotonic()
        self.subscriber_count = 0
        self.task = asyncio.create_task(self._run_updates())

    async def send_frames(self, socket: WebSocket) -> None:
        sent_frame = b""
        with suppress(WebSocketDisconnect):
            while True:
                updated, frame = self._updated, self._frame
                await socket.send_bytes(b"" if frame == sent_frame else frame)
                sent_frame = frame
                await updated.wait()

    async def _run_updates(self) -> None:
        """Keep the frame current, for as long as the principal may see it."""
        region, system, rendered_revision = self._key.region, self._services.system, None
        try:
            while system.is_current(self._key.principal):
                next_time = monotonic() + region.interval_seconds
                if not region.is_stored or rendered_revision != system.get_revision():
                    rendered_revision = system.get_revision()
                    await self._refresh_frame()
                if monotonic() - self._last_notify_time > HEARTBEAT_SECONDS:
                    self._notify_subscribers()
                await asyncio.sleep(next_time - monotonic())
        except BidhallError:
            return  # the browser then requests its page again, and is shown the error
        except Exception:
            logger.exception("could not update %s", region.template)

    async def _refresh_frame(self) -> None:
        async with self._render_lock:
            frame, cpu_seconds = await run_in_threadpool(self._render_frame)
            if frame != self._frame:
                self._frame = frame
                self._notify_subscribers()
            await asyncio.sleep(THROTTLE_FACTOR * cpu_seconds)

    def _render_frame(self) -> tuple[bytes, float]:
        key, start_time = self._key, thread_time()
        context = key.region.load_context(self._services, key.principal, *key.arguments)
        html = templates.get_template(key.region.template).render(context, root=key.path_prefix)
        return gzip.compress(html.encode(), compresslevel=4, mtime=0), thread_time() - start_time

    def _notify_subscribers(self) -> None:
        self._updated.set()
        self._updated, self._last_notify_time = asyncio.Event(), monotonic()


class Broadcaster:
    """A server's feeds. Each exists while it has a subscriber."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._feeds: dict[_FeedKey, _Feed] = {}
        self._render_locks: dict[Region, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def serve_subscriber(self, socket: WebSocket, key: _FeedKey) -> None:
        await socket.accept()
        if key not in self._feeds:
            self._feeds[key] = _Feed(self._services, key, self._render_locks[key.region])
        feed = self._feeds[key]
        feed.subscriber_count += 1
        # A subscriber sends no frames, so any message from it is treated as a disconnection.
        tasks = (asyncio.create_task(socket.receive()), asyncio.create_task(feed.send_frames(socket)))
        try:
            await asyncio.wait((*tasks, feed.task), return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            feed.subscriber_count -= 1
            if not feed.subscriber_count:
                self._feeds.pop(key).task.cancel()


async def stream_region(
    socket: WebSocket, region: Region, principal: Principal, *arguments: Hashable
) -> None:
    """Send the gzipped HTML of `region`, as `principal` sees it, on each change until `socket` closes."""
    key = _FeedKey(region, principal, arguments, get_path_prefix(socket))
    await socket.app.state.broadcaster.serve_subscriber(socket, key)
