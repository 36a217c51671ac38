import itertools
import re

import msgspec
import numpy as np
import pytest
from hypothesis import given

from bidhall.auction_design import MESSAGES, Auction, Curve, Turn, second_price
from bidhall.auction_design.auction import MAX_POINTS
from bidhall.auction_design.messages import MAX_BIDDERS
from bidhall.errors import ActionError
from bidhall.protocol import MAX_CLIENT_FRAME
from tests.sdk.auction_design.strategies import auctions

TURN = Turn(0, ((1.0,), (2.0,), (3.0,)), None)
VALID_CURVE = Curve([(0, 0)])


def validate_action(action):
    return MESSAGES.check(action, None, TURN)


@pytest.mark.parametrize(
    ("action", "field", "cause"),
    [
        (None, None, "the action is None, not an Auction"),
        (3.5, None, "the action is 3.5, not an Auction([curves]) or second_price(reserve)"),
        (Auction(VALID_CURVE), "curves", "is not a list of curves"),
        (Auction([VALID_CURVE] * 2), "curves", "there are 2 curves for 3 bidders"),
        (Auction(itertools.repeat(VALID_CURVE)), "curves", "there are over 5 curves"),
        (Auction([VALID_CURVE, abs, VALID_CURVE]), "curve 1", "is not a Curve"),
        (Auction([Curve([])]), "curve 0", "the curve has 0 points; it must have 1 to 1,000"),
        (
            Auction([Curve(itertools.repeat((0, 0)))]),
            "curve 0",
            "has over 1,000 points; it must have 1 to 1,000",
        ),
        (Auction([Curve((1, 2))]), "curve 0", "the point 1 is not a (value, score) pair"),
        (Auction([Curve([(2.0, 0.0), (1.0, 1.0)])]), "curve 0", "the value 1.0 comes after 2.0"),
        (
            Auction([VALID_CURVE, VALID_CURVE, Curve([(1.0, 2.0), (3.0, 1.5)])]),
            "curve 2",
            "decreases from 2.0 to 1.5 at the value 3",
        ),
        (Auction([Curve([(1, 2)], -1)]), "curve 0", "the slope is -1, below 0"),
        (Auction([Curve([(1.0, -np.inf)])]), "curve 0", "a score is infinite"),
        (second_price(np.nan), "curve 0", "a value is NaN"),
        (second_price(-1.0), "curve 0", "a value is -1, below 0"),
        (second_price(1e308), "curve 0", "a value is 1e+308, above 1e+18"),
        (second_price("1.5"), "curve 0", "a value is '1.5', not a number"),
        (second_price(None), "curve 0", "a value is None, not a number"),
    ],
)
def test_error_names_field_and_cause(action, field, cause):
    with pytest.raises(ActionError, match=re.escape(cause)) as caught:
        validate_action(action)
    assert caught.value.field == field


def test_numpy_and_generators_become_plain_floats():
    curves = [
        Curve(np.array([[1, 0], [2, 4]])),
        Curve(zip([1], [0], strict=True)),
        Curve([(np.float32(0.5), 0)]),
    ]
    payload = msgspec.json.encode(validate_action(Auction(curve for curve in curves)))
    assert re.findall(rb"\[\[.*?]]", payload) == [b"[[1.0,0.0],[2.0,4.0]]", b"[[1.0,0.0]]", b"[[0.5,0.0]]"]


@given(auctions(3))
def test_auction_round_trips_through_json(auction):
    checked = validate_action(auction)
    assert validate_action(MESSAGES.decode_action(msgspec.json.encode(checked))) == checked


@pytest.mark.parametrize(
    "payload",
    [
        b"[]",
        b'{"curves": [{"points": [[null, 0]]}]}',
        b'{"curves": [{"points": [[1, 0]], "slope": null}]}',
        b'{"reserve": 1}',
    ],
)
def test_invalid_json_action_is_rejected(payload):
    with pytest.raises(ActionError):
        validate_action(MESSAGES.decode_action(payload))


def test_largest_auction_fits_in_frame():
    longest = -1.2345678901234567e-100
    auction = Auction([Curve([(longest, longest)] * MAX_POINTS)] * MAX_BIDDERS)
    assert len(msgspec.json.encode(auction)) < MAX_CLIENT_FRAME / 2
