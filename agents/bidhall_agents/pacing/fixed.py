"""Linear bidding, the standard baseline in the real-time bidding literature."""

from bidhall import parameter
from bidhall.pacing import MAX_BID, Agent, Bid, Setup, Turn


class Fixed(Agent):
    """Keeps one bid and one pacing rate all day. With `bid` at 0, it bids the market's cost per click."""

    bid = parameter(0.0, 0.0, MAX_BID)
    rate = parameter(1.0, 0.0, 1.0)

    def start(self, setup: Setup) -> None:
        self.action = Bid(self.bid or setup.market_cost_per_click, self.rate)

    def act(self, turn: Turn) -> Bid:
        return self.action
