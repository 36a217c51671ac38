"""Brown University's optimiser, which solves each day as a knapsack problem with a soft capacity."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn
from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.planners import PLANNERS, Penalty
from bidhall_agents.ad_auctions.tactex import QueryAnalyser
from bidhall_agents.ad_auctions.value import ClickValues


class Knapsack(Agent):
    """Plans one day at a time, and charges each sale a fixed price for using the following days' capacity."""

    planner = parameter("hybrid", choices=list(PLANNERS))
    sale_price = parameter(0.56, 0.1, 0.9)
    """That price, as a share of `rules.revenue`. It falls to 0 over the last days."""
    slack = parameter(1.1, 1.0, 4.0)
    """The spend limit of a query that should run all day, as a multiple of its expected cost."""
    total_slack = parameter(1.3, 0.8, 3.0)
    probe = parameter(0.29, 0.1, 0.6)
    """On a query outside the plan, it bids this share of a click's value, with a limit of one click."""
    noise = 0.0
    """The standard deviation of the log errors added to forecasts, for `bidhall lab predictions --noise`."""

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.beliefs = estimators.Beliefs(setup, bids=estimators.GridBids)
        self.analyser = QueryAnalyser(self.beliefs, noise=self.noise)
        self.window = estimators.CalibratedWindow(setup, 0.1)
        self.probes = self.probe * ClickValues(setup).per_click()

    def act(self, turn: Turn) -> BidBundle:
        if turn.report is not None:
            self.window.observe(turn.report)
            self.beliefs.read(turn.report)
        options = self.analyser.compute_options(turn.day)
        choices = np.array(PLANNERS[self.planner](options.menu, self.build_penalty(turn.day)))
        chosen = np.arange(len(choices)), choices
        self.window.set_expected_demand(turn.day, options.menu.demand[chosen].sum())

        amounts, costs = np.where(choices > 0, options.bids[chosen], self.probes), options.menu.cost[chosen]
        limits = costs * np.where(options.shares[chosen] < 1, 1, self.slack) + 1.1 * amounts
        bids = map(Bid, amounts.tolist(), options.ads, limits.tolist())
        total_limit = self.total_slack * costs.sum() + amounts.sum()
        bundle = BidBundle(dict(zip(self.setup.queries, bids, strict=True)), float(total_limit))
        self.beliefs.observer.sent(turn.day, bundle)
        return bundle

    def build_penalty(self, day: int) -> Penalty:
        """Return the effect of capacity on the profit of `day`."""
        affected_day_count = min(self.setup.days - 1 - day, self.window.days - 1)
        price = self.sale_price * self.setup.rules.revenue * affected_day_count / max(self.window.days - 1, 1)
        return Penalty(self.window, self.window.get_used_capacity(day), price)
