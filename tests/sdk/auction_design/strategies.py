"""Hypothesis strategies for truthful auctions, biased towards ties, discontinuities and flat segments."""

from hypothesis import strategies as st

from bidhall.auction_design import Auction, Curve

values = st.integers(0, 16).map(lambda n: n / 4) | st.floats(0, 4)
scores = st.integers(-2, 4).map(float) | st.floats(-2, 4).map(lambda score: round(score, 3))


@st.composite
def curves(draw):
    points = draw(st.lists(st.tuples(values, scores), min_size=1, max_size=6))
    ordered = zip(*map(sorted, zip(*points, strict=True)), strict=True)
    return Curve(list(ordered), draw(st.sampled_from([0.0, 1.0, 0.01, 30.0])))


def auctions(bidders):
    return (st.lists(curves(), min_size=bidders, max_size=bidders) | st.tuples(curves())).map(Auction)
