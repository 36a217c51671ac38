"""Compare the time of a live game with a local game plus a bare WebSocket exchange of the same frames.

    python -m benchmarks.live_game [GAME]

Every agent is the game's starter, in its own process. A live game is timed from its start to the next game's
start, so storing it and starting the next are included. The three measurements alternate for several rounds.
"""

import itertools
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import median

from benchmarks.bare_exchange import record_transcript, start_bare_exchange
from benchmarks.measurement import time_call
from bidhall_games import get_game_type, play
from harness.servers import ProcessServer

ROUND_COUNT, GAMES_PER_ROUND = 5, 8
POLL_INTERVAL_SECONDS = 0.5


def poll_until_closed(server, stage, competition="ads"):
    """Wait for `stage` to close, with few enough requests that they do not slow its games."""
    while server.get_stage(stage, competition)["state"] != "closed":
        time.sleep(POLL_INTERVAL_SECONDS)


def get_intervals(timestamps):
    """Return the seconds between consecutive times among the ISO 8601 `timestamps`."""
    times = sorted(map(datetime.fromisoformat, timestamps))
    return [(later - earlier).total_seconds() for earlier, later in itertools.pairwise(times)]


def time_live_games(server, teams):
    stage = server.start_scrimmage(*teams, games=GAMES_PER_ROUND + 1, seed=1)
    poll_until_closed(server, stage)
    return get_intervals(game["started"] for game in server.admin.games("ads", stage=stage))


def measure_game(game):
    """Return the median seconds of a local game, a bare exchange and a live game, and a record's bytes."""
    seat_count = get_game_type(game).usual_seats
    teams = [f"T{seat}" for seat in range(seat_count)]
    local_times, bare_times, live_times = [], [], []
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        time_exchange = start_bare_exchange(
            record_transcript(game, seat_count, {}), seat_count, server.cleanup
        )
        server.create_competition(game=game)
        server.add_teams(*teams)
        for team in teams:
            server.spawn_starter(team, game, directory)
        for _ in range(ROUND_COUNT):
            live_times += time_live_games(server, teams)
            bare_times += [time_exchange() for _ in range(GAMES_PER_ROUND)]
            local_times += [
                time_call(play, game, ["starter"] * seat_count, 1) for _ in range(GAMES_PER_ROUND)
            ]
        return median(local_times), median(bare_times), median(live_times), len(server.admin.record(1))


def main(game="ad-auctions"):
    local, bare, live, record_size = measure_game(game)
    print(f"{game}: local {1000 * local:.1f} ms, bare {1000 * bare:.1f} ms, live {1000 * live:.1f} ms")
    print(f"live / (local + bare) = {live / (local + bare):.2f}; the record has {record_size / 1000:.0f} KB")


if __name__ == "__main__":
    main(*sys.argv[1:])
