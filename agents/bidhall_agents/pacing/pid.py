"""A proportional-integral-derivative controller of the bid."""

import math

from bidhall import parameter
from bidhall.pacing import Agent, Bid, Setup, Turn
from bidhall_agents.pacing.initial_bid import clamp_bid, compute_initial_bid


class Pid(Agent):
    """Controls the log of its bid so that spend is proportional to a typical day's traffic.

    The error is the remaining fraction of the budget minus the remaining fraction of the traffic. The unit of
    time is one day.
    """

    proportional = parameter(6.0, 0.1, 50.0, log=True)
    integral = parameter(20.0, 0.0, 200.0)
    derivative = parameter(0.01, 0.0, 1.0)

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.initial_bid = compute_initial_bid(setup)
        self.error = self.error_integral = 0.0
        self.amount = self.initial_bid

    def act(self, turn: Turn) -> Bid:
        if turn.budget_left > 0:
            slot_count = self.setup.rules.slots
            error = turn.budget_left / self.setup.budget - self.setup.traffic_left[turn.slot]
            error_derivative, self.error = (error - self.error) * slot_count, error
            self.error_integral += error / slot_count
            signal = (
                self.proportional * error
                + self.integral * self.error_integral
                + self.derivative * error_derivative
            )
            self.amount = clamp_bid(self.initial_bid * math.exp(min(signal, 20)), self.setup)
        return Bid(self.amount)
