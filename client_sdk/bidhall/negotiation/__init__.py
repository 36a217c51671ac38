"""The negotiation game: two seats take turns to offer a value for each issue, until one accepts.

Extend `Agent`, and return an `Offer`, `Accept()` or `WalkAway()` from `act`.
`bidhall new my_agent.py --game negotiation` writes an example.
"""

from bidhall import agent
from bidhall.negotiation.messages import Accept, Action, Issue, Offer, Outcome, Result, Setup, Turn, WalkAway
from bidhall.negotiation.validation import NegotiationMessages

__all__ = [
    "MESSAGES",
    "Accept",
    "Action",
    "Agent",
    "Issue",
    "Offer",
    "Outcome",
    "Result",
    "Setup",
    "Turn",
    "WalkAway",
]

MESSAGES = NegotiationMessages()


class Agent(agent.Agent[Setup, Turn, Action, Result]):
    """A negotiator. Implement `act(turn)`, and optionally `start(setup)` and `finish(result)`."""

    MESSAGES = MESSAGES
