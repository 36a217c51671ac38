"""Compare the champion with the best published method on markets that are outside its prior.

python benchmarks/auction_design_unfamiliar.py
"""

from statistics import fmean

from bidhall.terminal import print_table
from bidhall_lab import Workers
from bidhall_lab.auction_design.complexity import sample_complexity
from bidhall_theory.auction_design import Exponential, LogNormal, Mixture, Pareto, Uniform, Weibull

AGENTS = ("champion", "empirical-myerson")
MARKETS = {
    "six price points": [Mixture(tuple(Uniform(low, low + 0.05) for low in range(1, 7)), (1,) * 6)] * 2,
    "a body and a rare heavy tail": [Mixture((Weibull(3, 1), Pareto(1.5, 3, 3)), (0.9, 0.1))] * 3,
    "mostly high values": [Mixture((Exponential(1), LogNormal(10, 0.3)), (0.3, 0.7))] * 2,
    "nearly one value": [LogNormal(1, 0.02)],
    "scales far apart": [Exponential(1), Exponential(10), Exponential(100)],
    "one of each family": [Uniform(0, 3), Pareto(1.5, 1), Mixture((Uniform(0, 3), Uniform(3, 8)), (3, 1))],
}

if __name__ == "__main__":
    report = sample_complexity(AGENTS, families=MARKETS, markets=20, workers=Workers(0))
    rows = []
    for name, families in {**{name: [name] for name in MARKETS}, "all": list(MARKETS)}.items():
        trials = [trial for trial in report.trials if trial.family in families]
        champion_loss, baseline_loss = (
            100 * fmean(1 - trial.share for trial in trials if trial.agent == agent) for agent in AGENTS
        )
        rows.append((name, champion_loss, baseline_loss, champion_loss / baseline_loss))
    print_table(("market", *AGENTS, "ratio"), rows, "Revenue lost, in %, over 3 to 3,000 samples")
