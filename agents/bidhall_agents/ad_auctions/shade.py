"""QuakTAC: bid a fixed share of a click's value."""

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn
from bidhall.ad_auctions.formulas import capacity_discount
from bidhall_agents.ad_auctions.value import ClickValues


class Shade(Agent):
    """Bids `alpha` times the value of a click, at the capacity discount that its recent sales imply."""

    alpha = parameter(0.3, 0.0, 1.0)

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.values = ClickValues(setup)
        self.window_sales = float(setup.capacity)

    def act(self, turn: Turn) -> BidBundle:
        rules = self.setup.rules
        if turn.report is not None:
            self.window_sales += turn.report.conversions - self.window_sales / rules.capacity_window
        discount = capacity_discount(self.window_sales, self.setup.capacity, rules.discount_rate)
        amounts = self.alpha * self.values.per_click(discount)
        return BidBundle(
            dict(zip(self.setup.queries, map(Bid, amounts.tolist(), self.values.ads), strict=True))
        )
