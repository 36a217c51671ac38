"""Measure the ad-auctions ladder: mean profits, the winner's lead, and CPU time per game.

python -m benchmarks.ad_ladder strongest|rest|baseline|champions [--preset 2009] [--games N] [--keep FILE]
"""

import argparse

import numpy as np

from bidhall_agents.ad_auctions import AGENTS
from bidhall_games.schedule import create_schedule
from bidhall_games.standings import estimate_mean
from bidhall_lab import Arena, Workers
from bidhall_lab.fixtures import FailedGame, Fixture, derive_game_seed, play_games

STRONGEST = ["champion", "tactex", "hybrid", "knapsack", "attac", "genetic", "neural", "shade"]
FIELDS = {
    "strongest": [STRONGEST],
    "rest": [["champion", *(name for name in AGENTS if name not in STRONGEST)]],
    "baseline": [[name] for name in AGENTS if name != "baseline"],
    "champions": [["champion"] * 8],
}
"""The agents of each comparison. `baseline` fills the remaining seats."""


def measure_record(record):
    assert not record.faults, record.faults
    return record.scores, np.sum(record.seconds, axis=0)


def play_field(arena, names, games, seed, workers):
    """Return the profits and CPU times, by game and agent. Seats and capacities rotate as on a server."""
    agents = arena.load_all(names)
    matches = create_schedule(len(names), arena.seats, games, arena.roles, derive_game_seed(seed, 0))
    fixtures = [
        Fixture(
            arena,
            arena.fill(
                [None if agent_index is None else agents[agent_index] for agent_index in match.entrants]
            ),
            derive_game_seed(seed, index),
            match.roles,
        )
        for index, match in enumerate(matches)
    ]
    results, roles = [], []
    for match, (_, outcome) in zip(matches, play_games(fixtures, workers, measure_record), strict=True):
        assert not isinstance(outcome, FailedGame), outcome.failure
        seats = [match.entrants.index(agent_index) for agent_index in range(len(names))]
        results.append(np.array(outcome)[:, seats])
        roles.append(np.take(match.roles, seats))
    profits, seconds = np.array(results).transpose(1, 0, 2)
    return np.column_stack(list(map(remove_role_variance, profits.T, np.transpose(roles)))), seconds


def remove_role_variance(profits, roles):
    """Return `profits` with the same mean, less the variance between `roles`, which the schedule balances."""
    means = {role: profits[roles == role].mean() for role in set(roles)}
    assert 4 * (roles == "low").sum() == 4 * (roles == "high").sum() == len(roles), (
        "--games must be a multiple of 4"
    )
    return profits - [means[role] for role in roles] + profits.mean()


def format_interval(values):
    mean, _, high = estimate_mean(values)
    return f"{mean:,.0f} ± {high - mean:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("field", choices=FIELDS)
    parser.add_argument("--preset", default="2010")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep")
    options = parser.parse_args()

    arena = Arena("ad-auctions", {"preset": options.preset})
    with Workers(options.workers, keep=options.keep) as workers:
        for names in FIELDS[options.field]:
            profits, seconds = play_field(arena, names, options.games, options.seed, workers)
            if len(set(names)) == 1:
                profits = profits.mean(axis=1, keepdims=True)
            order = np.argsort(-profits.mean(axis=0))
            for agent_index in order:
                interval = format_interval(profits[:, agent_index])
                print(f"{names[agent_index]:16}{interval:>18}{np.median(seconds[:, agent_index]):8.3f} s")
            if len(order) > 1:
                first, second = profits[:, order[:2]].T
                lead = "{:.1%} [{:.1%}, {:.1%}]".format(*estimate_mean((first - second) / second.mean()))
                print(f"{names[order[0]]} leads {names[order[1]]} by {lead}")


if __name__ == "__main__":
    main()
