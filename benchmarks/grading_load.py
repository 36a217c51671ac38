"""Measure validations and live turns while the workers grade 120 teams' submissions.

    python -m benchmarks.grading_load

Every team submits a copy of `shade`, and closing the assignment queues all their games. Meanwhile one team
submits again several times, and 16 connected agents, which think for up to 50 ms, play a tournament.
"""

import asyncio
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.load_generator import LoadGenerator, get_quantile_ms
from bidhall.archive import pack_path
from harness.servers import ProcessServer

SOURCE = "from bidhall_agents.ad_auctions.shade import Shade\n\n\nclass Mine(Shade):\n    pass\n"
LIVE_TEAM_COUNT, LIVE_GAME_COUNT, VALIDATION_COUNT = 16, 3, 5
POLL_INTERVAL_SECONDS = 0.1


def submit_archive(client, archive):
    """Upload `archive`, and return its submission's id."""
    return client.upload_files("/submissions", [("agent.zip", archive.data)])["id"]


def wait_until_accepted(client, submission_id):
    while (submission := client.get(f"/submissions/{submission_id}"))["status"] == "validating":
        time.sleep(POLL_INTERVAL_SECONDS)
    assert submission["status"] == "accepted", submission


def time_validations(client, archive):
    seconds = []
    for _ in range(VALIDATION_COUNT):
        start_time = time.perf_counter()
        wait_until_accepted(client, submit_archive(client, archive))
        seconds.append(time.perf_counter() - start_time)
    return seconds


async def measure_under_load(server, generator, live_teams, archive):
    """Return the seconds of each validation, while `generator` plays its games."""
    live_games = asyncio.create_task(generator.play_games(LIVE_GAME_COUNT))
    await asyncio.to_thread(server.wait_until_ready, *live_teams)
    await asyncio.to_thread(server.start_scrimmage, *live_teams, games=LIVE_GAME_COUNT)
    seconds = await asyncio.to_thread(time_validations, server.create_client(live_teams[0]), archive)
    await live_games
    return seconds


def main(team_count="120"):
    teams = [f"Team {number}" for number in range(int(team_count))]
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        (agent_path := Path(directory, "agent.py")).write_text(SOURCE, encoding="utf-8")
        archive = pack_path(agent_path)
        stage = {
            "name": "hw",
            "kind": "assignment",
            "agents": "submitted",
            "games": 8,
            "reference": "starter",
        }
        server.create_competition(days=60, seats=8, stages=[stage])
        server.add_teams(*teams)
        server.post_to_stage("hw", "start")
        for submission_id in [submit_archive(server.create_client(team), archive) for team in teams]:
            wait_until_accepted(server.admin, submission_id)
        server.post_to_stage("hw", "close")
        live_teams = teams[:LIVE_TEAM_COUNT]
        tokens = [server.tokens[team] for team in live_teams]
        generator = LoadGenerator(server.url, tokens, lambda rng: rng.uniform(0, 0.05))
        seconds = asyncio.run(measure_under_load(server, generator, live_teams, archive))
        graded = server.get_stage("hw")
        assert graded["state"] == "closing", "grading ended before the measurement did"
    latencies = generator.get_latencies()
    print(f"{graded['started']} graded games started during the measurement")
    print(f"validations: {', '.join(f'{value:.1f}' for value in seconds)} s")
    print(f"{len(latencies)} live turns: p99 {get_quantile_ms(latencies, 0.99):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
