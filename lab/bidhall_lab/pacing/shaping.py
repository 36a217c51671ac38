"""Potential-based shaping of the paper's reward."""

from typing import Any

from bidhall_agents.pacing.initial_bid import compute_initial_bid, estimate_cost_per_click
from bidhall_agents.policy import Vector
from bidhall_lab.learning.single import GymEnv

BUDGET_ELASTICITY = 0.53
"""The elasticity of clicks with respect to the budget."""


class ShapedEnv(GymEnv):
    """An environment that adds the change in the remaining budget's value to each reward.

    With the unshaped reward, overspending is rewarded immediately and penalized hours later, which a short
    training run cannot attribute. Shaping makes the penalty immediate. A day's rewards still sum to its score
    minus a constant.
    """

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        previous_potential = self.compute_potential()
        observation, reward, terminated, truncated, info = super().step(action)
        return (
            observation,
            reward + self.compute_potential() - previous_potential,
            terminated,
            truncated,
            info,
        )

    def compute_potential(self) -> float:
        """Return the clicks that the remaining budget would buy in the rest of a typical day."""
        referee = self.episode.referee
        if not referee.turns:
            return 0.0
        setup, turn = referee.setups[self.seat], referee.turns[self.seat]
        budget, traffic = turn.budget_left / setup.budget, setup.traffic_left[turn.slot]
        typical_clicks = setup.budget / estimate_cost_per_click(compute_initial_bid(setup), setup)
        return float(typical_clicks * budget**BUDGET_ELASTICITY * traffic ** (1 - BUDGET_ELASTICITY))
