"""Measure how much spectators slow a live game, and the size of each game's replay page.

    python -m benchmarks.spectators [SPECTATORS]

Eight agents answer immediately, so a turn has no thinking time, which is the worst case. The spectators watch
the projector view from a separate process, and one more connects and never reads. Games with and without
spectators alternate.
"""

import asyncio
import multiprocessing
import socket
import sys
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from statistics import median

import httpx
from websockets.asyncio.client import connect

from benchmarks.load_generator import LoadGenerator
from bidhall_games import list_game_names
from harness.servers import ProcessServer

TEAMS = [f"Team {number}" for number in range(8)]
ROUND_COUNT, DAYS = 9, 1000


async def watch_stage(url, spectator_count, pipe):
    async def record_frame_sizes(spectator, sizes):
        async for frame in spectator:
            sizes.append(len(frame))

    address, small_buffer_socket = httpx.URL(url), socket.socket()
    small_buffer_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    small_buffer_socket.connect((address.host, address.port))
    stalled_spectator = await connect(url, sock=small_buffer_socket, proxy=None)
    stalled_spectator.transport.pause_reading()
    spectators, frame_sizes = (
        [await connect(url, proxy=None) for _ in range(spectator_count)],
        [[] for _ in range(spectator_count)],
    )
    tasks = list(map(asyncio.create_task, map(record_frame_sizes, spectators, frame_sizes)))
    pipe.send("connected")
    start_time = time.perf_counter()
    await asyncio.to_thread(pipe.recv)
    # The first frame, from before the game, does not count.
    pipe.send(((min(map(len, frame_sizes)) - 1) / (time.perf_counter() - start_time), max(frame_sizes[0])))
    for task in tasks:
        task.cancel()


def run_spectators(*arguments):
    asyncio.run(watch_stage(*arguments))


@contextmanager
def connect_spectators(server, stage, spectator_count, frame_statistics):
    """Watch `stage`, then append the lowest frame rate and the largest frame size to `frame_statistics`."""
    url = f"ws{server.url[4:]}/watch/competitions/ads/projector?stage={stage}"
    parent_pipe, child_pipe = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=run_spectators, args=(url, spectator_count, child_pipe), daemon=True
    )
    process.start()
    child_pipe.close()
    parent_pipe.recv()
    yield
    parent_pipe.send("stop")
    frame_statistics.append(parent_pipe.recv())
    process.join()


def time_turn(server, spectator_count=0, frame_statistics=None):
    """Return the mean seconds of a turn, over one long game."""
    stage = server.start_scrimmage(*TEAMS, seed=1)
    with (
        connect_spectators(server, stage, spectator_count, frame_statistics)
        if spectator_count
        else nullcontext()
    ):
        asyncio.run(LoadGenerator(server.url, server.tokens.values(), lambda rng: 0).play_games(1))
    server.wait_until_closed(stage)
    (game,) = server.admin.games("ads", stage=stage)
    started, ended = (datetime.fromisoformat(game[key]) for key in ("started", "ended"))
    return (ended - started).total_seconds() / DAYS


def measure_replay(server, competition):
    """Return the size and response time of the last game's page, which embeds its first charts."""
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        path = f"/games/{next(server.admin.games(competition))['id']}"
        responses = [client.get(path).raise_for_status() for _ in range(5)]
    seconds = median(response.elapsed.total_seconds() for response in responses)
    return f"{responses[0].num_bytes_downloaded / 1000:.0f} KB in {1000 * seconds:.0f} ms"


def main(spectator_count="300"):
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        server.create_competition(days=DAYS, seats=8)
        server.add_teams(*TEAMS)
        time_turn(server)  # warm-up
        frame_statistics = []
        rounds = [
            (time_turn(server), time_turn(server, int(spectator_count), frame_statistics))
            for _ in range(ROUND_COUNT)
        ]
        unwatched_ms, watched_ms = (1000 * median(column) for column in zip(*rounds, strict=True))
        slowdowns = [each / baseline - 1 for baseline, each in rounds]
        rate, size = map(median, zip(*frame_statistics, strict=True))
        print(
            f"turn time: {unwatched_ms:.2f} ms alone, "
            f"{watched_ms:.2f} ms with {spectator_count} spectators and a stalled one"
        )
        print(f"slowed by {median(slowdowns):.0%} (rounds: {', '.join(f'{each:.0%}' for each in slowdowns)})")
        print(f"the slowest spectator received {rate:.1f} frames a second, of up to {size / 1000:.1f} KB")
        print(f"the replay of ad-auctions over {DAYS:,} days: {measure_replay(server, 'ads')}")
        for game in list_game_names():
            server.create_competition(game, game=game)
            server.connect_agent(TEAMS[0], "starter", game=game, games=1)
            server.wait_until_closed(server.start_scrimmage(TEAMS[0], competition=game, seed=1), game)
            print(f"the replay of {game}: {measure_replay(server, game)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
