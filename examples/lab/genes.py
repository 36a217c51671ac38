"""An ad-auctions agent with nine genes, for `bidhall lab tune examples/lab/genes.py`."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn
from bidhall.ad_auctions.formulas import capacity_discount
from bidhall_agents.ad_auctions.value import LEVELS, ClickValues


class Genes(Agent):
    """Bids a share of each click's value, and less as its sales fill its capacity."""

    share = parameter(0.3, 0.1, 0.7)  # the share of a click's value to bid on a product's query
    middle = parameter(1.0, 0.0, 1.5)  # its multiplier on a manufacturer or component query
    broad = parameter(1.0, 0.0, 1.5)  # its multiplier on `*:*`
    focus = parameter(0.0, -0.5, 1.5)  # the exponent that favours queries with more revenue per sale
    full = parameter(1.0, 0.5, 1.5)  # the share of capacity above which bids are reduced
    caution = parameter(1.0, 0.0, 2.0)  # the exponent of that reduction
    spend = parameter(20.0, 2.0, 20.0)  # the daily spend limit per unit of daily capacity
    last_days = parameter(0, 0, 6)  # the number of final days with higher bids
    last_boost = parameter(1.0, 1.0, 2.0)  # the multiplier on those days

    def start(self, setup: Setup) -> None:
        self.setup, self.window_sales = setup, float(setup.capacity)
        self.values = values = ClickValues(setup)
        shares = self.share * np.array([self.broad, self.middle, 1])[LEVELS]
        self.bids = shares * values.per_click() * (values.revenue / values.revenue.mean()) ** self.focus

    def act(self, turn: Turn) -> BidBundle:
        setup, rules = self.setup, self.setup.rules
        if turn.report is not None:
            self.window_sales += turn.report.conversions - self.window_sales / rules.capacity_window
        discount = capacity_discount(self.window_sales, self.full * setup.capacity, rules.discount_rate)
        boost = self.last_boost if setup.days - turn.day <= self.last_days else 1.0
        bids = map(Bid, (self.bids * (boost * discount**self.caution)).tolist(), self.values.ads)
        limit = boost * self.spend * setup.capacity / rules.capacity_window
        return BidBundle(dict(zip(setup.queries, bids, strict=True)), limit)
