"""Validation of auctions, shared by the client and the referee."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import msgspec

from bidhall.auction_design.auction import MAX_NUMBER, MAX_POINTS, Auction, Curve
from bidhall.auction_design.messages import MAX_BIDDERS, Result, Setup, Turn
from bidhall.errors import ActionError, brief
from bidhall.messages import Messages, number


class _CurvePayload(msgspec.Struct, forbid_unknown_fields=True):
    """A decoded curve. Its fields are untyped so that `validate_auction` reports their errors."""

    points: Any
    slope: Any = 1.0


class _AuctionPayload(msgspec.Struct, forbid_unknown_fields=True):
    curves: list[_CurvePayload]


class DesignMessages(Messages[Setup, Turn, Auction, Result]):
    game = "auction-design"
    setup = Setup
    turn = Turn
    action = Auction
    result = Result
    turn_name = "round"
    after_miss = "the round scores 0"
    starter = "bidhall.auction_design.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> Auction:
        return validate_auction(action, len(turn.samples))

    def decode_action(self, data: bytes | msgspec.Raw) -> object:
        try:
            payload = msgspec.json.decode(data, type=_AuctionPayload)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            expected_form = '{"curves": [{"points": [[value, score]]}]}'
            raise ActionError(f"the action is not of the form {expected_form}: {error!s:.200}") from None
        return Auction([Curve(curve.points, curve.slope) for curve in payload.curves])


def validate_auction(action: object, bidder_count: int) -> Auction:
    """Return a copy of `action` in plain floats.

    Raises `ActionError` unless `action` is a truthful auction for `bidder_count` bidders.
    """
    if not isinstance(action, Auction):
        raise ActionError(f"the action is {brief(action)}, not an Auction([curves]) or second_price(reserve)")
    max_count = max(bidder_count, MAX_BIDDERS)
    curves = _to_bounded_list(action.curves, max_count, "a list of curves", "curves")
    if len(curves) not in (1, bidder_count):
        count = f"over {max_count}" if len(curves) > max_count else len(curves)
        raise ActionError(
            f"there are {count} curves for {bidder_count} bidders; give one curve per bidder, or one for all",
            "curves",
        )
    return Auction([_validate_curve(curve, f"curve {index}") for index, curve in enumerate(curves)])


def _validate_curve(curve: object, field: str) -> Curve:
    if not isinstance(curve, Curve):
        raise ActionError(f"{brief(curve)} is not a Curve([(value, score), ...])", field)
    raw_points = _to_bounded_list(curve.points, MAX_POINTS, "a list of (value, score) points", field)
    if not 0 < len(raw_points) <= MAX_POINTS:
        count = f"over {MAX_POINTS:,}" if raw_points else 0
        raise ActionError(f"the curve has {count} points; it must have 1 to {MAX_POINTS:,}", field)
    points: list[tuple[float, float]] = []
    previous_value, previous_score = 0.0, -MAX_NUMBER
    for point in raw_points:
        try:
            value, score = point
        except (TypeError, ValueError):
            raise ActionError(f"the point {brief(point)} is not a (value, score) pair", field) from None
        are_floats = type(value) is type(score) is float
        if not (
            are_floats and previous_value <= value <= MAX_NUMBER and previous_score <= score <= MAX_NUMBER
        ):
            value = number(value, "a value", 0, MAX_NUMBER, field)
            score = number(score, "a score", -MAX_NUMBER, MAX_NUMBER, field)
            if value < previous_value:
                raise ActionError(f"the value {value} comes after {previous_value}; sort the points", field)
            if score < previous_score:
                raise ActionError(
                    f"the score decreases from {previous_score} to {score} at the value {value:g}, "
                    "so the auction is not monotone and a bidder could gain by bidding less",
                    field,
                )
        points.append((value, score))
        previous_value, previous_score = value, score
    return Curve(points, number(curve.slope, "the slope", 0, MAX_NUMBER, field))


def _to_bounded_list(items: Any, max_count: int, expected: str, field: str) -> list[Any]:
    """Return at most `max_count` + 1 of `items` as a list, because an iterable may be infinite."""
    if hasattr(items, "tolist"):
        items = items.tolist()
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise ActionError(f"{brief(items)} is not {expected}", field)
    return list(islice(items, max_count + 1))
