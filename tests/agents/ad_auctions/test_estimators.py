"""The estimators on cases with known answers. The lab's tests score them on whole games."""

import numpy as np
import pytest

from bidhall.ad_auctions import ADS, PRESETS, PRODUCTS, QUERIES, Bid, BidBundle, QueryReport, Report, Setup
from bidhall.errors import AgentError
from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.estimators.users import resample_particles

QUERY = QUERIES.index("flat:tv")


def create_setup(preset="2010"):
    return Setup(0, 4, 0, 60, QUERIES, PRODUCTS, 300, "flat", "tv", 1.0, 0, PRESETS[preset])


def create_observations(positions, days=1, *, bid=1.5, price=1.2, preset="2010"):
    """Return `days` observations with the same result on every query for seat 0, which has no limit."""
    observer = estimators.Observer(create_setup(preset))
    observer.sent(0, BidBundle(dict.fromkeys(QUERIES, Bid(bid))))
    ads = tuple(position and "pg:tv" for position in positions)
    query_report = QueryReport(1000, 0, 100, 100 * price, 30, 300.0, positions[0], positions, ads)
    return [observer.read(Report(day, 0.0, dict.fromkeys(QUERIES, query_report))) for day in range(days)]


def run_estimator(estimator_class, observations):
    estimator = estimator_class(create_setup())
    for observation in observations:
        estimator.observe(observation)
    return estimator


@pytest.mark.parametrize("preset", PRESETS)
def test_positions_give_ranking_and_dropout_time(preset):
    # Seat 2 led for 40% of the day. Seat 0 was second and then first, and seat 1 third and then second.
    ranking = create_observations((1.4, 2.4, 1.0, None), preset=preset)[0].ranking
    assert ranking.ranks[QUERY].tolist() == [1, 2, 0, np.inf]
    assert ranking.stays[QUERY, :3] == pytest.approx([1, 1, 0.4], abs=0.06)
    assert ranking.searches[QUERY] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize(
    "estimator_class", [estimators.GridBids, estimators.ParticleBids, estimators.AveragedBids]
)
def test_bid_estimates_respect_price_and_own_bid(estimator_class):
    _, below, above, _ = run_estimator(estimator_class, create_observations((2.0, 3.0, 1.0, 4.0), 8)).bids(7)[
        QUERY
    ]
    assert below == pytest.approx(1.2, rel=0.05)
    assert above > 1.5


@pytest.mark.parametrize("predictor", sorted(set(estimators.PREDICTORS) - {"historical"}))
def test_predicted_prices_decrease_by_slot_and_track_observed_price(predictor):
    cheap, expensive = (
        run_estimator(
            estimators.PREDICTORS[predictor],
            create_observations((1.0, 2.0, 3.0, 4.0), 10, bid=3, price=price),
        ).prices(11)
        for price in (1.2, 2.4)
    )
    assert (np.diff(expensive) <= 0).all()
    assert (cheap[QUERY, 0], expensive[QUERY, 0]) == pytest.approx((1.2, 2.4), rel=0.25)


def test_reserve_estimate_equals_price_of_last_seat():
    assert create_observations((2.0, 1.0, None, None), price=1.05)[0].reserves[QUERY] == pytest.approx(1.05)


def test_ad_and_limit_estimates_repeat_observations():
    days = create_observations((1.4, 2.4, 1.0, None), 6)
    assert ADS[run_estimator(estimators.CountedAds, days).ads()[QUERY, 1]] == "pg:tv"
    assert run_estimator(estimators.RecentLimits, days).stays(7)[QUERY, 1:3] == pytest.approx(
        [1, 0.4], abs=0.06
    )


def test_resampling_is_proportional_within_each_row():
    indices = resample_particles(np.array([[0.0, 3, 1, 0], [5, 0, 0, 0]]), np.random.default_rng(0))
    assert indices.tolist() == [[1, 1, 1, 2], [4, 4, 4, 4]]


def test_calibrated_window_corrects_planner_bias():
    window = estimators.CalibratedWindow(create_setup(), 0.3)
    query_report = QueryReport(0, 0, 0, 0.0, 20, 0.0, None, (), ())
    for day in range(25):
        window.set_expected_demand(day, 40)
        window.observe(Report(day, 0.0, {"*:*": query_report}))
    assert window.plan_demand(25, 20) == pytest.approx(40, rel=0.05)


def test_priors_round_trip_through_file(tmp_path):
    file = tmp_path / "priors.json"
    estimators.load_priors("2009").save(file)
    assert estimators.load_priors(file) == estimators.load_priors("2009") != estimators.load_priors("none")


def test_invalid_priors_error_names_file_and_field(tmp_path):
    file = tmp_path / "priors.json"
    file.write_text('{"stay": 2}', encoding="utf-8")
    with pytest.raises(AgentError, match=r"priors\.json does not hold priors.*stay"):
        estimators.load_priors(file)
