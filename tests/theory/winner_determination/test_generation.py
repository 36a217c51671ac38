from collections import defaultdict
from itertools import islice, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bidhall.winner_determination as sdk
from bidhall.errors import RulesError
from bidhall_theory.winner_determination.families import FAMILIES
from bidhall_theory.winner_determination.generation import AuctionSpec, generate


def draw_bidders(family, goods, count):
    return list(islice(FAMILIES[family].generate_bidders(np.random.default_rng(1), goods), count))


def test_sdk_lists_every_family():
    assert tuple(FAMILIES) == sdk.FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_seed_determines_auction_with_exact_undominated_bid_count(family):
    auction = generate(family, 70, 100, seed=3)
    assert len(auction.bids) == 100
    assert not any(
        set(a.goods) <= set(b.goods) and a.price >= b.price for a, b in permutations(auction.bids, 2)
    )
    assert auction == generate(family.upper(), 70, 100, seed=3) != generate(family, 70, 100, seed=4)


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=12)
@given(data=st.data())
def test_extreme_parameters_give_valid_cats_file(family, data):
    parameters = {
        name: data.draw(st.sampled_from(bounds)) for name, bounds in FAMILIES[family].ranges.items()
    }
    auction = AuctionSpec(
        family, data.draw(st.integers(8, 20)), 15, data.draw(st.integers(0, 99)), parameters
    ).generate_auction()
    assert auction.bids
    assert sdk.parse_cats(sdk.format_cats(auction)) == auction


@pytest.mark.parametrize(
    ("family", "size", "price"),
    [
        ("L1", 25.5, 500),
        ("L2", 25.5, 25.5 * 500.5),
        ("L3", 3, 500),
        ("L4", 1 / 0.45, 500.5 / 0.45),
        ("L5", 4, 16),
        ("L6", 5.517, 5.517 * 500.5),
        ("L7", 10, 10 * 500.5),
    ],
)
def test_legacy_sizes_and_prices_have_expected_means(family, size, price):
    bids = [bid for (bid,) in draw_bidders(family, 50, 10_000)]
    assert np.mean([len(bid.goods) for bid in bids]) == pytest.approx(size, rel=0.04)
    assert np.mean([bid.price for bid in bids]) == pytest.approx(price, rel=0.05)


@pytest.mark.parametrize("family", ["regions", "arbitrary"])
def test_substitutes_match_primary_size_and_respect_price_limit(family):
    bidders = draw_bidders(family, 100, 300)
    assert np.mean([len(first.goods) for first, *_ in bidders]) == pytest.approx(10, rel=0.15)
    assert max(map(len, bidders)) == 6
    for first, *others in bidders:
        assert all(len(bid.goods) == len(first.goods) and bid.price <= 1.5 * first.price for bid in others)


def test_regions_bundles_are_mostly_adjacent():
    pairs = [first.goods for first, *_ in draw_bidders("regions", 100, 600) if len(first.goods) == 2]
    assert np.mean([b - a in (1, 9, 10, 11) for a, b in pairs]) > 0.85


def test_paths_bidder_has_up_to_five_routes_at_one_price():
    bidders = draw_bidders("paths", 60, 200)
    assert max(map(len, bidders)) == 5
    assert all(len({bid.price for bid in routes}) == 1 for routes in bidders)


def test_matching_price_decreases_with_duration_and_delay():
    flight = next(bids for bids in draw_bidders("matching", 80, 20) if len(bids) == 9)
    max_price = max(bid.price for bid in flight)
    expected = [
        0.9**extra_duration * 0.75**delay for delay in range(3) for extra_duration in range(delay + 2)
    ]
    assert sorted(bid.price / max_price for bid in flight) == pytest.approx(sorted(expected), abs=1e-3)


def test_scheduling_bids_cover_all_intervals_and_discount_later_deadlines():
    for job in draw_bidders("scheduling", 40, 100):
        length = len(job[0].goods)
        assert [bid.goods for bid in job] == [tuple(range(n, n + length)) for n in range(len(job))]
        assert 0.5 <= job[0].price / length**1.2 <= 1.5
        first_deadline = length - 1 + sum(bid.price == job[0].price for bid in job)
        assert job[-1].price == pytest.approx(
            job[0].price * first_deadline / (job[-1].goods[-1] + 1), abs=1e-3
        )


def test_each_bidder_has_unique_dummy_good():
    auction = generate("paths", 40, 200)
    prices = defaultdict(set)
    for bid in auction.bids:
        if bid.goods[-1] >= 40:
            prices[bid.goods[-1]].add(bid.price)
    assert sorted(prices) == list(range(40, 40 + auction.dummies))
    assert set(map(len, prices.values())) == {1}


@pytest.mark.parametrize(
    ("arguments", "parameters", "message"),
    [
        (("L3", 8, 100), {}, "L3 produced only 56 of 100 non-dominated bids on 8 goods"),
        (("region", 20, 20), {}, "did you mean 'regions'"),
        (("L3", 2, 20), {}, "goods must be from 8 to 2,048"),
        (("L3", 20, 0), {}, "bids must be from 1 to 20,000"),
        (("L3", 20, 20), {"sise": 2}, "L3 has no parameter 'sise'; did you mean 'size'"),
        (("L3", 20, 20), {"size": 2.5}, "L3: size takes a whole number"),
        (("L4", 20, 20), {"growth": 1}, "L4: growth must be from 0.3 to 0.9"),
    ],
)
def test_invalid_generation_arguments_are_rejected(arguments, parameters, message):
    with pytest.raises(RulesError, match=message):
        generate(*arguments, **parameters)
