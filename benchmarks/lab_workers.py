"""Measure a tournament's throughput on two workers, on one and in a plain loop, and its memory use.

python -m benchmarks.lab_workers [GAMES]
"""

import sys
import threading
import time
from tempfile import TemporaryDirectory

import psutil

from bidhall_games import play
from bidhall_lab import Arena, Workers, tournament

ARENA = Arena("ad-auctions")
AGENTS = ARENA.load_all(["starter", "baseline"] * 4)


def measure_loop_rate(game_count):
    start_time = time.perf_counter()
    for seed in range(game_count):
        play(ARENA.game, AGENTS, seed)
    return game_count / (time.perf_counter() - start_time)


def sample_memory(samples, done):
    parent = psutil.Process()
    while not done.wait(1):
        max_child_rss = max((child.memory_info().rss for child in parent.children()), default=0)
        samples.append((parent.memory_info().rss >> 20, max_child_rss >> 20))


def get_external_cpu_seconds():
    """Return the CPU seconds that other programs have used, plus a constant."""
    process, machine = psutil.Process(), psutil.cpu_times()
    own_seconds = sum(sum(process.cpu_times()[:2]) for process in [process, *process.children()])
    return machine.user + machine.system - own_seconds


def measure_tournament_rate(worker_count, game_count):
    """Return games per second, including scheduling, standings and caching, but not process startup."""
    samples, done = [], threading.Event()
    with (
        TemporaryDirectory() as temp_directory,
        Workers(worker_count, keep=f"{temp_directory}/cache") as workers,
    ):
        tournament(ARENA, AGENTS, 40, seed=1, workers=workers)
        sampler = threading.Thread(target=sample_memory, args=(samples, done))
        sampler.start()
        start_time, external_seconds = time.perf_counter(), get_external_cpu_seconds()
        tournament(ARENA, AGENTS, game_count, workers=workers)
        seconds, external_seconds = (
            time.perf_counter() - start_time,
            get_external_cpu_seconds() - external_seconds,
        )
        done.set()
        sampler.join()
    print(f"{worker_count} workers, {game_count:,} games: {game_count / seconds:.1f} per second")
    print(f"  other programs took {external_seconds / seconds:.2f} of a core")
    if samples:
        early, late, after = (
            samples[len(samples) // 10],
            samples[-1],
            psutil.Process().memory_info().rss >> 20,
        )
        print(f"  MiB in the parent: {early[0]} early, {late[0]} late, {after} after the standings")
        print(f"  MiB in a worker: {early[1]} early, {late[1]} late")
    return game_count / seconds


if __name__ == "__main__":
    total_count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    measure_loop_rate(5)
    loop_rate = measure_loop_rate(total_count // 40)
    rate_before = measure_tournament_rate(1, total_count // 12)
    two_worker_rate = measure_tournament_rate(2, total_count)
    rate_after = measure_tournament_rate(1, total_count // 12)
    one_worker_rate = 2 / (1 / rate_before + 1 / rate_after)
    print(
        f"plain loop: {loop_rate:.0f} per second; one worker: {one_worker_rate / loop_rate:.2f} of that; "
        f"two workers: {two_worker_rate / one_worker_rate:.2f} of one"
    )
