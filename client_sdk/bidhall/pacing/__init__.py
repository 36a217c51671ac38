"""The pacing game: spend a daily budget in real-time impression auctions to maximize clicks.

Subclass `Agent` and return a `Bid` from `act`. `bidhall new my_agent.py --game pacing` writes an example.
"""

from bidhall import agent
from bidhall.pacing.messages import Bid, Report, Result, Setup, Turn
from bidhall.pacing.rules import Rules, compute_jump
from bidhall.pacing.validation import MAX_BID, PacingMessages

__all__ = [
    "MAX_BID",
    "MESSAGES",
    "Agent",
    "Bid",
    "Report",
    "Result",
    "Rules",
    "Setup",
    "Turn",
    "compute_jump",
]

MESSAGES = PacingMessages()


class Agent(agent.Agent[Setup, Turn, Bid, Result]):
    """Base class of campaigns. Implement `act(turn)`, and optionally `start(setup)` and `finish(result)`."""

    MESSAGES = MESSAGES
