"""A pacing agent: it raises its bid when it spends too slowly, and lowers it when it spends too fast.

Try it with `bidhall play FILE --games 20`, or set a parameter: `bidhall play FILE,step=0.02`.
"""

from bidhall import parameter
from bidhall.pacing import Agent, Bid, Setup, Turn


class Starter(Agent):
    # A parameter has a default, and a range in which the lab may tune it.
    opening = parameter(0.4, 0.05, 2.0)  # the first bid, as a fraction of the market's cost per click
    step = parameter(0.05, 0.001, 0.3)  # the relative change of the bid in one slot

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.amount = self.opening * setup.market_cost_per_click

    def act(self, turn: Turn) -> Bid:
        if turn.report is not None:
            # The budget buys the most clicks when spending is proportional to traffic, which is low at night.
            last_slot = turn.slot - 1
            previous_budget = turn.budget_left + turn.report.spend
            target_spend = (
                previous_budget * self.setup.traffic[last_slot] / self.setup.traffic_left[last_slot]
            )
            if turn.report.spend > target_spend:
                self.amount /= 1 + self.step
            elif turn.budget_left > 0 and self.amount < 100 * self.setup.market_cost_per_click:
                self.amount *= 1 + self.step

        # Ideas to try next:
        # - Every change of the bid is penalized, so make smaller changes when spending is near the target.
        # - Bid(amount, rate=0.5) enters half of the auctions. Changing the rate has no penalty.
        # - Today's traffic differs from setup.traffic. Forecast the remaining slots from the past ones.
        return Bid(self.amount)
