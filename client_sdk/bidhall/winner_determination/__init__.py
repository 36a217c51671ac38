"""The winner-determination game: given bids on bundles of goods, choose the winners that maximize revenue.

Extend `Agent`, and return an `Allocation` from `act`. `bidhall new my_agent.py --game winner-determination`
writes an example.
"""

from bidhall import agent
from bidhall.winner_determination.auction import Auction, Bid
from bidhall.winner_determination.cats import format_cats, parse_cats, read_cats, write_cats
from bidhall.winner_determination.messages import FAMILIES, Allocation, Report, Result, Rules, Setup, Turn
from bidhall.winner_determination.validation import WinnerDeterminationMessages

__all__ = [
    "FAMILIES",
    "MESSAGES",
    "Agent",
    "Allocation",
    "Auction",
    "Bid",
    "Report",
    "Result",
    "Rules",
    "Setup",
    "Turn",
    "format_cats",
    "parse_cats",
    "read_cats",
    "write_cats",
]

MESSAGES = WinnerDeterminationMessages()


class Agent(agent.Agent[Setup, Turn, Allocation, Result]):
    """An auctioneer. Implement `act(turn)`, and optionally `start(setup)` and `finish(result)`."""

    MESSAGES = MESSAGES
