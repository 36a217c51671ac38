"""Array encodings of pacing, after Ying Chen's "Apply Reinforcement Learning in Ads Bidding Optimization"."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bidhall.pacing import MESSAGES, Bid, Setup, Turn, compute_jump
from bidhall_agents.pacing.initial_bid import clamp_bid, compute_initial_bid, estimate_cost_per_click
from bidhall_agents.policy import Encoding

BID_STEPS = (-50, -20, -10, -5, -2, -1, 1, 2, 5, 10, 20, 50, 100)
"""The discrete bid changes, in percent of the previous bid."""
RATES = range(2, 101, 2)
"""The discrete pacing rates, in percent."""


class PacingEncoding(Encoding[Setup, Turn, Bid]):
    """The encoding with continuous actions.

    The observation is the remaining budget, the cost per click and the time of day. The first two are
    logarithms of ratios to a typical day's. The first control multiplies the previous bid by 0.5 (at -1) to 2
    (at 1). The second sets the pacing rate from 0 (at -1) to 1 (at 1). The reward is clicks minus the jump
    penalty.
    """

    MESSAGES = MESSAGES
    observation_size = 3
    action_size = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._amount = self._initial_bid = compute_initial_bid(setup)
        self._previous_amount = self._total_jumps = 0.0

    def features(self, turn: Turn) -> list[float]:
        setup, report = self.setup, turn.report
        self.earned = getattr(turn.total, setup.rules.score) - setup.rules.jump_weight * self._total_jumps
        # Most slots have no click, so the cost is per expected click.
        if report is not None and report.spend > 0 and report.expected_clicks > 0:
            cost_per_click = report.spend / report.expected_clicks
        else:
            cost_per_click = estimate_cost_per_click(self._amount, setup)
        relative_budget = turn.budget_left / (setup.budget * setup.traffic_left[turn.slot])
        return [
            2 * math.log(min(max(relative_budget, 0.1), 10)),
            2 * math.log(cost_per_click / estimate_cost_per_click(self._initial_bid, setup)),
            2 * turn.slot / setup.rules.slots - 1,
        ]

    def action(self, controls: list[float]) -> Bid:
        step, rate_control = controls
        self._amount = clamp_bid(self._amount * 2**step, self.setup)
        self._total_jumps += compute_jump(self._previous_amount, self._amount)
        self._previous_amount = self._amount
        return Bid(self._amount, (rate_control + 1) / 2)


class DiscreteEncoding(PacingEncoding):
    """The encoding with the paper's 650 discrete actions, for Q-learning.

    A policy outputs a score for each of `BID_STEPS` and then for each of `RATES`. The highest-scoring step
    and the highest-scoring rate are played.
    """

    action_size = len(BID_STEPS) + len(RATES)

    def answer(self, output: ArrayLike) -> Bid:
        scores = np.asarray(output)
        step, rate = scores[: len(BID_STEPS)].argmax(), scores[len(BID_STEPS) :].argmax()
        return self.action([math.log2(1 + BID_STEPS[step] / 100), RATES[rate] / 50 - 1])
