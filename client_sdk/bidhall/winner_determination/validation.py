"""Validation of an allocation, shared by the client and the referee."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import msgspec

from bidhall.errors import ActionError, brief
from bidhall.messages import Messages
from bidhall.winner_determination.messages import Allocation, Result, Setup, Turn


class _RawAllocation(msgspec.Struct, forbid_unknown_fields=True):
    """A decoded allocation with untyped `winners`, so that local and live errors both come from `check`."""

    winners: Any


class WinnerDeterminationMessages(Messages[Setup, Turn, Allocation, Result]):
    game = "winner-determination"
    setup = Setup
    turn = Turn
    action = Allocation
    result = Result
    turn_name = "round"
    after_miss = "the round scores 0"
    starter = "bidhall.winner_determination.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> Allocation:
        if not isinstance(action, Allocation):
            raise ActionError(f"the action is {brief(action)}, not an Allocation([bid indices])")
        auction = turn.auction
        winner_by_good: dict[int, int] = {}
        for index in _iter_valid_indices(action.winners, len(auction.bids)):
            for good in auction.bids[index].goods:
                if (other_index := winner_by_good.get(good)) == index:
                    raise ActionError(f"bid {index} is listed twice", "winners")
                if other_index is not None:
                    label = "good" if good < auction.goods else "dummy good"
                    raise ActionError(
                        f"{label} {good} is sold twice, to bids {other_index} and {index}", "winners"
                    )
                winner_by_good[good] = index
        return Allocation(sorted(set(winner_by_good.values())))

    def decode_action(self, data: bytes | msgspec.Raw) -> object:
        try:
            return Allocation(msgspec.json.decode(data, type=_RawAllocation).winners)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ActionError(f'the action is not {{"winners": [bid indices]}}: {error!s:.200}') from None


def _iter_valid_indices(winners: Any, bid_count: int) -> Iterable[int]:
    """Yield each of `winners` as an `int`, and raise `ActionError` at the first that is not a bid index."""
    if hasattr(winners, "tolist"):
        winners = winners.tolist()
    if isinstance(winners, str | bytes | Mapping) or not isinstance(winners, Iterable):
        raise ActionError(f"the winners are {brief(winners)}, not a list of bid indices", "winners")
    for index in winners:
        if isinstance(index, bool) or not isinstance(index, Integral):
            raise ActionError(f"{brief(index)} is not an integer index into auction.bids", "winners")
        if not 0 <= int(index) < bid_count:
            raise ActionError(
                f"there is no bid {brief(int(index))}; the range is 0 to {bid_count - 1}", "winners"
            )
        yield int(index)
