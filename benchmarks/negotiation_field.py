"""Play a round robin of the built-in and NegMAS negotiators, and measure the gain from memory.

python -m benchmarks.negotiation_field [--scenarios 200] [--seed 7000000] [--workers N] [--keep FILE]
"""

import argparse
from itertools import combinations

import numpy as np

from benchmarks.negotiation_negmas import NegmasBoulware, NegmasMicro, NegmasTitForTat
from bidhall import load_agent
from bidhall.memory import Memory
from bidhall_agents.negotiation import AGENTS
from bidhall_games import play
from bidhall_lab import Workers

NEGOTIATORS = {name: name for name in AGENTS if name != "starter"} | {
    "NegMAS Boulware": NegmasBoulware,
    "NegMAS tit-for-tat": NegmasTitForTat,
    "NegMAS MiCRO": NegmasMicro,
}
NAMES = list(NEGOTIATORS)
LEARNING_INDEX, CHAMPION_INDEX = NAMES.index("learning"), NAMES.index("champion")
MEMORY_SCENARIO_COUNT = 100
"""The number of scenarios that `learning` plays again without memory."""


def play_pair(job):
    """Return the scores of the pair in `job`, with one row per scenario. The agents alternate sides."""
    pair, seeds, use_memory = job
    factories = [load_agent("negotiation", NEGOTIATORS[NAMES[index]]) for index in pair]
    memories, scores = [Memory(), Memory()], []
    for seed in seeds:
        agents = [factory() for factory in factories]
        for agent, memory in zip(agents, memories, strict=True):
            agent.memory = memory if use_memory else Memory()
        roles = ["first", "second"] if (seed + sum(pair)) % 2 else ["second", "first"]
        record = play("negotiation", agents, seed, roles=roles)
        assert not record.faults, record.faults
        scores.append(record.scores)
    return scores


def play_pairs(workers, pairs, seeds, use_memory):
    """Return the scores of `pairs` on `seeds`, indexed by scenario, agent and opponent."""
    scores = np.full((len(seeds), len(NAMES), len(NAMES)), np.nan)
    results = workers.map(play_pair, [(pair, seeds, use_memory) for pair in pairs])
    for (first, second), rows in zip(pairs, results, strict=True):
        assert isinstance(rows, list), rows
        scores[:, [first, second], [second, first]] = rows
    return scores


def format_interval(samples, sign=""):
    return f"{samples.mean():{sign}.3f} ± {1.96 * samples.std(ddof=1) / len(samples) ** 0.5:.3f}"


def print_ranking(scores):
    means = np.nanmean(scores, axis=2)
    sums = np.nanmean(scores + scores.transpose(0, 2, 1), axis=(0, 2))
    ranking = np.argsort(-means.mean(axis=0))
    print(f"{'agent':20}{'mean utility':16}{'sum':7}champion against it")
    for index in ranking:
        champion_utility = "" if index == CHAMPION_INDEX else f"{scores[:, CHAMPION_INDEX, index].mean():.3f}"
        interval = format_interval(means[:, index])
        print(f"{NAMES[index]:20}{interval:16}{sums[index]:<7.3f}{champion_utility}")
    runner_up = next(index for index in ranking if index != CHAMPION_INDEX)
    champion_means = means[:, CHAMPION_INDEX]
    print(f"champion minus {NAMES[runner_up]}: {format_interval(champion_means - means[:, runner_up], '+')}")
    print(f"champion over learning: {champion_means.mean() / means[:, LEARNING_INDEX].mean() - 1:+.1%}")


def print_gains(scores_with_memory, scores_without_memory):
    """Print the gain from memory. Both arrays hold the scores of `learning`, by scenario and opponent."""
    gains = scores_with_memory - scores_without_memory
    rows = {NAMES[index]: [index] for index in range(len(NAMES)) if index != LEARNING_INDEX}
    rows["all"] = all_opponents = [index for [index] in rows.values()]
    print(f"\n{'learning against':20}{'no memory':11}{'memory':8}gain")
    for name, columns in rows.items():
        gain = format_interval(gains[:, columns].mean(axis=1), "+")
        mean_without, mean_with = (
            scores_without_memory[:, columns].mean(),
            scores_with_memory[:, columns].mean(),
        )
        print(f"{name:20}{mean_without:<11.3f}{mean_with:<8.3f}{gain}")
    for start, stop in ((1, 10), (10, 50), (50, MEMORY_SCENARIO_COUNT)):
        if len(window_gains := gains[start:stop, all_opponents].mean(axis=1)) > 1:
            print(f"games {start + 1} to {start + len(window_gains)}: {format_interval(window_gains, '+')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=200)
    parser.add_argument("--seed", type=int, default=7_000_000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep", help="a result cache, from which an interrupted run resumes")
    options = parser.parse_args()

    seeds = range(options.seed, options.seed + options.scenarios)
    pairs = list(combinations(range(len(NAMES)), 2))
    with Workers(options.workers, timeout=None, keep=options.keep) as workers:
        scores = play_pairs(workers, pairs, seeds, use_memory=True)
        scores_without_memory = play_pairs(
            workers, [pair for pair in pairs if LEARNING_INDEX in pair], seeds[:MEMORY_SCENARIO_COUNT], False
        )
    print_ranking(scores)
    print_gains(scores[:MEMORY_SCENARIO_COUNT, LEARNING_INDEX], scores_without_memory[:, LEARNING_INDEX])


if __name__ == "__main__":
    main()
