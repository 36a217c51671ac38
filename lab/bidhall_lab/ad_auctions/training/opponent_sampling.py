"""Sampling training games, whose opponents, rules and seat count vary from game to game."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from bidhall import load_agent
from bidhall.loader import AgentFactory
from bidhall.parameters import get_parameters
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.fixtures import derive_game_seed

SIMPLE_AGENTS = ("starter", "shade", "equate-roi", "equate-margin", "risk-adaptive", "genetic")


@dataclass(frozen=True)
class TrainingGame:
    """One game to play. The first `learner_count` of `agents` are the agents in training."""

    seed: int
    rules: dict[str, object]
    agents: list[AgentFactory]
    learner_count: int


def sample_agent_variant(name: str, rng: random.Random, deviation: float = 0.12) -> AgentFactory:
    """Return the built-in agent `name` with Gaussian noise on each float parameter that has a range.

    `deviation` is the noise's standard deviation, as a share of the parameter's range.
    """
    agent = load_agent(GAME, name)
    values = {}
    for key, parameter in get_parameters(agent.agent_class).items():
        default, low, high = parameter.default, parameter.low, parameter.high
        if isinstance(default, float) and low is not None and high is not None:
            values[key] = min(max(rng.gauss(default, deviation * (high - low)), low), high)
    return agent.copy_with_values(values)


def sample_simple_game(run_seed: int, index: int, learners: Sequence[AgentFactory]) -> TrainingGame:
    """Sample game `index` of the run with `run_seed`, in which `learners` play against `SIMPLE_AGENTS`."""
    seed = derive_game_seed(run_seed, index)
    rng = random.Random(seed)
    # Sampling a pool first makes some fields homogeneous and others mixed.
    pool = rng.choices(SIMPLE_AGENTS, k=rng.choice([1, 3, 8, 8]))
    seat_count = max(rng.choice([8] * 8 + [5, 11]), len(learners))
    rivals = [sample_agent_variant(rng.choice(pool), rng) for _ in range(seat_count - len(learners))]
    preset = "2009" if index % 4 == 3 else "2010"
    return TrainingGame(seed, {"preset": preset}, [*learners, *rivals], len(learners))
