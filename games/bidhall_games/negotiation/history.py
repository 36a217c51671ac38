"""The history of a negotiation, as a record stores it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidhall.negotiation import Accept, Action, Offer, Outcome, WalkAway
from bidhall.negotiation.messages import Ending, Side
from bidhall_games.negotiation.scenario import Scenario

SIDES: tuple[Side, Side] = ("first", "second")


@dataclass(frozen=True)
class NegotiationHistory:
    """The field names are the keys of `Record.history`."""

    offers: NDArray[np.uint16]
    """One row per offer, with the index of its value for each issue."""
    ending: Ending
    opener: int
    """The seat of the side `first`."""
    rounds: int

    @classmethod
    def from_offers(
        cls, scenario: Scenario, offers: Sequence[Outcome], ending: Ending, opener: int, rounds: int
    ) -> "NegotiationHistory":
        """Build a history, encoding `offers` as indices of the values in `scenario`."""
        value_indices = np.empty((len(offers), len(scenario.issues)), np.uint16)
        values_by_issue = zip(*offers, strict=True)
        for column, issue, values in zip(value_indices.T, scenario.issues, values_by_issue, strict=False):
            index_by_value = {value: index for index, value in enumerate(issue.values)}
            column[:] = list(map(index_by_value.__getitem__, values))
        return cls(value_indices, ending, opener, rounds)

    @property
    def turn_count(self) -> int:
        """The number of turns played. Every ending except the deadline adds a turn without an offer."""
        return len(self.offers) if self.ending == "deadline" else len(self.offers) + 1

    def get_turn_seats(self) -> NDArray[np.int64]:
        """Return the seat that acted on each turn."""
        return (np.arange(self.turn_count) + self.opener) % 2

    def iter_actions(self, scenario: Scenario) -> Iterator[dict[int, Action]]:
        """Yield each turn's action by seat, with the value names from `scenario`."""
        seats = self.get_turn_seats().tolist()
        for seat, outcome in zip(seats, scenario.decode_outcomes(self.offers), strict=False):
            yield {seat: Offer(outcome)}
        if self.ending == "missed turn":
            yield {}
        elif self.ending != "deadline":
            yield {seats[-1]: Accept() if self.ending == "deal" else WalkAway()}
