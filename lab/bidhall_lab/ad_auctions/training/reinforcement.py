"""Training `q-learning`, `sarsa` and `neural` from games with epsilon-greedy exploration."""

import warnings
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from sklearn.neural_network import MLPRegressor

from bidhall import load_agent
from bidhall_agents.ad_auctions.reinforcement import (
    ACTIONS,
    TABLE_SHAPE,
    LearningAgent,
    build_network_inputs,
    discretize_state,
)
from bidhall_agents.ad_auctions.value import Floats
from bidhall_games import play
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.ad_auctions.training.opponent_sampling import TrainingGame, sample_simple_game
from bidhall_lab.ad_auctions.training.run import TrainingRun

ROUND_COUNT = 10
DISCOUNT_FACTOR = 0.8
"""The weight of the next day's reward."""
LEARNERS_PER_GAME = 4


class Episode(NamedTuple):
    """One learner's game. Arrays are by day."""

    states: Floats
    actions: NDArray[np.int64]
    rewards: Floats
    score: float


def train_table(run: TrainingRun, game_count: int, name: str) -> Iterator[str]:
    """Train the table of the agent `name` on `game_count` games. Yield a summary of each round.

    Q-learning values a state by its best action, and SARSA by the action that was taken next.
    """
    table, visits = np.zeros(TABLE_SHAPE, np.float32), np.zeros(TABLE_SHAPE)
    run.save_weights({"table": table})
    for episodes in _play_rounds(run, game_count, name):
        for episode in episodes:
            next_value = 0.0
            for state, action, reward in reversed(list(zip(*episode[:3], strict=True))):
                row, row_visits = table[discretize_state(state)], visits[discretize_state(state)]
                row_visits[action] += 1
                row[action] += (reward + DISCOUNT_FACTOR * next_value - row[action]) / (
                    5 + row_visits[action]
                ) ** 0.75
                next_value = row[action] if name == "sarsa" else row.max()
        run.save_weights({"table": table})
        yield _summarize_episodes(episodes)


def train_network(run: TrainingRun, game_count: int) -> Iterator[str]:
    """Fit a network to the discounted returns of `game_count` games. Yield a summary of each round."""
    network = MLPRegressor(
        hidden_layer_sizes=(24,), batch_size=256, learning_rate_init=0.002, random_state=run.seed
    )
    zero = np.zeros(1, np.float32)
    run.save_weights({"hidden": np.zeros((8, 1), np.float32), "hidden_bias": zero, "output": zero})
    inputs, returns = [], []
    for episodes in _play_rounds(run, game_count, "neural"):
        inputs.append(np.vstack([build_network_inputs(e.states, ACTIONS[e.actions]) for e in episodes]))
        returns.append(
            np.hstack([lfilter([1], [1, -DISCOUNT_FACTOR], e.rewards[::-1])[::-1] for e in episodes])
        )
        # scikit-learn warns when the batch size exceeds the number of samples.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for _ in range(4):
                network.partial_fit(np.vstack(inputs[-5:]), np.hstack(returns[-5:]))
        hidden, output = network.coefs_
        run.save_weights({"hidden": hidden, "hidden_bias": network.intercepts_[0], "output": output})
        yield _summarize_episodes(episodes)


def _play_rounds(run: TrainingRun, game_count: int, name: str) -> Iterator[list[Episode]]:
    for exploration in np.geomspace(0.8, 0.2, ROUND_COUNT):
        agent = load_agent(GAME, name).copy_with_values(
            {"weights": str(run.output_path), "exploration": exploration}
        )
        indices = range(run.game_count, run.game_count + max(game_count // ROUND_COUNT, 1))
        jobs = [sample_simple_game(run.seed, index, [agent] * LEARNERS_PER_GAME) for index in indices]
        yield run.run_jobs(_play_episodes, jobs)


def _play_episodes(game: TrainingGame) -> list[Episode]:
    agents = [agent() for agent in game.agents]
    record = play(GAME, agents, game.seed, game.rules)
    profits = np.diff(record.history["accounts.balance"], axis=0, prepend=0)
    episodes = []
    for seat, agent in enumerate(cast(list[LearningAgent], agents[: game.learner_count])):
        # Rewards are relative to the seat's mean and capacity, because the instance explains most of a day's
        # profit.
        rewards = (profits[:, seat] - profits[:, seat].mean()) / agent.setup.capacity
        episodes.append(
            Episode(np.array(agent.states), np.array(agent.actions), rewards, record.scores[seat])
        )
    return episodes


def _summarize_episodes(episodes: list[Episode]) -> str:
    return f"mean profit {fmean(episode.score for episode in episodes):,.0f}, while exploring"
