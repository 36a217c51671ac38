"""Measure one game's turn latency while other games run the slowest house agents.

python -m benchmarks.house
"""

import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.load_generator import measure_turn_latency
from harness.servers import ProcessServer
from harness.waiting import wait_until

TEAMS = [f"Team {number}" for number in range(8)]
BACKGROUND_TEAMS = [f"Background {number}" for number in range(4)]


def main():
    with tempfile.TemporaryDirectory() as directory, closing(ProcessServer(Path(directory))) as server:
        server.create_competition(seats=8, days=30)
        server.create_competition("heavy", seats=8, days=60, house=["tactex", "champion"])
        server.add_teams(*TEAMS, *BACKGROUND_TEAMS)
        measure_turn_latency(server, TEAMS)  # warm-up
        print(f"alone: {measure_turn_latency(server, TEAMS)}")
        for team in BACKGROUND_TEAMS:
            server.spawn_starter(team, "ad-auctions", directory)
            server.start_scrimmage(team, competition="heavy", games=100)
        wait_until(
            lambda: sum(bool(game["turn"]) for game in server.admin.games("heavy")) == len(BACKGROUND_TEAMS)
        )
        print(f"beside 4 games, each of 4 tactex and 3 champion: {measure_turn_latency(server, TEAMS)}")


if __name__ == "__main__":
    main()
