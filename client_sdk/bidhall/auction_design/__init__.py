"""The auction-design game: design a revenue-maximizing auction from samples of the bidders' values.

Subclass `Agent` and return an `Auction` from `act`. `bidhall new my_agent.py --game auction-design` writes an
example.
"""

from bidhall import agent
from bidhall.auction_design.auction import Auction, Curve, Sale, second_price
from bidhall.auction_design.messages import FAMILIES, Report, Result, Rules, Setup, Turn
from bidhall.auction_design.validation import DesignMessages

__all__ = [
    "FAMILIES",
    "MESSAGES",
    "Agent",
    "Auction",
    "Curve",
    "Report",
    "Result",
    "Rules",
    "Sale",
    "Setup",
    "Turn",
    "second_price",
]

MESSAGES = DesignMessages()


class Agent(agent.Agent[Setup, Turn, Auction, Result]):
    """Base class of sellers. Implement `act(turn)`, and optionally `start(setup)` and `finish(result)`."""

    MESSAGES = MESSAGES
