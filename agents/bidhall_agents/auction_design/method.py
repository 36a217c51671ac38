"""The base class of agents that optimize over a class of auctions."""

from collections.abc import Sequence

from bidhall.auction_design import Agent, Auction, Turn
from bidhall_theory.auction_design.demand import Demand


class Method(Agent):
    """An agent that plays the auction of its class with the highest revenue on the samples.

    Subclasses implement `best`. `bidhall lab sample-complexity` also calls `best` on the true demand curves,
    to measure the class's representation error.
    """

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        """Return the best auction for `demands`, from the class that is used with `samples` per bidder."""
        raise NotImplementedError

    def act(self, turn: Turn) -> Auction:
        return self.best([Demand.of(samples) for samples in turn.samples], len(turn.samples[0]))
