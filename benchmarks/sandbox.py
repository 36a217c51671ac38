"""The cost of a game among eight sandboxed starters, and the grading rate of two cores against one.

python -m benchmarks.sandbox [GAME_COUNT]
"""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.measurement import time_call
from bidhall.ad_auctions import starter
from bidhall.archive import pack_path
from bidhall_games import Record, play
from bidhall_games.record import Player
from bidhall_workers.game_job import AgentSource, GameJob, play_game_job
from bidhall_workers.job_runner import JobRunner
from bidhall_workers.sandbox import SandboxConfig

PR_SET_CHILD_SUBREAPER = 36
GAME, SEAT_COUNT = "ad-auctions", 8
MAX_COST_RATIO, MIN_SPEEDUP = 1.5, 1.8
STARTER = Path(starter.__file__)
SOURCE = AgentSource("starter", pack_path(STARTER).data)
PLAYERS = [Player(f"team-{seat}") for seat in range(SEAT_COUNT)]
JOB = GameJob(GAME, {}, 1, None, PLAYERS, [SOURCE] * SEAT_COUNT, None, None, SandboxConfig())
GRADING_JOB = replace(
    JOB,
    players=[PLAYERS[0], *(Player(f"house-{seat}", house=True) for seat in range(1, SEAT_COUNT))],
    agents=[SOURCE, *[AgentSource("shade")] * (SEAT_COUNT - 1)],
    reference=AgentSource("baseline"),
)


def get_cpu_seconds():
    """Return the CPU time of this process and of the descendants that have exited."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(os.times()[:4])


def measure_seconds(function):
    """Return the wall-clock seconds of `function()`, and its CPU seconds."""
    start_time, start_cpu = time.perf_counter(), get_cpu_seconds()
    function()
    return time.perf_counter() - start_time, get_cpu_seconds() - start_cpu


def play_sandboxed_game():
    assert not Record.from_bytes(play_game_job(JOB).record).faults


def play_local_game():
    """Play the same game in this process, after starting an interpreter for each seat, as the job does."""
    command = [sys.executable, "-c", "import bidhall.ad_auctions"]
    for process in [subprocess.Popen(command) for _ in range(SEAT_COUNT)]:
        process.wait()
    play(GAME, [STARTER] * SEAT_COUNT, JOB.seed).to_bytes()


def compare_game_costs(repeat_count):
    """Print both games' median costs, from alternating runs, and return the ratio of wall-clock times."""
    # bubblewrap does not wait for the sandbox's init process, so this process adopts it to get its CPU time.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    functions = {"sandboxed": play_sandboxed_game, "local, with 8 interpreters": play_local_game}
    samples = [
        [measure_seconds(function) for function in functions.values()] for _ in range(repeat_count + 1)
    ]
    medians = []
    for name, column in zip(functions, zip(*samples[1:], strict=True), strict=True):  # the first warms up
        wall_seconds, cpu_seconds = map(statistics.median, zip(*column, strict=True))
        print(f"{name}: {wall_seconds:.2f} s, {cpu_seconds:.2f} s of CPU time")
        medians.append((wall_seconds, cpu_seconds))
    wall_ratio, cpu_ratio = (sandboxed / local for sandboxed, local in zip(*medians, strict=True))
    print(f"ratio: {wall_ratio:.2f} ({cpu_ratio:.2f} in CPU time); the target is at most {MAX_COST_RATIO}")
    return wall_ratio


def measure_grading_rate(cores, game_count):
    """Return assignment games a second, with this process, its workers and their sandboxes on `cores`."""
    os.sched_setaffinity(0, cores)
    with closing(JobRunner(len(cores))) as runner:

        def grade_games(count):
            jobs = [replace(GRADING_JOB, seed=seed) for seed in range(count)]
            for future in [runner.submit_job(play_game_job, job, None) for job in jobs]:
                future.result()

        grade_games(3 * len(cores))  # starts the worker processes
        seconds = time_call(grade_games, game_count)
    print(f"{len(cores)} core(s): {game_count / seconds:.2f} games a second")
    return game_count / seconds


def main():
    game_count = int(sys.argv[1]) if sys.argv[1:] else 60
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("this benchmark needs two cores")
    os.sched_setaffinity(0, cores[:1])  # on one core, wall-clock time is the whole cost
    cost_ratio = compare_game_costs(max(3, game_count // 6))
    before, two_cores, after = (
        measure_grading_rate(cores[:count], game_count * count) for count in (1, 2, 1)
    )
    speedup = two_cores / statistics.harmonic_mean([before, after])
    print(f"two cores grade at {speedup:.2f} times the rate of one; the target is at least {MIN_SPEEDUP}")
    sys.exit(cost_ratio > MAX_COST_RATIO or speedup < MIN_SPEEDUP)


if __name__ == "__main__":
    main()
