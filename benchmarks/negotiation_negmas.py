"""Adapters that run NegMAS negotiators as bidhall agents, and bidhall scenarios in NegMAS."""

import random

from negmas import LinearAdditiveUtilityFunction, ResponseType, SAOMechanism, make_issue, make_os
from negmas.sao import (
    BoulwareTBNegotiator,
    MiCRONegotiator,
    NaiveTitForTatNegotiator,
    NiceTitForTatNegotiator,
    SAONegotiator,
)

from bidhall.negotiation import Accept, Agent, Offer, WalkAway


def create_utility_function(setup):
    """Return the NegMAS utility function of the seat that receives `setup`."""
    space = make_os([make_issue(list(issue.values), issue.name) for issue in setup.issues])
    return LinearAdditiveUtilityFunction(
        values=[dict(zip(issue.values, issue.utilities, strict=True)) for issue in setup.issues],
        weights=[issue.weight for issue in setup.issues],
        outcome_space=space,
        reserved_value=setup.reservation,
    )


def create_mechanism(negotiators, setups):
    """Return a NegMAS game between `negotiators`, with the preferences in `setups`. The first one opens."""
    functions = [create_utility_function(setup) for setup in setups]
    game = SAOMechanism(outcome_space=functions[0].outcome_space, n_steps=setups[0].rounds)
    for negotiator, function in zip(negotiators, functions, strict=True):
        game.add(negotiator, ufun=function)
    return game


class _PlaceholderNegotiator(SAONegotiator):
    """Represents the opponent in a mechanism that never runs."""


class NegmasAdapter(Agent):
    """Calls a NegMAS negotiator in the same way as a NegMAS mechanism does."""

    negotiator_class = None

    def start(self, setup):
        random.seed(setup.seed)  # NegMAS uses the global random number generator
        self.negotiator, self.partner, self.round_count = (
            self.negotiator_class(),
            _PlaceholderNegotiator(),
            setup.rounds,
        )
        self.state = create_mechanism([self.negotiator, self.partner], [setup, setup]).state
        self.state.running = self.state.started = True
        self.negotiator._on_negotiation_start(self.state)

    def act(self, turn):
        state = self.state
        state.step, state.relative_time = turn.round, (turn.round + 1) / (self.round_count + 1)
        if turn.offer is not None:
            state.current_offer, state.current_proposer = turn.offer, self.partner.id
            self.negotiator.on_partner_proposal(state, self.partner.id, turn.offer)
        reply = self.negotiator(state)
        if reply.response == ResponseType.ACCEPT_OFFER:
            return Accept()
        if reply.response == ResponseType.END_NEGOTIATION or reply.outcome is None:
            return WalkAway()
        return Offer(reply.outcome)


class NegmasBoulware(NegmasAdapter):
    negotiator_class = BoulwareTBNegotiator


class NegmasTitForTat(NegmasAdapter):
    negotiator_class = NaiveTitForTatNegotiator


class NegmasNiceTitForTat(NegmasAdapter):
    negotiator_class = NiceTitForTatNegotiator


class NegmasMicro(NegmasAdapter):
    negotiator_class = MiCRONegotiator
