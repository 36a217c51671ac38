import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.auction_design import Auction, Curve, second_price
from tests.sdk.auction_design.strategies import auctions, values

bids_and_auction = st.lists(values, min_size=1, max_size=5).flatmap(
    lambda bids: st.tuples(st.just(bids), auctions(len(bids)))
)


@pytest.mark.parametrize(
    ("bids", "sale"),
    [([1, 2], (None, 0)), ([1, 3], (1, 3)), ([9, 1], (0, 3)), ([4, 9, 7], (1, 7)), ([2, 5, 5], (1, 5))],
)
def test_second_price_applies_reserve(bids, sale):
    assert second_price(3).run(bids) == sale


def test_curve_interpolates_and_takes_higher_score_at_discontinuity():
    curve = Curve([(1, -2), (3, 2), (3, 5), (4, 5)], slope=2)
    assert [curve.compute_score(value) for value in (0.9, 1, 2.5, 3, 4, 6)] == [-math.inf, -2, 1, 5, 5, 9]
    assert (curve.reserve, curve.find_min_value(4), curve.find_min_value(5, strict=True)) == (2, 3, 4)
    assert Curve([(0, -1)], slope=0).reserve == math.inf


def test_earlier_bidder_wins_tie_on_step():
    auction = Auction([Curve.steps([1, 5], [0, 1])])
    assert auction.run([2, 4]) == (0, 1)
    assert auction.run([8, 4]) == (0, 1)
    assert auction.run([4, 8]) == (1, 5)


def test_wrong_bidder_count_raises():
    with pytest.raises(ValueError, match="for 2 bidders, not 3"):
        Auction([Curve([(0, 0)])] * 2).run([1, 2, 3])


@settings(max_examples=300)
@given(bids_and_auction, st.lists(values, max_size=4))
def test_auction_is_truthful_and_individually_rational(case, misreports):
    bids, auction = case

    def compute_utility(bidder, bid):
        winner, price = auction.run([*bids[:bidder], bid, *bids[bidder + 1 :]])
        return bids[bidder] - price if winner == bidder else 0

    breakpoints = [value for curve in auction.curves for value, _ in curve.points]
    for bidder, value in enumerate(bids):
        truthful_utility = compute_utility(bidder, value)
        assert truthful_utility >= 0
        assert all(
            compute_utility(bidder, misreport) <= truthful_utility + 1e-9
            for misreport in [*misreports, *breakpoints, *bids, 0, 1000]
        )


@given(bids_and_auction)
def test_price_is_lowest_winning_bid(case):
    bids, auction = case
    winner, price = auction.run(bids)
    if winner is not None:
        for bid, wins in ((price + 1e-6, True), (price - 1e-6, False)):
            assert (auction.run([*bids[:winner], bid, *bids[winner + 1 :]]).winner == winner) is wins
