"""Agents that use reinforcement learning to raise and lower the share of a click's value that they bid."""

import random
from bisect import bisect

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import Report, Setup
from bidhall_agents.ad_auctions.feedback import FeedbackAgent
from bidhall_agents.ad_auctions.trained import load_arrays
from bidhall_agents.ad_auctions.value import Floats

SHARES = np.geomspace(0.1, 0.6, 20)
ACTIONS = np.array([0, -1, 1, -3, 3])
"""The changes to the index into `SHARES`."""
_INITIAL_LEVEL = 11
_UTILIZATION_EDGES, _DAYS_LEFT_EDGES = (0.7, 0.9, 1.05, 1.2, 1.4), (2, 4)
TABLE_SHAPE = (len(SHARES), len(_UTILIZATION_EDGES) + 1, len(_DAYS_LEFT_EDGES) + 1, len(ACTIONS))


class LearningAgent(FeedbackAgent):
    """Takes the action with the highest value, and records its states and actions for training."""

    weights = ""
    """The weights file: the name of a bundled file, or a path."""
    exploration = 0.0
    """The probability of a random action."""

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.arrays = load_arrays(self.weights)
        self.random = random.Random(setup.seed)
        self.level = _INITIAL_LEVEL
        self.sales, self.margin = 1.0, 0.6
        self.states: list[Floats] = []
        self.actions: list[int] = []

    def observe_report(self, report: Report) -> None:
        revenue, cost = np.sum([(query.revenue, query.cost) for query in report.queries.values()], axis=0)
        self.sales = report.conversions * self.window.days / self.window.capacity
        self.margin = max(1 - cost / revenue, -1) if revenue else 1.0

    def compute_bids(self, day: int) -> Floats:
        utilization = (
            self.window.get_used_capacity(day) / self.window.capacity + self.sales / self.window.days
        )
        last_step = ACTIONS[self.actions[-1]] if self.actions else 0
        days_left = min(self.setup.days - day, 6)
        state = np.array(
            [self.level, utilization, days_left, self.sales, self.margin, last_step, self.setup.squashing]
        )
        if self.random.random() < self.exploration:
            action = self.random.randrange(len(ACTIONS))
        else:
            action = int(self.compute_action_values(state).argmax())
        self.states.append(state)
        self.actions.append(action)
        self.level = min(max(self.level + ACTIONS[action], 0), len(SHARES) - 1)
        return np.asarray(SHARES[self.level] * self.click_value)

    def compute_action_values(self, state: Floats) -> NDArray[np.floating]:
        """Return the future profit of each of `ACTIONS` in `state`, relative to an average day."""
        raise NotImplementedError


class QLearning(LearningAgent):
    """Reads action values from a table that was trained by Q-learning."""

    weights = "q-learning.npz"

    def compute_action_values(self, state: Floats) -> NDArray[np.floating]:
        return np.asarray(self.arrays["table"][discretize_state(state)])


class Sarsa(QLearning):
    """Reads action values from a table that was trained by SARSA."""

    weights = "sarsa.npz"


class Neural(LearningAgent):
    """Computes action values from the full continuous state, with a network that has one hidden layer."""

    weights = "neural.npz"

    def compute_action_values(self, state: Floats) -> NDArray[np.floating]:
        arrays = self.arrays
        hidden = np.maximum(
            build_network_inputs(state, ACTIONS) @ arrays["hidden"] + arrays["hidden_bias"], 0
        )
        return np.asarray(hidden @ arrays["output"]).ravel()


def discretize_state(state: Floats) -> tuple[int, int, int]:
    """Return the table index of `state`: the bid level, the capacity utilization and the days left."""
    level, utilization, days_left = state[:3].tolist()
    return int(level), bisect(_UTILIZATION_EDGES, utilization), bisect(_DAYS_LEFT_EDGES, days_left)


def build_network_inputs(states: Floats, steps: NDArray[np.int64]) -> Floats:
    """Return a row for each of `steps`, joined to its entry in `states` and scaled to about unit size."""
    scaled = (states - (11, 1.1, 6, 1.1, 0.6, 0, 0.8)) / (3, 0.25, 3, 0.5, 0.2, 2, 0.2)
    return np.column_stack([np.broadcast_to(scaled, (len(steps), scaled.shape[-1])), steps / 2])
