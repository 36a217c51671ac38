"""Measure how many games pairing saves, and the false positive rate of `compare`.

python -m benchmarks.lab_compare [WORKERS]
"""

import random
import sys

import numpy as np

from bidhall import parameter
from bidhall_agents.ad_auctions.shade import Shade
from bidhall_lab import Arena, Workers, compare
from bidhall_lab.comparisons import compute_running_intervals

RUN_COUNT, GAME_COUNT = 200, 50


class RandomShadeAgent(Shade):
    """Draws a new shade each day. Agents with different values of `salt` draw independently."""

    salt = parameter(0)

    def start(self, setup):
        super().start(setup)
        self.rng = random.Random(f"{setup.seed} {self.salt}")

    def act(self, turn):
        self.alpha = self.rng.uniform(0.1, 0.6)
        return super().act(turn)


if __name__ == "__main__":
    with Workers(*map(int, sys.argv[1:]), progress=False) as workers:
        comparison = compare("ad-auctions", "shade,alpha=0.30", "shade,alpha=0.32", 200, workers=workers)
        print(f"two close shades: unpaired runs need {comparison.unpaired_factor:.1f} times the games")
        arena = Arena("ad-auctions", {"days": 3}, seats=4)
        agents = [arena.load(RandomShadeAgent).copy_with_values({"salt": salt}) for salt in (0, 1)]
        fixed_count = sequential_count = 0
        for seed in range(RUN_COUNT):
            result = compare(arena, *agents, GAME_COUNT, seed=seed, workers=workers)
            means, margins = compute_running_intervals(np.array(result.scores) @ [1, -1], sequential=True)
            fixed_count += result.clear
            sequential_count += bool((abs(means) > margins).any())
        print(
            f"false positives in {RUN_COUNT} runs: {fixed_count} with one test at the end, "
            f"{sequential_count} with a sequential test after every pair"
        )
