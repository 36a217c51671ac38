"""The official server's filler agent."""

from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn


class Baseline(Agent):
    """Bids each query's mean revenue per click so far, and ignores capacity."""

    def start(self, setup: Setup) -> None:
        self.revenue = dict.fromkeys(setup.queries, 10.0)
        self.clicks = dict.fromkeys(setup.queries, 30 if setup.rules.preset == "2009" else 9)

    def act(self, turn: Turn) -> BidBundle:
        if turn.report is not None:
            for query, report in turn.report.queries.items():
                self.revenue[query] += report.revenue
                self.clicks[query] += report.clicks
        return BidBundle(
            {query: Bid(revenue / self.clicks[query]) for query, revenue in self.revenue.items()}
        )
