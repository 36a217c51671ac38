import numpy as np
import pytest

from bidhall import load_agent
from bidhall.errors import AgentError
from bidhall_games import play

SIMPLE = ["starter", "shade", "equate-roi", "equate-margin", "risk-adaptive", "genetic"]
LEARNED = ["q-learning", "sarsa", "neural"]
PLANNING = ["knapsack", "attac", "tactex", "hybrid", "champion"]
ROLES = ["low", "medium", "high", "medium"] * 2


def compute_mean_scores(agents, games):
    """Return the mean scores by seat, with each seat getting each capacity equally often."""
    records = [
        play("ad-auctions", agents, seed, seats=8, roles=np.roll(ROLES, seed).tolist())
        for seed in range(games)
    ]
    assert not any(record.faults for record in records)
    return np.mean([record.scores for record in records], axis=0)


@pytest.mark.parametrize("agent", SIMPLE + LEARNED + PLANNING)
def test_agent_earns_twice_baseline_profit(agent):
    own, *others = compute_mean_scores([agent], 4 if agent in PLANNING else 8)
    assert own > max(35_000, 2 * np.mean(others))


def test_champion_outscores_simple_agents():
    champion, *others = compute_mean_scores(["champion", *SIMPLE, "neural"], 16)
    assert champion > max(1.1 * max(others), 1.15 * np.mean(others))


@pytest.mark.parametrize(
    "rules",
    [
        {"preset": "2009", "report_delay": 1, "slots": 1},
        {"users": 1, "capacities": [1, 1, 1], "capacity_window": 1},
        {"revenue": 0, "specialty_revenue": 0, "conversion": [0, 0, 0], "discount_rate": 1},
        {"revenue": 1000, "discount_rate": 0.01, "capacity_window": 100, "report_delay": 10},
        {"users": 100_000, "capacities": [10**6] * 3, "reserve_ranges": [[0, 0]] * 3},
    ],
)
@pytest.mark.filterwarnings("error")
def test_extreme_rules_cause_no_invalid_bundle(rules):
    planners = [f"knapsack,planner={name}" for name in ("exhaustive", "dynamic")]
    record = play("ad-auctions", SIMPLE + LEARNED + PLANNING + planners, 1, rules | {"days": 13})
    assert record.faults == []


@pytest.mark.parametrize(
    ("file", "message"),
    [("mine.npz", r"no weights file mine\.npz"), ("sarsa.npz", r"sarsa\.npz is not a champion's")],
)
def test_invalid_weights_error_names_file(file, message):
    with pytest.raises(AgentError, match=message):
        play("ad-auctions", [load_agent("ad-auctions", f"champion,weights={file}")], seats=2)
