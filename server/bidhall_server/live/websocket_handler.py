"""The WebSocket endpoint that agents connect to."""

import asyncio
import contextlib
import logging

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from bidhall import protocol
from bidhall.protocol import Action, Attempt, Goodbye, Hello, Notice, Pass, Ready
from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import TRANSIENT_ERRORS, Database
from bidhall_server.db.models import get_current_time
from bidhall_server.live.agent_registry import AgentRegistry, AgentState
from bidhall_server.live.attempt_progress import load_progress
from bidhall_server.live.connection import POLICY_VIOLATION, UNSOLICITED_RATE, AgentConnection
from bidhall_server.live.handshake import (
    Admission,
    HandshakeError,
    admit_agent,
    authenticate_team,
    list_notices,
    parse_hello,
)

logger = logging.getLogger("bidhall.server")
HELLO_TIMEOUT_SECONDS = 10
GOODBYE_TIMEOUT_SECONDS = 30
"""How long a closing connection may take to send its queued frames, such as a large result."""
TRY_AGAIN_LATER = 1013


class WebSocketHandler:
    """`schedule_needed` is set whenever an agent requests a game."""

    def __init__(
        self, store: CourseStore, database: Database, registry: AgentRegistry, schedule_needed: asyncio.Event
    ) -> None:
        self._store, self._database, self._registry = store, database, registry
        self._schedule_needed = schedule_needed

    async def serve_agent(self, socket: WebSocket, token: str | None) -> None:
        """Serve one connection, whose handshake carried `token`, until it closes."""
        await socket.accept()
        try:
            connection, agent = await self._register_agent(socket, token)
        except HandshakeError as error:
            await _reject_socket(socket, error.goodbye)
        except TRANSIENT_ERRORS:
            await socket.close(TRY_AGAIN_LATER, "the server's database is unavailable")
        except WebSocketDisconnect:
            pass
        else:
            await self._exchange_frames(socket, connection, agent)

    async def _register_agent(
        self, socket: WebSocket, token: str | None
    ) -> tuple[AgentConnection, AgentState]:
        try:
            async with asyncio.timeout(HELLO_TIMEOUT_SECONDS):
                first_frame = await _receive_frame(socket)
        except TimeoutError:
            raise HandshakeError("request", f"no hello came within {HELLO_TIMEOUT_SECONDS} s") from None
        while True:
            course, now = self._store.course, get_current_time()
            principal, team_id = authenticate_team(course, token)
            admission = admit_agent(course, self._registry, team_id, parse_hello(first_frame), now)
            progress = (
                await run_in_threadpool(self._load_progress, admission) if admission.assignment else None
            )
            if course is self._store.course:  # otherwise a change may have revoked the token meanwhile
                break
        connection = AgentConnection(socket, principal, admission.hello)
        agent = self._registry.register_connection(admission.key, connection, progress)
        for message in list_notices(course, admission, now):
            connection.send_frame(Notice(message))
        mode = "practice" if admission.hello.practice else admission.assignment or "tournaments"
        logger.info("%s connected %r for %s", principal.name, admission.hello.agent, mode)
        return connection, agent

    def _load_progress(self, admission: Admission) -> Attempt:
        assert admission.assignment is not None
        with self._database.open_session() as session:
            return load_progress(
                session, admission.assignment, admission.key.team_id, admission.attempt_number
            )

    async def _exchange_frames(
        self, socket: WebSocket, connection: AgentConnection, agent: AgentState
    ) -> None:
        writer = asyncio.create_task(connection.write_frames())
        reader = asyncio.create_task(self._read_frames(socket, connection, agent))
        try:
            await connection.closing.wait()
            agent.detach_connection(connection)
            reader.cancel()
            await asyncio.wait([writer], timeout=GOODBYE_TIMEOUT_SECONDS)
        finally:
            writer.cancel()
            logger.info("%s disconnected", connection.principal.name)

    async def _read_frames(self, socket: WebSocket, connection: AgentConnection, agent: AgentState) -> None:
        try:
            while True:
                data = await _receive_frame(socket)
                if connection.closing.is_set():
                    return
                if connection.allow_frame():
                    self._dispatch_frame(data, agent)
                else:
                    message = f"this agent sent more than {UNSOLICITED_RATE} unsolicited frames a second"
                    connection.send_goodbye("flood", message)
        except WebSocketDisconnect:
            pass
        except Exception:
            logger.exception("a frame from %s could not be handled", connection.principal.name)
        finally:
            connection.close()

    def _dispatch_frame(self, data: str | bytes, agent: AgentState) -> None:
        agent.is_silent = False
        try:
            frame = protocol.client_frames.decode(data)
        except (ValueError, RecursionError) as error:
            agent.send_frame(Notice(f"a frame was refused: {str(error)[:300]}"))
            return
        match frame:
            case Action() | Pass() if frame.game_id in agent.seats:
                agent.seats[frame.game_id].handle_answer(frame)
            case Action() | Pass() if frame.game_id not in agent.ended_seats:
                agent.send_frame(
                    Notice(f"an answer was refused: this agent is not playing game {frame.game_id}")
                )
            case Ready():
                agent.request_game()
                self._schedule_needed.set()
            case Hello():
                agent.send_frame(Notice("a frame was refused: only a connection's first frame is a hello"))


async def _receive_frame(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("text") or message.get("bytes") or ""


async def _reject_socket(socket: WebSocket, goodbye: Goodbye) -> None:
    logger.info("refused an agent at %s: %r", socket.client and socket.client.host, goodbye.message)
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):
        await socket.send_text(protocol.encode(goodbye).decode())
        await socket.close(POLICY_VIOLATION, goodbye.cause)
