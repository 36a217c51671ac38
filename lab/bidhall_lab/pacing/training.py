"""DQN and DDPG from Stable-Baselines3, on the lab's Gymnasium environment."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TransformAction
from stable_baselines3 import DDPG, DQN
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.dqn.policies import DQNPolicy

from bidhall_agents.pacing.encoding import BID_STEPS, RATES, DiscreteEncoding, PacingEncoding
from bidhall_agents.policy import Network
from bidhall_lab.arena import Arena
from bidhall_lab.learning.export import convert_modules, network_of
from bidhall_lab.pacing.shaping import ShapedEnv

ENVIRONMENT_COUNT = 16
CHECKPOINT_COUNT = 10
EVALUATION_SEEDS = range(2**64, 2**64 + 100)
"""The seeds on which a policy is evaluated. Neither training nor the lab's tools draw them."""


class PolicyCheckpoint(NamedTuple):
    """A policy after `steps` training steps, and its mean score on `EVALUATION_SEEDS`."""

    steps: int
    score: float
    network: Network


class _FactoredQValues(torch.nn.Module):  # type: ignore[misc]
    """A layer that computes each of the 650 Q-values as the sum of a bid-step term and a rate term."""

    def forward(self, parts: Any) -> Any:
        return (parts[:, : len(BID_STEPS), None] + parts[:, None, len(BID_STEPS) :]).flatten(1)


class _FactoredDqnPolicy(DQNPolicy):  # type: ignore[misc]
    """A DQN policy with factored Q-values. Separate outputs would each get too few samples to be ranked."""

    def make_q_net(self) -> Any:
        network = super().make_q_net()
        network.q_net[-1] = torch.nn.Linear(self.net_arch[-1], DiscreteEncoding.action_size)
        network.q_net.append(_FactoredQValues())
        return network


def _create_dqn(arena: Arena, **options: Any) -> Any:
    one_hot = np.eye(DiscreteEncoding.action_size)
    actions = [step + rate for step in one_hot[: len(BID_STEPS)] for rate in one_hot[-len(RATES) :]]

    def create_environment() -> Any:
        return TransformAction(
            ShapedEnv(arena, DiscreteEncoding), actions.__getitem__, Discrete(len(actions))
        )

    return DQN(
        _FactoredDqnPolicy,
        DummyVecEnv([create_environment] * ENVIRONMENT_COUNT),
        learning_rate=lambda progress_remaining: 2e-3 * progress_remaining + 5e-5,
        batch_size=128,
        target_update_interval=2000,
        exploration_fraction=0.5,
        exploration_final_eps=0.1,
        policy_kwargs={"net_arch": [64, 64]},
        **options,
    )


def _create_ddpg(arena: Arena, **options: Any) -> Any:
    return DDPG(
        "MlpPolicy",
        DummyVecEnv([lambda: ShapedEnv(arena, PacingEncoding)] * ENVIRONMENT_COUNT),
        learning_rate=lambda progress_remaining: 1e-3 * progress_remaining + 2e-5,
        batch_size=256,
        tau=0.02,
        action_noise=NormalActionNoise(np.zeros(2), np.array([0.05, 0.2])),
        policy_kwargs={"net_arch": {"pi": [32, 32], "qf": [64, 64]}},
        **options,
    )


class TrainingAlgorithm(NamedTuple):
    encoding: type[PacingEncoding]
    create_model: Callable[..., Any]
    extract_network: Callable[[Any], Network]


ALGORITHMS = {
    "dqn": TrainingAlgorithm(
        DiscreteEncoding, _create_dqn, lambda model: convert_modules(list(model.q_net.q_net)[:-1])
    ),
    "ddpg": TrainingAlgorithm(PacingEncoding, _create_ddpg, network_of),
}


def train_policy(
    method: str, arena: Arena, steps: int, seed: int, on_checkpoint: Callable[[PolicyCheckpoint], None]
) -> None:
    """Train the algorithm `method` in `arena` for `steps` slots, on one thread and with the given `seed`.

    `on_checkpoint` is called after each tenth of the steps. The reward uses expected clicks, which have the
    same mean as actual clicks and no sampling noise.
    """
    torch.set_num_threads(1)
    encoding, create_model, extract_network = ALGORITHMS[method]
    arena = Arena(
        arena.game, arena.rules | {"score": "expected_clicks"}, seats=arena.seats, house=arena.house
    )
    # The shaped reward already includes the remaining budget's value, so a short horizon is enough.
    model = create_model(
        arena,
        gamma=0.8,
        train_freq=1,
        buffer_size=steps,
        learning_starts=steps // 40,
        seed=seed,
        device="cpu",
    )
    evaluation_environment = ShapedEnv(arena, encoding)
    checkpoint_interval = steps // (CHECKPOINT_COUNT * ENVIRONMENT_COUNT) * ENVIRONMENT_COUNT

    def handle_step(*_: object) -> bool:
        if model.num_timesteps % checkpoint_interval == 0:
            network = extract_network(model)
            score = fmean(
                _evaluate_network(network, evaluation_environment, day_seed) for day_seed in EVALUATION_SEEDS
            )
            on_checkpoint(PolicyCheckpoint(model.num_timesteps, score, network))
        return True

    model.learn(CHECKPOINT_COUNT * checkpoint_interval, handle_step)


def _evaluate_network(network: Network, environment: ShapedEnv, seed: int) -> float:
    observation, info = environment.reset(seed=seed)
    while "score" not in info:
        observation, _, _, _, info = environment.step(network(observation))
    return float(info["score"])
