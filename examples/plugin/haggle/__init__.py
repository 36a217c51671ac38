"""The messages and actions of `haggle`, a bargaining game over one item. They need only bidhall's SDK."""

from typing import Literal

from msgspec import Struct

import bidhall
from bidhall.errors import ActionError, brief
from bidhall.messages import Messages, number

MAX_PRICE = 100.0
Role = Literal["buyer", "seller"]


class Setup(Struct, frozen=True):
    seat: int
    seed: int
    role: Role
    value: float
    """The item's value to this seat. It is hidden from the other seat."""
    rounds: int


class Turn(Struct, frozen=True):
    round: int
    price: float | None
    """The other seat's offer in the previous round, or None if it made none."""


class Offer(Struct, frozen=True, tag="offer"):
    price: float


class Accept(Struct, frozen=True, tag="accept"):
    pass


class Result(Struct, frozen=True):
    scores: tuple[float, ...]
    price: float | None
    """The agreed price, or None if there was no deal."""


Action = Offer | Accept


class HaggleMessages(Messages[Setup, Turn, Action, Result]):
    game = "haggle"
    setup, turn, action, result = Setup, Turn, Action, Result
    turn_name = "round"
    after_miss = "the round passes without an offer"
    starter = "haggle.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> Action:
        if isinstance(action, Offer):
            return Offer(number(action.price, "the price", 0, MAX_PRICE, "price"))
        if not isinstance(action, Accept):
            raise ActionError(f"act returned {brief(action)}, not an Offer or an Accept")
        if turn.price is None:
            raise ActionError("there is no offer to accept")
        return Accept()


MESSAGES = HaggleMessages()


class Agent(bidhall.Agent[Setup, Turn, Action, Result]):
    """The base class of agents for `haggle`."""

    MESSAGES = MESSAGES


def gain(role: str, value: float, price: float) -> float:
    """Return the gain from a deal at `price` for a seat with `role` and `value`."""
    return value - price if role == "buyer" else price - value
