"""The ad-auctions game: bid each day for ad slots on 16 search queries, and sell to the users who click.

Extend `Agent`, and return a `BidBundle` from `act`. `bidhall new my_agent.py` writes an example.
"""

from bidhall import agent
from bidhall.ad_auctions.catalogue import (
    ADS,
    COMPONENTS,
    GENERIC,
    MANUFACTURERS,
    PRODUCTS,
    QUERIES,
    STATES,
    get_query_level,
    products_of,
)
from bidhall.ad_auctions.messages import Bid, BidBundle, QueryReport, Report, Result, Setup, Turn
from bidhall.ad_auctions.rules import PRESETS, Rules
from bidhall.ad_auctions.validation import AdAuctionMessages

__all__ = [
    "ADS",
    "COMPONENTS",
    "GENERIC",
    "MANUFACTURERS",
    "MESSAGES",
    "PRESETS",
    "PRODUCTS",
    "QUERIES",
    "STATES",
    "Agent",
    "Bid",
    "BidBundle",
    "QueryReport",
    "Report",
    "Result",
    "Rules",
    "Setup",
    "Turn",
    "get_query_level",
    "products_of",
]

MESSAGES = AdAuctionMessages()


class Agent(agent.Agent[Setup, Turn, BidBundle, Result]):
    """An advertiser. Implement `act(turn)`, and optionally `start(setup)` and `finish(result)`."""

    MESSAGES = MESSAGES
