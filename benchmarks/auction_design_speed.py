"""Measure the CPU time of auction design: integration against simulation, and scaling with input size.

python benchmarks/auction_design_speed.py
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np

from bidhall.auction_design import second_price
from bidhall.terminal import print_table
from bidhall_games import play
from bidhall_lab.auction_design.reserve import recommend_reserve
from bidhall_theory.auction_design import LogNormal, expected_revenue

LEARNERS = ["guarded-reserve", "empirical-myerson", "discretised", "champion"]
BIDDERS = [LogNormal(1, 0.5)] * 3
DRAW_COUNT = 10**6


def measure_cpu_seconds(job: Callable[[], object]) -> float:
    start_time = process_time()
    job()
    return process_time() - start_time


def time_game(agents: list[str], **rules: int) -> float:
    return measure_cpu_seconds(lambda: play("auction-design", agents, seed=1, rules=rules))


def time_reserve(row_count: int) -> float:
    bids = np.random.default_rng(0).lognormal(4, 1, row_count)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "bids.csv")
        lines = (f"{row // 8},{row % 5},{bid:.2f}\n" for row, bid in enumerate(bids))
        path.write_text("auction,bidder,bid\n" + "".join(lines), encoding="utf-8")
        return measure_cpu_seconds(lambda: recommend_reserve(path))


def simulate_revenue_error() -> float:
    """Return the relative standard error of a second-price auction's revenue, simulated with NumPy."""
    _, second, first = np.sort(np.random.default_rng(0).lognormal(0, 0.5, (DRAW_COUNT, 3))).T
    prices = np.where(first >= 1, np.maximum(second, 1), 0)
    return float(prices.std() / prices.mean() / DRAW_COUNT**0.5)


if __name__ == "__main__":
    time_game(LEARNERS, rounds=2)
    jobs: dict[str, tuple[int, Callable[[int], float]]] = {
        "samples, up to the default": (300, lambda count: time_game(LEARNERS, rounds=10, samples=count)),
        "samples, up to the limit": (10_000, lambda count: time_game(LEARNERS, rounds=3, samples=count)),
        "rounds": (21, lambda count: time_game(LEARNERS, rounds=count)),
        "rows for a reserve": (50_000, time_reserve),
    }
    rows = []
    for name, (size, job) in jobs.items():
        base_seconds, scaled_seconds = job(size), job(10 * size)
        rows.append((name, size, base_seconds, scaled_seconds, scaled_seconds / base_seconds))
    print_table(("input", "size", "seconds", "at ten times", "ratio"), rows)
    print(f"A default game among four guarded reserves takes {time_game(['guarded-reserve'] * 4):.2f} s.")
    integration_seconds = min(
        measure_cpu_seconds(partial(expected_revenue, second_price(1), BIDDERS)) for _ in range(20)
    )
    time_ratio = measure_cpu_seconds(simulate_revenue_error) / integration_seconds
    print(
        f"One revenue takes {1000 * integration_seconds:.2f} ms to integrate. Simulating {DRAW_COUNT:,} "
        f"auctions takes {time_ratio:.0f} times as long, for a relative error of "
        f"{simulate_revenue_error():.0e}."
    )
