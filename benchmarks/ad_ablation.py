"""Measure the profit of each component of `tactex` and `champion`, on the same games with and without it.

python -m benchmarks.ad_ablation tactex|champion [--games N] [--keep FILE]
"""

import argparse

import numpy as np

from benchmarks.ad_ladder import format_interval
from bidhall_lab import Arena, Workers
from bidhall_lab.fixtures import Fixture, play_games

HOUSE = ["q-learning", "genetic", "risk-adaptive", "equate-roi", "equate-margin", "neural", "shade"]
ABLATIONS = {
    "tactex": [
        "multi_day=false",
        "limits=false",
        "targeted=false",
        "bids=naive",
        "users=false",
        "rival_limits=false",
        "rival_ads=false",
        "parameters=false",
        "priors=none",
    ],
    "champion": ["ledger=false", "remember=false", "limits=false", "rivals=false"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=ABLATIONS)
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--seed", type=int, default=8)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep")
    options = parser.parse_args()

    arena = Arena("ad-auctions", house=HOUSE)
    with Workers(options.workers, keep=options.keep) as workers:

        def measure_profits(spec):
            solo_games = [
                Fixture.solo(arena, arena.load(spec), options.seed, game) for game in range(options.games)
            ]
            games = play_games((fixture for fixture, _ in solo_games), workers)
            return np.array(
                [summary.scores[seat] for (_, seat), (_, summary) in zip(solo_games, games, strict=True)]
            )

        baseline_profits = measure_profits(options.agent)
        print(f"{options.agent:20}{format_interval(baseline_profits):>18}")
        for change in ABLATIONS[options.agent]:
            differences = measure_profits(f"{options.agent},{change}") - baseline_profits
            print(f"{change:20}{format_interval(differences):>18}", flush=True)


if __name__ == "__main__":
    main()
