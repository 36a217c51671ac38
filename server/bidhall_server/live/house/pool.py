"""The server's side of its house worker processes."""

import asyncio
import contextlib
import itertools
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from typing import Any

import msgspec
import psutil

from bidhall_server.live.house.protocol import (
    LENGTH_PREFIX,
    Call,
    ReleaseRequest,
    Request,
    Response,
    encode_message,
)

TIMEOUT_SECONDS = 300
"""A house agent has no deadline, but its process is killed if a request takes this long."""
MAX_WORKERS = 4
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


class HouseWorkerError(Exception):
    """A house worker raised an exception, timed out or exited."""


class HouseWorker:
    """One process, which is started on first use and again after it exits."""

    def __init__(self, low_priority: bool = False) -> None:
        self.game_count = 0
        self._low_priority = low_priority
        self._process: Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._start_lock = asyncio.Lock()
        self._call_ids = itertools.count()
        self._pending: dict[int, asyncio.Future[Response]] = {}

    async def send_request(self, request: Request) -> Any:
        """Return the worker's response to `request`. Raise `HouseWorkerError` if there is none."""
        await self._ensure_started()
        call_id = self.post_request(request)
        self._pending[call_id] = future = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response = await future
        except TimeoutError:
            await self.stop_process()
            raise HouseWorkerError(f"a house agent gave no answer in {TIMEOUT_SECONDS} s") from None
        finally:
            del self._pending[call_id]
        if response.error:
            raise HouseWorkerError(response.error)
        return response.value

    def post_request(self, request: Request) -> int:
        """Send `request` without waiting for the response, and return its call id."""
        call = Call(next(self._call_ids), request)
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(encode_message(call))
        return call.id

    async def stop_process(self) -> None:
        if self._process and self._reader:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await self._reader

    async def _ensure_started(self) -> None:
        async with self._start_lock:
            if self._process is None:
                # -P keeps the working directory, which may hold students' files, off the import path.
                command = (sys.executable, "-P", "-m", "bidhall_server.live.house.process")
                self._process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
                self._reader = asyncio.create_task(self._read_responses(self._process))
                if self._low_priority:
                    with contextlib.suppress(psutil.Error):  # the server's own priority may be lower already
                        psutil.Process(self._process.pid).nice(_LOW_PRIORITY)

    async def _read_responses(self, process: Process) -> None:
        assert process.stdout is not None
        with contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                (size,) = LENGTH_PREFIX.unpack(await process.stdout.readexactly(LENGTH_PREFIX.size))
                self._resolve_call(
                    msgspec.msgpack.decode(await process.stdout.readexactly(size), type=Response)
                )
        exit_code = await process.wait()
        self._process = None
        for call_id in self._pending:
            self._resolve_call(
                Response(call_id, None, f"the house agents' process exited with code {exit_code}")
            )

    def _resolve_call(self, response: Response) -> None:
        if (future := self._pending.get(response.id)) and not future.done():
            future.set_result(response)


class HousePool:
    """The house workers. Practice has its own, at low priority, so that it cannot slow a stage's games."""

    def __init__(self) -> None:
        self._workers = [HouseWorker() for _ in range(min(MAX_WORKERS, os.cpu_count() or 1))]
        self._practice_worker = HouseWorker(low_priority=True)

    @contextlib.asynccontextmanager
    async def acquire_worker(self, game_id: int, *, is_practice: bool) -> AsyncIterator[HouseWorker]:
        """Yield the worker with the fewest games, for the duration of the game `game_id`."""
        worker = (
            self._practice_worker if is_practice else min(self._workers, key=lambda each: each.game_count)
        )
        worker.game_count += 1
        try:
            yield worker
        finally:
            worker.game_count -= 1
            worker.post_request(ReleaseRequest(game_id))

    async def stop_workers(self) -> None:
        for worker in (*self._workers, self._practice_worker):
            await worker.stop_process()
