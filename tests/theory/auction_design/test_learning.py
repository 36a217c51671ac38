"""Auctions optimized on samples, checked by running them on every combination of the samples."""

from itertools import combinations_with_replacement, product
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.auction_design import Auction, Curve, second_price
from bidhall_theory.auction_design import Demand, iron_demand, myerson
from bidhall_theory.auction_design.levels import optimize_levels
from bidhall_theory.auction_design.reserves import find_best_reserve
from tests.sdk.auction_design.strategies import auctions

sample_lists = st.lists(
    st.lists(st.integers(0, 12).map(lambda n: n / 3), min_size=1, max_size=4), min_size=1, max_size=3
)


def compute_mean_revenue(auction, samples):
    return fmean(auction.run(bids).price for bids in product(*samples))


def build_demands(samples):
    return list(map(Demand.of, samples))


@given(sample_lists)
def test_best_reserve_matches_exhaustive_search(samples):
    best = max(compute_mean_revenue(second_price(reserve / 6), samples) for reserve in range(26))
    assert compute_mean_revenue(
        second_price(find_best_reserve(build_demands(samples))), samples
    ) == pytest.approx(best)


def test_guard_prevents_outlier_from_setting_reserve():
    demand = Demand.of([4, 5, 6, 7, 1000])
    assert (find_best_reserve([demand]), find_best_reserve([demand], guard=0.4)) == (1000, 4)
    assert demand.truncate_tail(0.4).prices.tolist() == [4, 5, 6, 7]
    assert demand.truncate_tail(2).prices.tolist() == [4]


@given(sample_lists.flatmap(lambda drawn: st.tuples(st.just(drawn), auctions(len(drawn)))))
def test_empirical_myerson_maximizes_sample_revenue(case):
    samples, rival = case
    best = compute_mean_revenue(myerson(build_demands(samples)), samples)
    assert best >= compute_mean_revenue(rival, samples) - 1e-9
    assert (
        best >= compute_mean_revenue(second_price(find_best_reserve(build_demands(samples))), samples) - 1e-9
    )


def test_simplification_keeps_reserve_and_high_curvature_vertices():
    values = np.concatenate([np.linspace(1, 1.2, 500), np.linspace(2, 2.2, 100)])
    simplified = iron_demand(Demand.of(values)).reduce_vertices(3)
    assert len(simplified.virtual_values) == 3 and {1, 2} < set(simplified.demand.prices.tolist())


@settings(max_examples=40)
@given(sample_lists, st.integers(1, 3))
def test_level_thresholds_are_locally_optimal(samples, level_count):
    auction = optimize_levels(build_demands(samples), level_count)
    assert all(score in range(-1, level_count) for curve in auction.curves for _, score in curve.points)
    for bidder, bidder_samples in enumerate(samples):
        for starts in combinations_with_replacement([*sorted(set(bidder_samples)), 99], level_count):
            curves = [
                *auction.curves[:bidder],
                Curve.steps(starts, range(level_count)),
                *auction.curves[bidder + 1 :],
            ]
            assert (
                compute_mean_revenue(Auction(curves), samples)
                <= compute_mean_revenue(auction, samples) + 1e-9
            )
