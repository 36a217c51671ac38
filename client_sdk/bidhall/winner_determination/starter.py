"""A winner-determination agent: it ranks the bids, and accepts each one whose goods are still unsold.

Try it with `bidhall play FILE --games 20`, or set a parameter: `bidhall play FILE,exponent=0.5`.
"""

from bidhall import parameter
from bidhall.winner_determination import Agent, Allocation, Turn


class Starter(Agent):
    # A parameter has a default, and a range in which the lab may tune it.
    exponent = parameter(0.8, 0.0, 1.5)  # 0 ranks bids by price, and 1 by price per good

    def act(self, turn: Turn) -> Allocation:
        # A bid has a price and a tuple of goods. It is identified by its index in auction.bids.
        bids = turn.auction.bids
        priorities = [bid.price / len(bid.goods) ** self.exponent for bid in bids]
        order = sorted(range(len(bids)), key=priorities.__getitem__, reverse=True)

        # `pack` accepts the bids in that order, and skips any bid that contains a sold good.
        winners = turn.auction.pack(order)

        # Ideas to try next:
        # - Try several rankings, and keep the winners with the highest turn.auction.revenue(winners).
        # - A good that is in many bids is valuable, so penalize the bids that contain such goods.
        # - Swap bids in and out while revenue increases. The time limit is setup.rules.seconds.
        return Allocation(winners)
