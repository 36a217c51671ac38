"""Compare the time and memory of an instructor's requests with 400 teams and with 40.

python -m benchmarks.course_size
"""

import base64
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.measurement import measure_peak_allocation, time_call
from harness.servers import ThreadServer

STAGE = {"name": "q", "kind": "qualifying", "games": 16, "points": [[0, 0], [1, 1]]}
TEAM_COUNTS = (40, 400)
RUN_COUNT = 5


def build_requests(server, team_count):
    """Return each request to measure, by name. They must run in this order."""
    rows = (
        f"{number:06},Student {number},s{number}@example.edu,Team {number // 4}\n"
        for number in range(4 * team_count)
    )
    content = base64.b64encode(f"Student ID,Name,Email,Team\n{''.join(rows)}".encode()).decode()
    server.create_competition(seats=8, stages=[STAGE])
    return {
        "import the roster": lambda: server.admin.post(
            "/roster", filename="a.csv", content=content, apply=True
        ),
        "rotate every token": lambda: server.admin.post(
            "/teams/rotate", names=[team.name for team in server.state.store.course.teams.values()]
        ),
        "list the teams": lambda: server.admin.get("/teams"),
        "start a stage": lambda: server.post_to_stage("q", "start"),
        "standings": lambda: server.admin.standings("ads", "q"),
        "grades": lambda: server.admin.request("GET", "/competitions/ads/grades.csv"),
    }


def measure_requests(team_count, measure_call):
    with tempfile.TemporaryDirectory() as directory, closing(ThreadServer(Path(directory))) as server:
        server.admin.get("/games")  # warm-up
        return {name: measure_call(request) for name, request in build_requests(server, team_count).items()}


def main():
    runs = [[measure_requests(count, time_call) for count in TEAM_COUNTS] for _ in range(RUN_COUNT)]
    small_peaks, large_peaks = (measure_requests(count, measure_peak_allocation) for count in TEAM_COUNTS)
    for name in small_peaks:
        small_ms, large_ms = (1000 * median(run[index][name] for run in runs) for index in (0, 1))
        print(
            f"{name}: {small_ms:.0f} ms, {large_ms:.0f} ms: {large_ms / small_ms:.1f}x; "
            f"memory {large_peaks[name] / small_peaks[name]:.1f}x"
        )


if __name__ == "__main__":
    main()
