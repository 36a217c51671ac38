import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from bidhall.auction_design import Auction, Curve, second_price
from bidhall.errors import ActionError, RulesError
from bidhall_theory.auction_design import (
    Exponential,
    LogNormal,
    Mixture,
    Pareto,
    Uniform,
    Weibull,
    expected_revenue,
    iron_demand,
    optimal_auction,
    optimal_revenue,
)
from bidhall_theory.auction_design.revenue import compute_win_probabilities
from tests.sdk.auction_design.strategies import auctions

UNIT_UNIFORM = Uniform(0, 1)
IRREGULAR = Mixture((Uniform(0, 3), Uniform(3, 8)), (0.75, 0.25))
simple_distributions = st.one_of(
    st.builds(lambda low, width: Uniform(low, low + width), st.floats(0, 3), st.floats(0.01, 3)),
    st.builds(Exponential, st.floats(0.1, 3)),
    st.builds(Weibull, st.floats(1, 20), st.floats(0.1, 3)),
    st.builds(LogNormal, st.floats(0.1, 3), st.floats(0.001, 2.5)),
    st.builds(Pareto, st.floats(1.01, 10), st.floats(0.1, 3), st.floats(0, 2)),
)
distributions = simple_distributions | st.builds(
    Mixture, st.tuples(simple_distributions, simple_distributions), st.tuples(st.just(1), st.floats(0.01, 1))
)
markets = st.lists(distributions, min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("bidders", "optimum"),
    [
        ([UNIT_UNIFORM], 1 / 4),
        ([UNIT_UNIFORM] * 2, 5 / 12),
        ([UNIT_UNIFORM] * 3, 17 / 32),
        ([Exponential(1)], 0.367879),
        ([Exponential(1)] * 2, 0.668091),
        ([Exponential(1)] * 3, 0.917231),
        ([UNIT_UNIFORM, Uniform(0, 2)], 31 / 48),
        ([Uniform(0, high) for high in range(1, 6)], 2.297617),
        ([IRREGULAR] * 3, 2.374867),
        ([Pareto(1.1, 1, 1)] * 2, 2.2 / 1.2),  # no reserve binds, so it is the mean of the lower value
    ],
)
def test_known_optimal_revenues(bidders, optimum):
    assert optimal_revenue(bidders) == pytest.approx(optimum, abs=1e-6)
    assert expected_revenue(optimal_auction(bidders), bidders) == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        (Uniform(1, 3), stats.uniform(1, 2)),
        (Exponential(2), stats.expon(scale=2)),
        (Weibull(1.3, 2), stats.weibull_min(1.3, scale=2)),
        (LogNormal(2, 1.4), stats.lognorm(1.4, scale=2)),
        (Pareto(1.2, 2, 0.5), stats.lomax(1.2, 0.5, 2)),
    ],
)
def test_samples_and_second_price_revenue_agree_with_scipy(distribution, reference):
    assert stats.kstest(distribution.sample(np.random.default_rng(0), 2000), reference.cdf).pvalue > 0.01
    revenue_above_reserve = integrate.quad(
        lambda value: 3 * reference.sf(value) ** 2 - 2 * reference.sf(value) ** 3, 1.5, reference.support()[1]
    )[0]
    expected = 1.5 * (1 - reference.cdf(1.5) ** 3) + revenue_above_reserve
    assert expected_revenue(second_price(1.5), [distribution] * 3) == pytest.approx(expected, rel=1e-7)


def test_ironing_flattens_interval_of_decreasing_virtual_values():
    # The virtual value is 2v − 4 below 3 and 2v − 8 above. The two parabolas' common tangent has this slope.
    flat = 3 - 5**0.5
    (prices, _), virtual_values = iron_demand(IRREGULAR.build_demand(8001))
    assert prices[0] == pytest.approx(2, abs=0.01)
    widest = np.diff(prices).argmax()
    assert prices[widest : widest + 2] == pytest.approx([2 + flat / 2, 4 + flat / 2], abs=0.01)
    assert virtual_values == pytest.approx(2 * prices - np.where(prices < 3, 4, 8), abs=0.01)


def test_ironing_beats_every_reserve():
    bidders = [Mixture((Uniform(1, 1.1), Uniform(3, 3.1)), (0.8, 0.2))] * 2
    best = max(expected_revenue(second_price(reserve), bidders) for reserve in np.linspace(0, 3.1, 63))
    assert expected_revenue(optimal_auction(bidders), bidders) > 1.2 * best


@settings(max_examples=15)
@given(auctions(3))
def test_integrals_match_simulated_auctions(auction):
    bidders, rng, count = [Uniform(0, 4), IRREGULAR, Exponential(1.5)], np.random.default_rng(1), 6000
    bids = np.transpose([bidder.sample(rng, count) for bidder in bidders])
    prices = [auction.run(row).price for row in bids.tolist()]
    assert expected_revenue(auction, bidders) == pytest.approx(
        np.mean(prices), abs=4 * stats.sem(prices) + 2e-3
    )
    wins = [auction.run([first, 2.5, third]).winner == 1 for first, _, third in bids[:2000].tolist()]
    probability = compute_win_probabilities(auction, bidders, [np.array([2.5])] * 3)[1][0]
    assert probability == pytest.approx(np.mean(wins), abs=0.04)


@settings(max_examples=100)
@given(markets.flatmap(lambda bidders: st.tuples(st.just(bidders), auctions(len(bidders)))))
def test_no_auction_exceeds_optimal_revenue(case):
    bidders, auction = case
    assert 0 <= expected_revenue(auction, bidders) / optimal_revenue(bidders) < 1 + 5e-6


@settings(max_examples=60)
@given(markets, st.sampled_from([0, 1e-15, 1e-9, 1e-3]))
def test_myerson_reaches_optimum_and_no_perturbation_exceeds_it(bidders, perturbation):
    curves = [
        Curve([(value, score + perturbation * value) for value, score in curve.points], perturbation)
        for curve in optimal_auction(bidders).curves
    ]
    share = expected_revenue(Auction(curves), bidders) / optimal_revenue(bidders)
    assert (0.9 if perturbation else 1 - 1e-4) < share < 1 + 5e-6


@pytest.mark.parametrize(("offset", "slope"), [(0, 1e-18), (0, 1e18), (1e17, 1), (1, 1e-12), (5, 1e-300)])
def test_integral_is_accurate_for_extreme_scores(offset, slope):
    flat = offset + slope * 1e40 == offset  # then the first bidder to meet the reserve pays it
    revenue = expected_revenue(Auction([Curve([(0.5, offset)], slope)]), [UNIT_UNIFORM] * 2)
    assert revenue == pytest.approx(3 / 8 if flat else 5 / 12, rel=1e-9)


def test_untruthful_auction_is_rejected():
    with pytest.raises(ActionError, match="not monotone"):
        expected_revenue(Auction([Curve([(0, 1), (1, 0)])]), [UNIT_UNIFORM])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pareto(1, 1), "the shape of Pareto must be from 1.01"),
        (lambda: Uniform(2, 1), "the low of Uniform"),
        (lambda: Exponential(float("nan")), "the mean of Exponential"),
        (lambda: Mixture((UNIT_UNIFORM,), (1, 2)), "a weight for each"),
        (lambda: optimal_revenue([]), "at least one bidder"),
        (lambda: expected_revenue(second_price(), []), "at least one bidder"),
    ],
)
def test_invalid_market_is_rejected(call, message):
    with pytest.raises(RulesError, match=message):
        call()
