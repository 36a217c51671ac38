"""A Hypothesis strategy for small auctions, and a brute-force solver."""

from hypothesis import strategies as st

from bidhall.winner_determination import Auction, Bid

PRICES = st.one_of(st.integers(0, 6).map(float), st.floats(0.001, 1000).map(lambda price: round(price, 3)))


@st.composite
def generate_auctions(draw, max_bids=12):
    good_count, dummy_count = draw(st.integers(2, 7)), draw(st.integers(0, 2))
    bundles = (
        st.sets(st.integers(0, good_count + dummy_count - 1), min_size=1, max_size=3).map(sorted).map(tuple)
    )
    bid_count = draw(st.integers(0, max_bids))
    bids = draw(st.lists(st.builds(Bid, PRICES, bundles), min_size=bid_count, max_size=bid_count))
    return Auction(good_count, tuple(bids), dummy_count)


def compute_optimal_revenue(bids, sold_goods=frozenset()):
    if not bids:
        return 0.0
    first, *rest = bids
    revenue_with_first = (
        first.price + compute_optimal_revenue(rest, sold_goods | set(first.goods))
        if sold_goods.isdisjoint(first.goods)
        else 0.0
    )
    return max(revenue_with_first, compute_optimal_revenue(rest, sold_goods))


def is_feasible(auction, winners):
    goods = [good for index in winners for good in auction.bids[index].goods]
    return len(goods) == len(set(goods))
