"""Dual descent on the budget's shadow price, with a spend forecast that is updated in every slot."""

import math

from bidhall import parameter
from bidhall.pacing import Agent, Bid, Setup, Turn
from bidhall_agents.pacing.initial_bid import clamp_bid, compute_initial_bid, estimate_cost_per_click

OBSERVATION_NOISE = 1.3
"""The relative variance of a slot's spend, multiplied by its impression count."""


class SpendForecast:
    """An estimate of today's spend rate at the initial bid, relative to a typical day's.

    A campaign observes only its own spend, so this one level combines traffic, prices and competition. A
    Kalman filter tracks it as a random walk.
    """

    def __init__(self, setup: Setup) -> None:
        rules = setup.rules
        self.level, self.variance = 1.0, 0.2
        self.process_variance = (rules.traffic_drift**2 + rules.price_drift**2 + 0.01) / rules.slots

    def update_level(self, spend_rate: float, impressions: float) -> None:
        """Update the level from a slot with the relative `spend_rate` and, at level 1, `impressions`."""
        self.variance += self.process_variance
        gain = self.variance / (self.variance + OBSERVATION_NOISE / (self.level * impressions))
        self.variance *= 1 - gain
        # The level at most halves, because being outbid in one slot predicts little about the next.
        self.level = max(self.level + gain * (spend_rate - self.level), self.level / 2, 1e-9)

    def predict_mean_level(self, traffic_left: float, fade: float) -> float:
        """Return the mean level over the remaining `traffic_left`, reverting towards 1 at the rate `fade`."""
        return float(self.level ** (1 - fade * traffic_left))


class PacingChampion(Agent):
    """Estimates the constant bid that spends the remaining budget, and adopts it if that is worth a jump.

    In second-price auctions the optimal policy is to bid 1/λ per click throughout, where λ is the budget's
    shadow price in clicks. Each slot takes a Newton step in log λ, on the difference between the remaining
    budget and the forecast spend. The pacing rate stays at 1, because throttling also skips cheap
    impressions.
    """

    elasticity = parameter(1.8, 1.0, 4.0)  # without rivals, spend grows as this power of the bid
    rivalry = parameter(0.6, 0.0, 3.0)  # the increase of that power among many rivals
    fade = parameter(0.45, 0.0, 1.0)  # the forecast's rate of mean reversion
    step = parameter(0.8, 0.05, 1.0)  # the damping factor of the Newton step
    patience = parameter(0.3, 0.0, 5.0)  # the weight of the jump penalty in the dead band
    caution = parameter(0.5, 0.0, 3.0)  # the weight of the forecast's uncertainty in the dead band

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.amount = self.initial_bid = compute_initial_bid(setup)
        self.spend_exponent = self.elasticity + self.rivalry * (1 - 1 / setup.seats)
        self.forecast = SpendForecast(setup)

    def act(self, turn: Turn) -> Bid:
        if turn.report is not None and turn.budget_left > 0:
            self.amount = clamp_bid(
                self.amount * math.exp(self._compute_log_step(turn, turn.report.spend)), self.setup
            )
        return Bid(self.amount)

    def _compute_log_step(self, turn: Turn, spend: float) -> float:
        """Return the change in the log of the bid at `turn`, given the previous slot's `spend`."""
        setup, forecast = self.setup, self.forecast
        typical_day_spend = setup.budget * (self.amount / self.initial_bid) ** self.spend_exponent
        typical_slot_spend = typical_day_spend * setup.traffic[turn.slot - 1]
        cost_per_click = estimate_cost_per_click(self.amount, setup)
        forecast.update_level(
            spend / typical_slot_spend, typical_slot_spend / (cost_per_click * setup.rules.click_rate)
        )

        traffic_left = setup.traffic_left[turn.slot]
        forecast_spend = (
            typical_day_spend * traffic_left * forecast.predict_mean_level(traffic_left, self.fade)
        )
        log_error = math.log(turn.budget_left / forecast_spend) / self.spend_exponent
        # The click loss is quadratic in the error and the jump penalty is linear, so errors within a dead
        # band are left uncorrected.
        dead_band = self.patience * setup.rules.jump_weight * cost_per_click / turn.budget_left
        dead_band += self.caution * math.sqrt(forecast.variance) / self.spend_exponent
        return self.step * math.copysign(max(abs(log_error) - dead_band, 0), log_error)
