"""The messages that an auctioneer receives, and the action that it returns."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from bidhall.winner_determination.auction import Auction

FAMILIES = (
    "L1",
    "L2",
    "L3",
    "L4",
    "L5",
    "L6",
    "L7",
    "regions",
    "arbitrary",
    "paths",
    "matching",
    "scheduling",
)


class Rules(Struct, frozen=True):
    """The game's public settings."""

    rounds: Annotated[int, Meta(ge=1, le=200)] = 12
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 2.0
    """A solver's time limit for one auction. A server enforces only its own, longer deadline."""
    goods: Annotated[int, Meta(ge=8, le=512)] = 64
    bids: Annotated[int, Meta(ge=1, le=5000)] = 400
    """The number of non-dominated bids in a generated auction, unless the family produces fewer."""
    families: Annotated[tuple[str, ...], Meta(min_length=1, max_length=200)] = FAMILIES
    """The distributions that auctions are drawn from, equally often."""


class Setup(Struct, frozen=True):
    """The message that a seat receives before the first round."""

    seat: int
    seed: int
    """A seed for the agent's own random number generator. It reveals nothing about the game's seed."""
    seats: int
    rules: Rules


class Report(Struct, frozen=True):
    """The results of one round."""

    round: int
    source: str
    """The auction's family, or the name of its file."""
    bound: float
    """The revenue of the LP relaxation. It is an upper bound, which often no allocation reaches."""
    winners: tuple[tuple[int, ...], ...]
    """The indices of the bids that each seat accepted. Empty if its action was missing or invalid."""
    revenues: tuple[float, ...]
    scores: tuple[float, ...]
    """Each seat's revenue divided by `bound`."""


class Turn(Struct, frozen=True):
    """One auction to solve. Every seat receives the same auction."""

    round: int
    auction: Auction
    report: Report | None
    """The previous round's report, or None in the first round."""


class Allocation(Struct, frozen=True):
    """The winning bids, as indices into `auction.bids`. No two may share a good or a dummy good."""

    winners: Sequence[int]


class Result(Struct, frozen=True):
    """The message that a seat receives when the game ends."""

    scores: tuple[float, ...]
    """Each seat's mean score over the rounds."""
    report: Report
    """The last round's report."""
