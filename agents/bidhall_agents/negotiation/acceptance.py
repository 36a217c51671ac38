"""Acceptance strategies, which compare the utility of the received offer with that of the next own offer."""

from bidhall.negotiation import Turn
from bidhall_agents.negotiation.base import AcceptanceStrategy, ConcessionCurve


def as_good_as_next(turn: Turn, received_utility: float, next_utility: float) -> bool:
    """Return whether `received_utility` is at least `next_utility`."""
    return received_utility >= next_utility


def or_last_chance(turn: Turn, received_utility: float, next_utility: float) -> bool:
    """Return whether `received_utility` is at least `next_utility`, or `turn` is the game's last."""
    return received_utility >= next_utility or not turn.offers_left


def above(curve: ConcessionCurve) -> AcceptanceStrategy:
    """Return a strategy that accepts an offer whose utility is on or above `curve`."""
    return lambda turn, received_utility, next_utility: received_utility >= curve(turn.time)


ACCEPTANCE_STRATEGIES: dict[str, AcceptanceStrategy] = {
    "next": as_good_as_next,
    "last-chance": or_last_chance,
}
