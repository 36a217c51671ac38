import math

import pytest
from hypothesis import assume, given, settings

from bidhall.winner_determination import Auction, Bid
from bidhall_theory.winner_determination import Forecast, generate
from bidhall_theory.winner_determination.features import compute_features
from bidhall_theory.winner_determination.packing import SetPacking
from tests.sdk.winner_determination.support import generate_auctions


def test_features_of_triangle_with_pendant_bid():
    bids = (Bid(2.0, (0, 1)), Bid(2.0, (1, 2)), Bid(2.0, (0, 2, 3)), Bid(0.1, (3, 4)))
    expected = {
        "log bids": math.log10(4),
        "log goods per bid max": math.log10(1 + 3),
        "log bids per good mean": math.log10(1 + 9 / 5),
        "edge density": 4 / 6,
        "degree min": 1 / 3,
        "clustering": (1 + 1 + 1 / 3 + 0) / 4,
        "log path length": math.log10(8 / 6),
        "log eccentricity min": math.log10(1 + 1),
        "log eccentricity max": math.log10(1 + 2),
        "log slack L1": math.log10(1 + 2),
        "slack L2": 1,
        "slack max": 0.5,
        "greedy gap": 1 - 2.1 / 3.05,
    }
    features = compute_features(SetPacking(Auction(5, bids)))
    assert {name: features[name] for name in expected} == pytest.approx(expected)


def test_features_ignore_price_unit_and_dominated_bids():
    auction = generate("regions", 30, 60)
    bids = [Bid(bid.price * factor, bid.goods) for factor in (1000, 900) for bid in auction.bids]
    features = compute_features(SetPacking(Auction(30, tuple(bids), auction.dummies)))
    assert features == pytest.approx(compute_features(SetPacking(auction)), abs=0.05)


@settings(max_examples=50)
@given(generate_auctions())
def test_features_and_forecast_are_always_finite(auction):
    assume(packing := SetPacking(auction))
    assert all(map(math.isfinite, compute_features(packing).values()))
    assert all(0 < seconds < math.inf for seconds in Forecast.load().seconds(auction).values())
