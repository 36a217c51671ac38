"""The baselines of the Automated Negotiation League, whose concessions do not depend on the opponent."""

from bidhall import parameter
from bidhall_agents.negotiation.acceptance import ACCEPTANCE_STRATEGIES, above
from bidhall_agents.negotiation.base import AcceptanceStrategy, BiddingStrategy, NegotiationState, Negotiator
from bidhall_agents.negotiation.bidding import along, at_random, time_curve
from bidhall_agents.negotiation.models import MODELS


class Random(Negotiator):
    """Offers a random outcome with a utility of `least` or more, and accepts any such outcome."""

    least = parameter(0.6, 0.0, 1.0)

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        return at_random(state, lambda time: self.least)

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        return above(lambda time: min(self.least, state.space.utilities[0]))


class Linear(Negotiator):
    """Concedes at a constant rate. The other time-based agents differ only in `exponent`."""

    exponent = parameter(1.0, 0.0, 5.0)
    model = parameter("none", choices=["none", *MODELS])
    accept = parameter("next", choices=list(ACCEPTANCE_STRATEGIES))

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        return along(state, time_curve(state, self.exponent))

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        return ACCEPTANCE_STRATEGIES[self.accept]


class Boulware(Linear):
    """Concedes mostly near the deadline."""

    exponent = 0.2


class Conceder(Linear):
    """Concedes mostly at the start."""

    exponent = 2.0


class Hardliner(Linear):
    """Never concedes."""

    exponent = 0.0
