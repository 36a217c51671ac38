"""Measure how many games the luck-adjusted mean saves.

    python benchmarks/luck.py [--teams N] [--stages N]

Known agents play many balanced stages of ad auctions. An agent's true mean is its mean over all stages, and a
stage's error is the distance of its estimates from the true means. Both are relative to the mean over all
agents, since an effect that is common to all of them changes no rank.
"""

import argparse

import numpy as np

from bidhall_games import get_game_type, play
from bidhall_games.schedule import create_schedule
from bidhall_games.standings import ScoreEntry, standings

GAME, SEAT_COUNT, GAMES_PER_AGENT = "ad-auctions", 8, 8


def create_agents(team_count: int, min_alpha: float, max_alpha: float) -> list[str]:
    """Return a sixth of starters, and agents that bid from `min_alpha` to `max_alpha` of a click's value."""
    alphas = np.linspace(min_alpha, max_alpha, team_count - team_count // 6)
    return ["starter"] * (team_count // 6) + [f"shade,alpha={alpha:.3f}" for alpha in alphas]


def play_stage(agents: list[str], seed: int) -> list[ScoreEntry]:
    """Play `GAMES_PER_AGENT` games for each of `agents`, counting a score below the default floor as 0."""
    game_type = get_game_type(GAME)
    roles = game_type.roles(game_type.parse_rules({}, SEAT_COUNT), SEAT_COUNT)
    entries = []
    matches = create_schedule(len(agents), SEAT_COUNT, GAMES_PER_AGENT, roles, seed)
    for game_seed, match in enumerate(matches, seed * 1000):
        record = play(GAME, [agents[index] for index in match.entrants], game_seed, roles=match.roles)
        for index, score, luck in zip(match.entrants, record.scores, record.luck, strict=True):
            entries.append(ScoreEntry(f"{index:03}", game_seed, max(score, 0), score, luck=luck))
    return entries


def compute_estimates(stages: list[list[ScoreEntry]], group_size: int) -> np.ndarray:
    """Return the mean, the adjusted mean and its margin, by group of `group_size` stages and by agent."""
    tables = []
    for start in range(0, len(stages) - group_size + 1, group_size):
        rows = standings(entry for stage in stages[start : start + group_size] for entry in stage)
        rows.sort(key=lambda row: row.entrant)
        tables.append([(row.mean, row.adjusted, row.adjusted_high - row.adjusted) for row in rows])
    return np.moveaxis(np.array(tables), 2, 0)


def subtract_mean(means: np.ndarray) -> np.ndarray:
    return means - means.mean(axis=-1, keepdims=True)


def print_report(stages: list[list[ScoreEntry]]) -> None:
    true_means = subtract_mean(compute_estimates(stages, 1)[0].mean(axis=0))
    print(f"{sum(map(len, stages)) // SEAT_COUNT} games; true means span {np.ptp(true_means):.0f}")
    print("games each  error of mean  of adjusted  games saved  bias for skill  interval holds")
    for group_size in (1, 2, 4):
        plain_means, adjusted_means, margins = compute_estimates(stages, group_size)
        plain_means, adjusted_means = subtract_mean(plain_means), subtract_mean(adjusted_means)
        errors = [
            np.sqrt(((means - true_means) ** 2).sum() / (means.size - len(true_means)))
            for means in (plain_means, adjusted_means)
        ]
        print(
            f"{GAMES_PER_AGENT * group_size:10} {errors[0]:14.0f} {errors[1]:12.0f}"
            f" {(errors[0] / errors[1]) ** 2:11.2f}x"
            f" {np.polyfit(true_means, adjusted_means.mean(axis=0), 1)[0] - 1:+15.1%}"
            f" {np.mean(abs(adjusted_means - true_means) <= margins):15.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, default=56, help="8 or more")
    parser.add_argument("--shades", type=float, nargs=2, default=(0.2, 0.45))
    parser.add_argument("--stages", type=int, default=120)
    options = parser.parse_args()
    agents = create_agents(options.teams, *options.shades)
    print_report([play_stage(agents, seed) for seed in range(options.stages)])
