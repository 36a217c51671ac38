"""Measure how well a ladder's order after 40 games each agrees with 60 agents' long-run means.

    python -m benchmarks.ladder [LONG_RUN_GAMES]

The ladder's own matchmaking chooses every game, and the games are played locally. The long-run means come
from further games, with other seeds.
"""

import random
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import fmean

import numpy as np
from scipy.stats import spearmanr

from bidhall_games import play
from bidhall_server.course.stages.ladder import LadderEntrant
from bidhall_server.live.jobs.planner import choose_ladder_entrants

AGENTS = [f"shade,alpha={alpha:.3f}" for alpha in np.linspace(0.02, 0.9, 60)]
LADDER_GAMES, SEAT_COUNT, LADDER_COUNT = 40, 8, 3


def play_ladder(game_count, seed):
    """Return each agent's mean over its first `game_count` games."""
    rng, now, scores = random.Random(seed), datetime.now(UTC), defaultdict(list)
    entrants = [LadderEntrant(index, None, game_count, None) for index in range(len(AGENTS))]
    while any(entrant.priority_game_count for entrant in entrants):
        chosen = choose_ladder_entrants(entrants, SEAT_COUNT, timedelta(days=1), now, rng)
        record = play("ad-auctions", [AGENTS[entrant.id] for entrant in chosen], rng.getrandbits(64))
        for entrant, score in zip(chosen, record.scores, strict=True):
            scores[entrant.id].append(score)
    return [fmean(scores[index][:game_count]) for index in range(len(AGENTS))]


def main(long_run_games="200"):
    long_run_means = play_ladder(int(long_run_games), seed=0)
    for seed in range(1, LADDER_COUNT + 1):
        correlation = spearmanr(play_ladder(LADDER_GAMES, seed), long_run_means).statistic
        print(f"ladder {seed}: rank correlation {correlation:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
