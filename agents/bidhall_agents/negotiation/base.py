"""The base class of negotiators that combine an opponent model, a bidding and an acceptance strategy.

The three components are interchangeable. `baselines.py` has small examples.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bidhall.negotiation import Accept, Action, Agent, Offer, Setup, Turn, WalkAway
from bidhall_agents.negotiation.models import MODELS, OpponentModel
from bidhall_agents.negotiation.outcome_space import OutcomeSpace


class NegotiationState:
    """The state that the components share: the outcome space, the opponent model and the offers so far."""

    def __init__(self, space: OutcomeSpace, model: OpponentModel | None) -> None:
        self.setup, self.space, self.model = space.setup, space, model
        self.sent_ranks: list[int] = []
        self.received_ranks: list[int] = []
        self.best_received_rank: int | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.setup.seed)

    def receive_offer(self, rank: int) -> None:
        """Record that the opponent offered the outcome at `rank`, and update the model."""
        self.received_ranks.append(rank)
        if self.best_received_rank is None or rank < self.best_received_rank:
            self.best_received_rank = rank
        if self.model:
            self.model.observe_offer(rank)


BiddingStrategy = Callable[[Turn], int]
"""Returns the rank of the outcome to offer on the turn."""
AcceptanceStrategy = Callable[[Turn, float, float], bool]
"""Returns whether to accept, given the utilities of the received offer and of the next own offer."""
ConcessionCurve = Callable[[float], float]
"""Returns the target utility at a time from 0 to 1."""


class Negotiator(Agent):
    """A negotiator that never agrees to less than its reservation value.

    Subclasses implement `bidding` and `acceptance`.
    """

    model = "none"

    def create_opponent_model(self, space: OutcomeSpace) -> OpponentModel | None:
        """Return the entry of `MODELS` that `self.model` names, built for `space`, or None for "none"."""
        return None if self.model == "none" else MODELS[self.model](space)

    def bidding(self, state: NegotiationState) -> BiddingStrategy:
        """Return the bidding strategy for the game that `state` tracks."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `bidding(self, state)`")

    def acceptance(self, state: NegotiationState) -> AcceptanceStrategy:
        """Return the acceptance strategy for the game that `state` tracks."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `acceptance(self, state)`")

    def start(self, setup: Setup) -> None:
        space = OutcomeSpace(setup)
        self.state = NegotiationState(space, self.create_opponent_model(space))
        self._choose_offer, self._should_accept = self.bidding(self.state), self.acceptance(self.state)
        # An outcome is (individually) rational if its utility is at least the reservation value.
        self._rational_count = space.count_at_least(setup.reservation)

    def act(self, turn: Turn) -> Action:
        state = self.state
        space = state.space
        if space.utilities[0] < state.setup.reservation:
            return WalkAway()
        if turn.offer is not None:
            received_rank = space.get_rank(turn.offer)
            state.receive_offer(received_rank)
        next_rank = min(self._choose_offer(turn), self._rational_count - 1)
        if (
            turn.offer is not None
            and received_rank < self._rational_count
            and self._should_accept(turn, space.utilities[received_rank], space.utilities[next_rank])
        ):
            return Accept()
        state.sent_ranks.append(next_rank)
        return Offer(space.get_outcome(next_rank))
