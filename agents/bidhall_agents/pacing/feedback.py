"""The baseline of Ying Chen's "Apply Reinforcement Learning in Ads Bidding Optimization"."""

from bidhall import parameter
from bidhall.pacing import Agent, Bid, Setup, Turn
from bidhall_agents.pacing.initial_bid import clamp_bid, compute_initial_bid

MIN_RATE = 0.01


class Feedback(Agent):
    """Keeps one bid all day, and adjusts its pacing rate according to whether it overspent or underspent.

    The bid is `markup` times the initial bid. A markup above 1 makes it more likely to spend the whole
    budget, at a higher cost per click.
    """

    markup = parameter(1.0, 0.5, 4.0)
    step = parameter(0.1, 0.01, 1.0, log=True)

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.amount = clamp_bid(self.markup * compute_initial_bid(setup), setup)
        self.rate = 1.0
        self.target_spend = 0.0

    def act(self, turn: Turn) -> Bid:
        if turn.report is not None:
            factor = 1 / (1 + self.step) if turn.report.spend > self.target_spend else 1 + self.step
            self.rate = min(max(self.rate * factor, MIN_RATE), 1.0)
        self.target_spend = (
            turn.budget_left * self.setup.traffic[turn.slot] / self.setup.traffic_left[turn.slot]
        )
        return Bid(self.amount, self.rate)
