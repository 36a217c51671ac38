"""The base class of the agents that adjust their bids by feedback from sales, without an auction model."""

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Report, Setup, Turn
from bidhall_agents.ad_auctions.pacing import Budget
from bidhall_agents.ad_auctions.value import ClickValues, Floats


class FeedbackAgent(Agent):
    """Bids the result of `compute_bids` with each query's best ad, under a total spend limit."""

    ceiling = parameter(1.25, 1.0, 2.5)
    """The multiple of capacity at which the total limit should stop the day's sales."""

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.values = ClickValues(setup)
        self.click_value = self.values.per_click()
        self.window = Budget(setup)

    def act(self, turn: Turn) -> BidBundle:
        self.window.observe(turn.report)
        if turn.report is not None:
            self.observe_report(turn.report)
        bids = map(Bid, self.compute_bids(turn.day).tolist(), self.values.ads)
        return BidBundle(dict(zip(self.setup.queries, bids, strict=True)), self.compute_total_limit(turn.day))

    def observe_report(self, report: Report) -> None:
        """Update the agent's state from `report`."""

    def compute_bids(self, day: int) -> Floats:
        """Return each query's bid for `day`."""
        raise NotImplementedError

    def compute_total_limit(self, day: int) -> float:
        """Return the total spend limit for `day`."""
        return self.window.limit(day, self.ceiling)

    def is_oversold(self, report: Report, fill: float) -> bool:
        """Return whether the sales in `report` took the window above `fill` times capacity."""
        return report.conversions > self.window.compute_target(report.day, fill)
