"""The messages that a seller receives."""

from typing import Annotated

from msgspec import Meta, Struct

FAMILIES = ("regular", "irregular", "heavy-tailed")
MAX_BIDDERS = 5
BidderCount = Annotated[int, Meta(ge=1, le=MAX_BIDDERS)]
SampleCount = Annotated[int, Meta(ge=1, le=100_000)]


class Rules(Struct, frozen=True):
    """The game's public settings. The entries of each list occur equally often."""

    rounds: Annotated[int, Meta(ge=1, le=1000)] = 21
    samples: Annotated[tuple[SampleCount, ...], Meta(min_length=1)] = (3, 10, 30, 100, 300, 1000, 3000)
    """The possible numbers of samples per bidder in a round."""
    bidders: Annotated[tuple[BidderCount, ...], Meta(min_length=1)] = (1, 2, 3, 4, 5)
    families: Annotated[tuple[str, ...], Meta(min_length=1)] = FAMILIES
    identical: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """The probability that all of a round's bidders have the same distribution."""


class Setup(Struct, frozen=True):
    """The message that a seat receives before the first round."""

    seat: int
    seed: int
    """A seed for the agent's own random numbers. It reveals nothing about the game's seed."""
    seats: int
    rules: Rules


class Report(Struct, frozen=True):
    """The results of a round, and its true distributions."""

    round: int
    family: str
    distributions: tuple[str, ...]
    """A description of each bidder's distribution."""
    optimum: float
    """The expected revenue of Myerson's auction. No truthful auction earns more."""
    revenues: tuple[float, ...]
    """Each seat's expected revenue, which is 0 if its action was missing or rejected."""
    scores: tuple[float, ...]
    """Each seat's revenue divided by `optimum`."""


class Turn(Struct, frozen=True):
    """A market to design an auction for. Every seat receives the same turn."""

    round: int
    samples: tuple[tuple[float, ...], ...]
    """For each bidder, independent samples of its value in the order drawn. All have the same length."""
    report: Report | None
    """The previous round's report, or None in round 0."""


class Result(Struct, frozen=True):
    """The message that a seat receives when the game ends."""

    scores: tuple[float, ...]
    """Each seat's mean score over the rounds."""
    report: Report
    """The last round's report."""
