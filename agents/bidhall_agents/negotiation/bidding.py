"""Bidding strategies, which choose the outcome to offer."""

from bidhall.negotiation import Turn
from bidhall_agents.negotiation.base import BiddingStrategy, ConcessionCurve, NegotiationState


def time_curve(state: NegotiationState, exponent: float) -> ConcessionCurve:
    """Return a curve that decreases from the best utility in proportion to `time ** (1 / exponent)`.

    It ends at the worst utility or the reservation value, whichever is higher. An `exponent` below 1
    concedes late, one above 1 concedes early, and 0 never concedes.
    """
    best_utility = state.space.utilities[0]
    if not exponent:
        return lambda time: best_utility
    total_concession = best_utility - max(state.space.utilities[-1], state.setup.reservation)
    power = 1 / exponent
    return lambda time: best_utility - total_concession * time**power


def along(state: NegotiationState, curve: ConcessionCurve) -> BiddingStrategy:
    """Return a strategy that offers the outcome on or above `curve` that `state.model` rates highest.

    Without a model, or before the first received offer, it offers the one with the lowest own utility.
    """
    count_at_least, model = state.space.count_at_least, state.model

    def choose_offer(turn: Turn) -> int:
        candidate_count = count_at_least(curve(turn.time))
        if model and state.received_ranks:
            return int(model.estimate_utilities(slice(candidate_count)).argmax())
        return candidate_count - 1

    return choose_offer


def at_random(state: NegotiationState, curve: ConcessionCurve) -> BiddingStrategy:
    """Return a strategy that offers a uniformly random outcome on or above `curve`."""
    return lambda turn: int(state.rng.integers(state.space.count_at_least(curve(turn.time))))
