"""The champion's training games. A field is a game's set of opponents; the rules and seat count vary too."""

import random
from collections.abc import Sequence

from bidhall.loader import AgentFactory
from bidhall_lab.ad_auctions.training.opponent_sampling import (
    SIMPLE_AGENTS,
    TrainingGame,
    sample_agent_variant,
)

STRONG_AGENTS = ("tactex", "hybrid", "knapsack", "attac", "genetic", "neural", "shade")
MIXED_AGENTS = (*SIMPLE_AGENTS, "neural", "q-learning", "baseline", "tactex", "knapsack", "attac")
WEAK_AGENTS = (*SIMPLE_AGENTS, "q-learning", "baseline")

STAKES = {
    "2010": {"tactex": 1.0, "hybrid": 0.35, "champion": 0.3, "knapsack": 0.2, "baseline": 0.0},
    "2009": {"shade": 0.6, "tactex": 0.3, "hybrid": 0.3, "champion": 0.3, "baseline": 0.0},
}
"""By preset, the weight with which each rival's profit is subtracted from the champion's objective.

The champion is trained to rank first, so the strongest rivals have the highest weights.
"""
DEFAULT_STAKE, MAX_TOTAL_STAKE = 0.03, 1.8

SHAPE_RULES: dict[str, Sequence[object]] = {
    "capacity_window": (3, 7),
    "report_delay": (1,),
    "days": (20,),
}
"""Games that differ in these rules cannot share a batch, so a game changes at most one of them."""
MARKET_RULES: dict[str, Sequence[object]] = {
    "preset": ("2009",),
    "users": (4_000, 20_000),
    "capacities": ((150, 225, 300), (600, 900, 1200)),
    "discount_rate": (0.99, 0.998),
    "slots": (2, 3),
    "specialty_revenue": (10, 18),
}


def sample_standard_game(seed: int, champion: Sequence[AgentFactory]) -> TrainingGame:
    """Sample a game from `seed`. `champion` holds the current champion, or is empty in the first round."""
    rng = random.Random(seed)
    mirror_weight = 8 if champion else 0
    field_type = rng.choices(["strong", "any", "weak", "filler", "mirror"], [50, 12, 18, 12, mirror_weight])[
        0
    ]
    seat_count = rng.choice([8] * 6 + [3, 5, 11]) if field_type in ("any", "weak") else 8
    if field_type == "strong":
        names = [*STRONG_AGENTS, rng.choice(STRONG_AGENTS)]
    elif field_type == "filler":
        names = [*["baseline"] * 7, rng.choice(SIMPLE_AGENTS)]
    else:
        # Sampling a pool first makes some fields homogeneous and others mixed.
        pool = rng.choices(WEAK_AGENTS if field_type == "weak" else MIXED_AGENTS, k=rng.choice([1, 3, 8, 8]))
        names = rng.choices(pool, k=seat_count)
    learners = list(champion) * (rng.choice([2, 3, 5, 8, 8]) if field_type == "mirror" else 1)
    deviation = rng.choice([0.0, 0.04, 0.12])
    rivals = [sample_agent_variant(name, rng, deviation) for name in names[: seat_count - len(learners)]]
    return TrainingGame(
        seed, {"preset": "2009" if rng.random() < 0.2 else "2010"}, learners + rivals, len(learners)
    )


def sample_modified_game(seed: int) -> TrainingGame:
    """Sample a game from `seed` with fast opponents and non-default rules."""
    rng = random.Random(seed)
    overrides = {name: MARKET_RULES[name] for name in rng.sample(list(MARKET_RULES), 2)}
    overrides |= dict(rng.sample(list(SHAPE_RULES.items()), rng.choice([0, 1, 1])))
    rivals = [sample_agent_variant(name, rng) for name in rng.choices(WEAK_AGENTS, k=8)]
    return TrainingGame(seed, {name: rng.choice(values) for name, values in overrides.items()}, rivals, 0)


def compute_stakes(agents: Sequence[str], preset: str) -> list[float]:
    """Return the stake of each of `agents` under `preset`, scaled to a sum of at most `MAX_TOTAL_STAKE`."""
    stakes = [STAKES[preset].get(agent.partition(",")[0], DEFAULT_STAKE) for agent in agents]
    return [stake / max(1, sum(stakes) / MAX_TOTAL_STAKE) for stake in stakes]
