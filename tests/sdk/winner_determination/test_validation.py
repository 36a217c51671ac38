import itertools

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import ActionError
from bidhall.winner_determination import MESSAGES, Allocation, Auction, Bid, Rules, Setup, Turn
from tests.sdk.winner_determination.support import generate_auctions, is_feasible

AUCTION = Auction(3, (Bid(5.0, (0, 1)), Bid(4.0, (1, 3)), Bid(1.0, (2, 3))), 1)


def check_action(action, auction=AUCTION):
    return MESSAGES.check(action, Setup(0, 0, 1, Rules()), Turn(0, auction, None))


@pytest.mark.parametrize(
    "winners", [[2, 0], (0, 2), {0, 2}, range(0, 3, 2), np.array([2, 0]), [np.int8(0), 2]]
)
def test_integer_collections_are_normalized_to_list(winners):
    assert msgspec.json.encode(check_action(Allocation(winners))) == b'{"winners":[0,2]}'


@pytest.mark.parametrize(
    ("winners", "cause"),
    [
        ([0, 1], "good 1 is sold twice, to bids 0 and 1"),
        ([1, 2], "dummy good 3 is sold twice, to bids 1 and 2"),
        ([2, 2], "bid 2 is listed twice"),
        ([3], "there is no bid 3; the range is 0 to 2"),
        ([-1], "there is no bid -1"),
        ([True, False], "True is not an integer index"),
        ([1.0], "1.0 is not an integer index"),
        ([None], "None is not an integer index"),
        ("02", "the winners are '02', not a list"),
        (0, "the winners are 0, not a list"),
    ],
)
def test_local_and_decoded_actions_raise_same_error(winners, cause):
    for action in (Allocation(winners), MESSAGES.decode_action(msgspec.json.encode(Allocation(winners)))):
        with pytest.raises(ActionError, match=f"^{cause}"):
            check_action(action)


@pytest.mark.parametrize("data", [b"[0]", b"{}", b'{"winners":[],"more":1}', b'{"winners":[1e999]}', b"{"])
def test_json_of_other_shape_is_rejected(data):
    with pytest.raises(ActionError, match="the action is not"):
        MESSAGES.decode_action(data)


def test_infinite_iterator_is_rejected():
    with pytest.raises(ActionError, match="listed twice"):
        check_action(Allocation(itertools.repeat(0)))


@given(generate_auctions(), st.sets(st.integers(0, 11), max_size=4))
def test_only_feasible_allocations_pass(auction, indices):
    winners = sorted(index for index in indices if index < len(auction.bids))
    if is_feasible(auction, winners):
        assert check_action(Allocation(winners), auction).winners == winners
    else:
        with pytest.raises(ActionError, match="sold twice"):
            check_action(Allocation(winners), auction)
