"""Measure turn latency and memory while 400 agents, which think for 0 to 2 s, play 50 concurrent games.

    python -m benchmarks.classroom [DAYS]

The deadline is 1.95 s, so that about a fifth of the turns close at it and the rest at their last answer.
"""

import asyncio
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.load_generator import LoadGenerator, get_quantile_ms
from harness.servers import ProcessServer

TEAMS = [f"Team {number}" for number in range(400)]


async def run_stage(server, generator):
    """Play the stage, and return the server's peak memory in bytes and its most concurrent games."""
    task, process = asyncio.create_task(generator.play_games(1)), psutil.Process(server.process.pid)
    await asyncio.to_thread(server.wait_until_ready, *TEAMS)
    await asyncio.to_thread(server.post_to_stage, "q", "start")
    peak_bytes = peak_game_count = 0
    while not task.done():
        peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in [process, *process.children()]))
        health = await asyncio.to_thread(server.admin.get, "/health")
        peak_game_count = max(peak_game_count, health["running_games"])
        await asyncio.wait([task], timeout=1)
    await task
    return peak_bytes, peak_game_count


def main(days="60"):
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        stages = [{"name": "q", "kind": "qualifying", "games": 1}]
        server.create_competition(days=int(days), seats=8, deadline=1.95, time_bank=1000, stages=stages)
        server.add_teams(*TEAMS)
        generator = LoadGenerator(server.url, server.tokens.values(), lambda rng: rng.uniform(0, 2))
        peak_bytes, peak_game_count = asyncio.run(run_stage(server, generator))
        stored_count = len(list(server.admin.games(status="finished")))
    latencies = generator.get_latencies()
    lost_count = len(generator.timely_answers & generator.refused_answers)
    print(f"{peak_game_count} concurrent games, {stored_count} stored; peak memory {peak_bytes / 1e6:.0f} MB")
    print(f"{len(generator.timely_answers):,} answers sent in time, {lost_count} of them lost")
    print(
        f"latency of {len(latencies):,} turns, from their last answer or deadline: "
        f"median {get_quantile_ms(latencies, 0.5):.0f} ms, "
        f"p99 {get_quantile_ms(latencies, 0.99):.0f} ms, max {get_quantile_ms(latencies, 1):.0f} ms"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
