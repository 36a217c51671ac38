import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bidhall.pacing.rules import HOURLY_TRAFFIC
from bidhall_games import Seating, play
from bidhall_games.pacing.days import compute_typical_traffic, generate_day
from bidhall_games.pacing.offline_optimum import compute_offline_optimum
from bidhall_games.pacing.settings import parse_settings


def create_day(seed=1, seats=2, **settings):
    rules, pinned, _ = parse_settings(settings)
    return generate_day(rules, pinned, Seating(seed, "abcdefgh"[:seats]))


@pytest.mark.parametrize("mean", [63, 93])
def test_prices_and_click_rates_match_ipinyou_statistics(mean):
    day = create_day(instance={"price_level": mean / 78, "volume": 1})
    assert 0 <= day.prices.min() < 5 and 290 < day.prices.max() <= 300
    assert day.prices.mean() == pytest.approx(mean, rel=0.015)
    assert day.click_rates.mean() == pytest.approx(0.003, rel=0.01)
    log_values = np.log([day.prices.clip(min=1), *day.click_rates])
    assert log_values[1].std() == pytest.approx(0.4, abs=0.01)
    assert np.corrcoef(log_values)[1, [0, 2]] == pytest.approx([0.27, 0.5], abs=0.015)


def test_traffic_follows_hourly_profile_for_any_slot_count():
    steady = create_day(traffic_drift=0, volume_spread=0)
    by_hour = np.diff(steady.starts[::4])
    assert by_hour / 1000 == pytest.approx(HOURLY_TRAFFIC, abs=0.3)
    thirds = compute_typical_traffic(parse_settings({"slots": 3, "traffic": [1, 5]}).rules)
    assert thirds == pytest.approx([1 / 9, 3 / 9, 5 / 9])


def test_each_day_has_its_own_volume_price_and_drift():
    days = [create_day(seed, auctions=5000) for seed in range(40)]
    volumes, levels = ([day.instance[name] for day in days] for name in ("volume", "price_level"))
    assert 0.7 <= min(volumes) < 0.8 and 1.2 < max(volumes) <= 1.3
    assert 63 <= 78 * min(levels) < 68 and 88 < 78 * max(levels) <= 93
    assert [len(day.prices) / 5000 for day in days] == pytest.approx(volumes, abs=0.06)
    assert np.std([day.starts[48] / day.starts[-1] for day in days]) > 0.025


def test_seat_draws_do_not_depend_on_seat_count():
    alone, with_rivals = create_day(seats=1, auctions=500), create_day(seats=8, auctions=500)
    assert (alone.prices == with_rivals.prices).all() and (
        alone.click_thresholds == with_rivals.click_thresholds
    ).all()
    assert (alone.click_rates[0] == with_rivals.click_rates[0]).all()


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 100)), min_size=1, max_size=60), st.floats(0.5, 900)
)
def test_offline_bound_matches_linear_program(auctions, budget):
    prices, rates = (np.array(auctions) / [1, 100]).T
    best = -linprog(-rates, [prices], [budget], bounds=(0, 1)).fun
    assert compute_offline_optimum(prices, rates, budget).bound == pytest.approx(best, abs=1e-6)


def test_offline_optimal_bid_reaches_bound():
    [best] = play("pacing", ["fixed"], 4).tables()["hindsight"].columns["best_bid"]
    [figures] = play("pacing", [f"fixed,bid={best}"], 4).figures
    assert figures["share_of_bound"] == pytest.approx(1, abs=1e-3)
