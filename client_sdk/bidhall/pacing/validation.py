"""Validation of bids, shared by the client and the referee."""

from bidhall.errors import ActionError, brief
from bidhall.messages import Messages, number
from bidhall.pacing.messages import Bid, Result, Setup, Turn

MAX_BID = 1e18


class PacingMessages(Messages[Setup, Turn, Bid, Result]):
    game = "pacing"
    setup = Setup
    turn = Turn
    action = Bid
    result = Result
    turn_name = "slot"
    after_miss = "the last bid and rate remain in effect"
    starter = "bidhall.pacing.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> Bid:
        if not isinstance(action, Bid):
            raise ActionError(f"the action is {brief(action)}, not a Bid(amount, rate)")
        return Bid(
            number(action.amount, "the bid", 0, MAX_BID, "amount"),
            number(action.rate, "the pacing rate", 0, 1, "rate"),
        )
