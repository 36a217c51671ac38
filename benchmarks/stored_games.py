"""Compare game lists and standings with 100,000 stored games and with only one stage of 1,000.

    python -m benchmarks.stored_games [POSTGRESQL_URL POSTGRESQL_URL]

Both servers run concurrently, and requests alternate between them. The stored games are copies of one short
game's rows with other teams and scores. The stage's games are interleaved with the rest, and its standings
are recomputed for every request. The two PostgreSQL databases, if they are given, must be empty.
"""

import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from sqlalchemy import func, insert, select

from benchmarks.load_generator import measure_turn_latency
from benchmarks.measurement import time_call
from bidhall_games import play
from bidhall_server.db.database import Database, get_database_url
from bidhall_server.db.models import GameRow, RecordRow, SeatRow, get_current_time
from harness.servers import ProcessServer

TEAMS = [f"Team {number}" for number in range(200)]
STAGE_GAME_COUNT = BATCH_SIZE = 1000
GAME_COUNTS = (STAGE_GAME_COUNT, 100_000)
STANDINGS_PATH = "/competitions/ads/stages/q/standings"
PATHS = [
    "/games",
    "/games?team=Team 7",
    "/games?competition=ads&stage=q",
    "/games?status=finished&game=ad-auctions",
    STANDINGS_PATH,
]


def build_game_row(game_id, stage_id, timestamp):
    return {
        "id": game_id,
        "game": "ad-auctions",
        "kind": "qualifying",
        "competition_id": 1,
        "stage_id": stage_id,
        "slot": str(game_id),
        "status": "finished",
        "seed": "1",
        "started": timestamp,
        "ended": timestamp,
    }


def build_seat_rows(game_id, record, rng):
    return [
        {
            "game_id": game_id,
            "seat": seat,
            "team_id": team_index + 1,
            "name": TEAMS[team_index],
            "absent": False,
            "agent": "starter",
            "score": rng.gauss(40_000, 9000),
            "luck": record.luck[seat],
            "figures": record.figures[seat],
        }
        for seat, team_index in enumerate(rng.sample(range(len(TEAMS)), 8))
    ]


def insert_games(server, database_url, game_count):
    """Store `game_count` games, of which `STAGE_GAME_COUNT` belong to the stage "q"."""
    stages = [{"name": name, "kind": "qualifying", "games": 1} for name in ("q", "rest")]
    server.create_competition(seats=8, days=30, stages=stages)
    server.add_teams(*TEAMS)
    record = play("ad-auctions", ["starter"] * 8, 1, {"days": 2})
    record_bytes, rng, timestamp = record.to_bytes(), random.Random(0), get_current_time()
    stride = game_count // STAGE_GAME_COUNT
    with closing(Database(database_url)) as database, database.engine.begin() as connection:
        for first_id in range(1, game_count, BATCH_SIZE):
            game_ids = range(first_id, first_id + BATCH_SIZE)
            games = [build_game_row(game_id, 2 if game_id % stride else 1, timestamp) for game_id in game_ids]
            seats = [row for game_id in game_ids for row in build_seat_rows(game_id, record, rng)]
            records = [{"game_id": game_id, "data": record_bytes} for game_id in game_ids]
            connection.execute(insert(GameRow), games)
            connection.execute(insert(SeatRow), seats)
            connection.execute(insert(RecordRow), records)
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.setval("games_id_seq", game_count)))
            connection.exec_driver_sql("ANALYZE")  # autovacuum would have run it during a real course


def time_request(server, path):
    if path == STANDINGS_PATH:
        server.admin.post("/teams/rotate", names=[TEAMS[-1]])  # any change invalidates the cached standings
    return time_call(server.admin.request, "GET", path)


def measure_latency_under_queries(server):
    """Return the turn latency of live games while a client requests `PATHS` in a loop."""
    with ThreadPoolExecutor() as pool:
        future = pool.submit(measure_turn_latency, server, TEAMS[:8])
        while not future.done():
            for path in PATHS:
                time_request(server, path)
    return future.result()


def main(*databases):
    with ExitStack() as stack:
        servers = []
        for game_count, database in zip(GAME_COUNTS, databases or (None, None), strict=True):
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            servers.append(stack.enter_context(closing(ProcessServer(directory, database))))
            insert_games(servers[-1], get_database_url(directory, database), game_count)
        for path in PATHS:
            times = [[time_request(server, path) for server in servers] for _ in range(15)]
            small_ms, large_ms = (1000 * median(column) for column in zip(*times, strict=True))
            print(
                f"{path}: {small_ms:.0f} ms with {GAME_COUNTS[0]:,} games, "
                f"{large_ms:.0f} ms with {GAME_COUNTS[1]:,}: {large_ms / small_ms:.2f}x"
            )
        measure_turn_latency(servers[1], TEAMS[:8])  # warm-up
        print(f"live turns alone: {measure_turn_latency(servers[1], TEAMS[:8])}")
        print(f"live turns under these queries: {measure_latency_under_queries(servers[1])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
