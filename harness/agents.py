"""An agent and game rules that keep games short."""

from bidhall.ad_auctions import Agent, Bid, BidBundle

SHORT_RULES = {
    "ad-auctions": {"days": 8},
    "auction-design": {"rounds": 3},
    "negotiation": {"rounds": 8},
    "pacing": {"slots": 8, "auctions": 2000},
    "winner-determination": {"rounds": 3, "goods": 16, "bids": 30},
}


class FixedBidAgent(Agent):
    amount = 0.6

    def start(self, setup):
        self.setup = setup

    def act(self, turn):
        return BidBundle({query: Bid(self.amount) for query in self.setup.queries})
