"""Measure every installed game through every interface, at its default size and at ten times that.

    python -m benchmarks [GAME...]

Every seat holds the game's starter. docs/reference/speed.md defines each row and its baseline.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import numpy as np
import tomli_w

from benchmarks.bare_exchange import record_transcript, start_bare_exchange
from benchmarks.live_game import get_intervals, poll_until_closed
from benchmarks.measurement import MemoryMonitor, measure_peak_allocation, time_call
from benchmarks.startup import build_numba_command
from bidhall.plugins import get_entry_points
from bidhall.terminal import print_table
from bidhall_agents.policy import PolicyAgent
from bidhall_games import Record, get_game_type, list_game_names, play
from bidhall_lab import Arena
from bidhall_lab.learning.single import GymEnv
from harness.servers import ProcessServer, build_command

SCALED_RULES = {
    "ad-auctions": {"users": 100_000, "days": 600},
    "auction-design": {"samples": [30, 100, 300, 1000, 3000, 10_000, 30_000], "rounds": 210},
    "negotiation": {"outcomes": [2000, 100_000], "rounds": 10_000},
    "pacing": {"auctions": 1_000_000, "slots": 960},
    "winner-determination": {"bids": 4000, "rounds": 120},
}
"""Rules at ten times their default, each measured alone. Other games run only at their default size."""
SEED = 1
TIME_BUDGET_SECONDS = 0.6
"""A measurement is repeated until it has taken this long, or `MAX_RUN_COUNT` times."""
MAX_RUN_COUNT = 7


class Measurement(NamedTuple):
    seconds: float
    baseline_seconds: float
    peak_bytes: int


def measure_medians(*timers):
    """Return each timer's median. They alternate, so that a change in the machine's load affects all."""
    runs = []
    while len(runs) < MAX_RUN_COUNT and np.sum(runs) < TIME_BUDGET_SECONDS:
        runs.append([timer() for timer in timers])
    return map(median, zip(*runs, strict=True))


class GameBenchmark:
    """One game under one set of rules. Each method in `INTERFACES` may use results of the earlier ones."""

    def __init__(self, game, rules, server, teams, directory):
        self.game, self.rules, self.server, self.teams = game, rules, server, teams
        self.directory = directory
        self.competition = "-".join([game, *rules])

    def play_game(self, agents=None):
        return play(self.game, agents or ["starter"] * len(self.teams), SEED, self.rules)

    def measure_python(self):
        thinking_seconds = []

        def play_and_record_thinking():
            thinking_seconds.append(np.nansum(self.play_game().seconds))

        peak_bytes = measure_peak_allocation(self.play_game)
        (self.local_seconds,) = measure_medians(lambda: time_call(play_and_record_thinking))
        return Measurement(self.local_seconds, float(median(thinking_seconds)), peak_bytes)

    def measure_command_line(self):
        rules_path = self.directory / "rules.toml"
        rules_path.write_text(tomli_w.dumps(self.rules), encoding="utf-8")
        agents, peaks = ["starter"] * len(self.teams), []

        def time_process(command):
            with (
                subprocess.Popen(command, stdout=subprocess.DEVNULL) as process,
                MemoryMonitor(process.pid) as monitor,
            ):
                seconds = time_call(process.wait)
            assert not process.returncode
            peaks.append(monitor.peak_bytes)
            return seconds

        command = build_command("play", *agents, "--game", self.game, "--rules", rules_path, "--seed", SEED)
        seconds, numba_seconds = measure_medians(
            lambda: time_process(command), lambda: time_process(build_numba_command(self.directory))
        )
        return Measurement(seconds, numba_seconds + self.local_seconds, peaks[0])

    def measure_environment(self):
        if self.game not in get_entry_points("encodings").names:
            return None
        env = GymEnv(Arena(self.game, self.rules, house=["starter"]))
        action = np.zeros(env.action_space.shape, np.float32)

        class ZeroActionAgent(PolicyAgent):
            ENCODING = env.encoding

            def policy(self, observation):
                return action

        def run_episode():
            env.reset(seed=SEED, options={"seat": 0})
            while not env.step(action)[2]:
                pass

        agents = [ZeroActionAgent, *["starter"] * (len(self.teams) - 1)]
        peak_bytes = measure_peak_allocation(run_episode)
        medians = measure_medians(lambda: time_call(run_episode), lambda: time_call(self.play_game, agents))
        return Measurement(*medians, peak_bytes)

    def measure_socket(self):
        server, seat_count = self.server, len(self.teams)
        with ExitStack() as cleanup:
            transcript = record_transcript(self.game, seat_count, self.rules)
            time_exchange = start_bare_exchange(transcript, seat_count, cleanup)
            time_exchange()  # warm-up
            (exchange_seconds,) = measure_medians(time_exchange)
        baseline_seconds = self.local_seconds + exchange_seconds
        game_count = 1 if baseline_seconds > TIME_BUDGET_SECONDS else MAX_RUN_COUNT
        server.create_competition(self.competition, game=self.game, rules=self.rules)
        with MemoryMonitor(server.process.pid) as monitor:
            stage = server.start_scrimmage(
                *self.teams, competition=self.competition, games=game_count, seed=SEED
            )
            poll_until_closed(server, stage, self.competition)
        games = sorted(server.admin.games(self.competition), key=lambda game: game["id"])
        self.game_id = games[0]["id"]
        # Start to start, so that storing one game and starting the next are included.
        intervals = get_intervals([*(game["started"] for game in games), games[-1]["ended"]])
        return Measurement(median(intervals), baseline_seconds, monitor.peak_bytes)

    def measure_rest(self):
        return self._measure_request(f"/api/games/{self.game_id}/record.csv")

    def measure_page(self):
        return self._measure_request(f"/games/{self.game_id}")

    def _measure_request(self, path):
        record_bytes = self.server.admin.record(self.game_id)
        with httpx.Client(base_url=self.server.url, trust_env=False, timeout=60) as client:

            def run_baseline():
                client.get(f"/api/games/{self.game_id}/record").raise_for_status()
                Record.from_bytes(record_bytes).tables()

            with MemoryMonitor(self.server.process.pid) as monitor:
                client.get(path).raise_for_status()
            medians = measure_medians(lambda: time_call(client.get, path), lambda: time_call(run_baseline))
            return Measurement(*medians, monitor.peak_bytes)


INTERFACES = {
    "Python": GameBenchmark.measure_python,
    "command line": GameBenchmark.measure_command_line,
    "environment": GameBenchmark.measure_environment,
    "socket": GameBenchmark.measure_socket,
    "REST": GameBenchmark.measure_rest,
    "page": GameBenchmark.measure_page,
}
HEADERS = ["size", "interface", "ms", "baseline", "ratio", "peak MB", "time growth", "memory growth"]


def format_cells(measurement, default_size):
    """Return the numbers of one row. `default_size` is the measurement to compute growth from, or None."""
    seconds, baseline_seconds, peak_bytes = measurement
    values = [1000 * seconds, 1000 * baseline_seconds, seconds / baseline_seconds, peak_bytes / 1e6]
    if default_size is None:
        values += [None, None]
    else:
        values += [seconds / default_size.seconds, peak_bytes / default_size.peak_bytes]
    return [None if value is None else float(f"{value:.3g}") for value in values]


def measure_game(game, directory):
    """Yield the rows of `game`. It gets its own server, so that another game's memory is not counted."""
    teams = [f"T{seat}" for seat in range(get_game_type(game).usual_seats)]
    default_sizes = {}
    play(game, ["starter"] * len(teams), SEED)  # compilation is not timed
    subprocess.run(build_numba_command(directory), check=True)
    with closing(ProcessServer(directory)) as server:
        server.create_competition("waiting", game=game)
        server.add_teams(*teams)
        for team in teams:
            server.spawn_starter(team, game, directory)
        server.wait_until_ready(*teams)
        for rules in [{}, *({name: value} for name, value in SCALED_RULES.get(game, {}).items())]:
            benchmark = GameBenchmark(game, rules, server, teams, directory)
            size = "".join(f"{name} x10" for name in rules) or "default"
            for interface, measure_interface in INTERFACES.items():
                if measurement := measure_interface(benchmark):
                    yield [size, interface, *format_cells(measurement, default_sizes.get(interface))]
                    default_sizes.setdefault(interface, measurement)


def main(*games):
    for game in games or list_game_names():
        with tempfile.TemporaryDirectory() as directory:
            print_table(HEADERS, measure_game(game, Path(directory)), game)


if __name__ == "__main__":
    main(*sys.argv[1:])
