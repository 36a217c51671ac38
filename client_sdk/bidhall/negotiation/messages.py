"""The messages that a negotiator receives, and the actions that it can return."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from math import fsum
from operator import getitem
from typing import Literal

from msgspec import Struct

Outcome = tuple[str, ...]
"""A value for each issue, in the order of `Setup.issues`."""
Side = Literal["first", "second"]
Ending = Literal["deal", "walked away", "missed turn", "deadline"]


class Issue(Struct, frozen=True):
    """One negotiated attribute. Both seats know `name` and `values`; the other fields are private."""

    name: str
    values: tuple[str, ...]
    weight: float
    """The importance of this issue. The weights of all issues sum to 1."""
    utilities: tuple[float, ...]
    """The utility of each of `values`, from 0 to 1."""


class Setup(Struct, frozen=True, dict=True):
    """The message that a seat receives before the first turn."""

    seat: int
    seed: int
    """A seed for the agent's own random number generator."""
    side: Side
    """The side `first` makes the first offer."""
    opponent: str
    rounds: int
    """The deadline. In a round each side has one turn."""
    issues: tuple[Issue, ...]
    reservation: float
    """The utility of no deal."""
    discount: float
    """This seat's utility in a game that ends at time t is multiplied by `discount ** t`."""

    def outcomes(self) -> Iterator[Outcome]:
        """Iterate over all possible outcomes."""
        return product(*(issue.values for issue in self.issues))

    def utility(self, outcome: Outcome) -> float:
        """Return this seat's undiscounted utility for `outcome`."""
        return fsum(map(getitem, self._weighted_utilities, outcome))

    def discounted(self, utility: float, time: float) -> float:
        """Return the score for ending with `utility` at `time`, which runs from 0 to 1."""
        return float(utility * self.discount**time)

    @cached_property
    def _weighted_utilities(self) -> tuple[dict[str, float], ...]:
        return tuple(
            {
                value: issue.weight * utility
                for value, utility in zip(issue.values, issue.utilities, strict=True)
            }
            for issue in self.issues
        )

    @cached_property
    def _canonical_values(self) -> tuple[dict[str, str], ...]:
        """For each issue, an identity map of its values. One lookup validates a value and returns a `str`."""
        return tuple({value: value for value in issue.values} for issue in self.issues)


class Turn(Struct, frozen=True):
    """The message that asks this seat for an action."""

    round: int
    """The index of the round, from 0."""
    time: float
    """0 on the game's first turn and 1 on its last."""
    offers_left: int
    """The number of this seat's remaining offers that the opponent can answer, including this turn's.

    It is 0 only on the game's last turn, when the side `second` can accept or end with no deal.
    """
    offer: Outcome | None
    """The opponent's latest offer, or None on the game's first turn."""


class Offer(Struct, frozen=True, tag="offer", forbid_unknown_fields=True):
    """Reject the received offer and propose `outcome`, a tuple or a dict of values by issue name."""

    outcome: Outcome | dict[str, str]


class Accept(Struct, frozen=True, tag="accept"):
    """Agree to `turn.offer`."""


class WalkAway(Struct, frozen=True, tag="walk away"):
    """End the game now, with no deal."""


Action = Offer | Accept | WalkAway


class Result(Struct, frozen=True):
    """The message that a seat receives when the game ends."""

    scores: tuple[float, ...]
    """Each seat's utility, after its discount."""
    deal: Outcome | None
    ending: Ending
    ended_by: int
    """The seat that had the last turn."""
    time: float
