"""The baseline of a live game: its frames, exchanged over FastAPI WebSockets with no game behind them."""

import asyncio
import itertools
import multiprocessing
import time

import httpx
import uvicorn
from fastapi import FastAPI, WebSocket
from websockets.asyncio.client import connect

from bidhall import load_agent, protocol
from bidhall_games import Referee, get_game_type
from bidhall_games.record import Player
from bidhall_server.serving import create_listener
from harness.servers import find_free_port
from harness.waiting import wait_until


def record_transcript(game, seat_count, rules):
    """Play `game`, and return for each turn a dict from seat to its `Turn` and `Action` frames as JSON."""
    referee = Referee(get_game_type(game), [Player("starter")] * seat_count, 1, rules)
    agents, transcript = [load_agent(game, "starter")() for _ in range(seat_count)], []
    for agent, setup in zip(agents, referee.setups, strict=True):
        agent.start(setup)
    while referee.turns:
        transcript.append({})
        for seat, view in referee.turns.items():
            action = referee.game_type.messages.check(agents[seat].act(view), referee.setups[seat], view)
            turn_frame = protocol.Turn(1, referee.turn, 10.0, protocol.encode_raw(view))
            action_frame = protocol.Action(1, referee.turn, protocol.encode_raw(action))
            transcript[-1][seat] = (
                protocol.encode(turn_frame).decode(),
                protocol.encode(action_frame).decode(),
            )
            referee.submit_action(seat, action)
        referee.close_turn()
    return transcript


def run_server(port, transcript, seat_count):
    app, sockets = FastAPI(), {}

    @app.websocket("/{seat}")
    async def accept_agent(socket: WebSocket, seat: int):
        await socket.accept()
        sockets[seat] = socket
        await asyncio.Future()

    @app.get("/")
    async def time_exchange():
        if len(sockets) < seat_count:
            return None
        start_time = time.perf_counter()
        for turn in transcript:
            for seat, (turn_frame, _) in turn.items():
                await sockets[seat].send_text(turn_frame)
            for seat in turn:
                await sockets[seat].receive_text()
        return time.perf_counter() - start_time

    config = uvicorn.Config(app, log_level="error", ws="websockets-sansio", ws_per_message_deflate=False)
    uvicorn.Server(config).run([create_listener("127.0.0.1", port)])


def run_agent(port, seat, action_frames):
    async def send_actions():
        url = f"ws://127.0.0.1:{port}/{seat}"
        async for socket in connect(url, compression=None, proxy=None, max_size=None):
            for frame in itertools.cycle(action_frames):
                await socket.recv()
                await socket.send(frame)

    asyncio.run(send_actions())


def start_bare_exchange(transcript, seat_count, cleanup):
    """Run the server and the agents until `cleanup` closes. Return a function that times one exchange."""
    port = find_free_port()
    jobs = [(run_server, port, transcript, seat_count)]
    for seat in range(seat_count):
        jobs.append((run_agent, port, seat, [turn[seat][1] for turn in transcript if seat in turn]))
    for target, *arguments in jobs:
        process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
        process.start()
        cleanup.callback(process.kill)
    client = cleanup.enter_context(httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=60))
    return lambda: wait_until(lambda: client.get(f"http://127.0.0.1:{port}/").json())
