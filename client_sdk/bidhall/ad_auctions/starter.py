"""An ad-auctions agent that bids a share of each click's value, and adjusts it to match sales to capacity.

Try it with `bidhall play FILE --games 20`, or set a parameter: `bidhall play FILE,pace=1.3`.
"""

from statistics import mean

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn, products_of


class Starter(Agent):
    # A parameter has a default, and a range in which the lab may tune it.
    shade = parameter(0.22, 0.05, 1.0)  # the initial share of a click's value to bid
    pace = parameter(1.2, 0.5, 2.5)  # the sales target, as a multiple of capacity

    def start(self, setup: Setup) -> None:
        # A click's value is the probability of a sale times its revenue. The specialties raise both.
        self.value = {
            query: mean(
                setup.conversion_rate(query, p) * setup.revenue_per_sale(p) for p in products_of(query)
            )
            for query in setup.queries
        }
        # Capacity applies to five days' total sales. Above it, the conversion rate falls with each sale.
        self.daily_target = self.pace * setup.capacity / setup.rules.capacity_window
        self.share = self.shade

    def act(self, turn: Turn) -> BidBundle:
        # Reports are two days old, so days 0 and 1 have none. Small steps prevent overshooting.
        if turn.report is not None:
            if turn.report.conversions > self.daily_target:
                self.share *= 0.96
            else:
                self.share = min(self.share * 1.04, 1.0)

        # Ideas to try next:
        # - Bid(amount, ad="flat:tv") gets more clicks from that product's users, and fewer from others.
        # - Bid(amount, limit=50.0) keeps a burst of searches from taking sales far above capacity.
        # - turn.report.queries[query] has your clicks, cost and position, and your rivals' positions.
        return BidBundle({query: Bid(self.share * value) for query, value in self.value.items()})
