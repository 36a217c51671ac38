"""An auction-design agent: a second-price auction, whose reserve is a quantile of all the samples.

Try it with `bidhall play FILE --games 20`, or set a parameter: `bidhall play FILE,quantile=0.6`.
"""

from bidhall import parameter
from bidhall.auction_design import Agent, Auction, Turn, second_price


class Starter(Agent):
    # A parameter has a default, and a range in which the lab may tune it.
    quantile = parameter(0.4, 0.0, 0.99)  # the fraction of the samples that are below the reserve

    def act(self, turn: Turn) -> Auction:
        # turn.samples has one tuple per bidder, drawn from the hidden distribution of its value.
        values = sorted(value for samples in turn.samples for value in samples)
        reserve = values[int(self.quantile * len(values))]

        # Ideas to try next:
        # - Choose the price that maximizes sample revenue: price * the fraction of values at or above it.
        # - That rule overfits to a single outlier, so ignore the few highest samples.
        # - Give each bidder a reserve of its own: Auction([Curve([(reserve, 0)]) for reserve in reserves]).
        # - Test an auction on the samples: auction.run(bids).price for bids in zip(*turn.samples).
        return second_price(reserve)
