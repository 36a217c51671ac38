"""Compare the pacing agents on the same unseen days: each alone against the market, then all in one game.

python -m benchmarks.pacing_agents [--days 500] [--seed 7000000] [--log FILE]

With `--log`, the days come from a bid log and have 1,000 auctions each. Such a day has about one click, so
the jump penalty is set to 0.
"""

import argparse
from pathlib import Path

import numpy as np

from bidhall.files import read_scenario
from bidhall_agents.pacing import AGENTS
from bidhall_games import get_game_type, play

AGENT_NAMES = list(AGENTS)


def get_measures(record, seat):
    figures, rules = record.figures[seat], get_game_type("pacing").parse_rules(record.rules, 1).rules
    return figures | {
        "score": record.scores[seat],
        "expected_score": figures["expected_clicks"] - rules.jump_weight * figures["jumps"],
        "spent": figures["spend"] / rules.budget,
    }


def play_alone(seed, rules):
    return [get_measures(play("pacing", [name], seed, rules), 0) for name in AGENT_NAMES]


def play_together(seed, rules):
    """Play all agents in one game, with the seats rotated by `seed`, and return each agent's measures."""
    seated = np.roll(AGENT_NAMES, seed).tolist()
    record = play("pacing", seated, seed, rules)
    return [get_measures(record, seated.index(name)) for name in AGENT_NAMES]


def format_interval(samples, sign=""):
    return f"{samples.mean():{sign}.2f} ± {1.96 * samples.std(ddof=1) / len(samples) ** 0.5:.2f}"


def print_report(title, days):
    """Print a table of `days`, which holds the measures by day and agent."""
    columns = {name: np.array([[row[name] for row in day] for day in days]) for name in days[0][0]}
    scores, expected = columns["score"], columns["expected_score"]
    ranking = np.argsort(-expected.mean(axis=0))
    print(
        f"\n{title:10}{'score':>14}{'expected':>10}{'of bound':>10}{'spent':>8}{'jumps':>7}{'straying':>10}"
    )
    for index in ranking:
        mean = {name: values[:, index].mean() for name, values in columns.items()}
        print(
            f"{AGENT_NAMES[index]:10}{format_interval(scores[:, index]):>14}{mean['expected_score']:10.2f}"
            f"{mean['share_of_bound']:10.1%}{mean['spent']:8.1%}{mean['jumps']:7.2f}{mean['straying']:10.2f}"
        )
    rival = next(AGENT_NAMES[index] for index in ranking if AGENT_NAMES[index] != "champion")
    for names in (("champion", rival), ("dqn", "feedback")):
        first, second = map(AGENT_NAMES.index, names)
        differences = [
            format_interval(values[:, first] - values[:, second], "+") for values in (scores, expected)
        ]
        print(f"{' minus '.join(names)}: {differences[0]} in score, {differences[1]} expected")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=500)
    parser.add_argument("--seed", type=int, default=7_000_000)
    parser.add_argument("--log", type=Path)
    options = parser.parse_args()
    rules = {}
    if options.log:
        log = get_game_type("pacing").parse_scenario(read_scenario(options.log))
        rules = {"scenario": log, "auctions": 1000, "jump_weight": 0}
        options.days = min(options.days, len(log["prices"]) // rules["auctions"])
    for title, play_day in {"alone": play_alone, "together": play_together}.items():
        print_report(title, [play_day(options.seed + day, rules) for day in range(options.days)])


if __name__ == "__main__":
    main()
