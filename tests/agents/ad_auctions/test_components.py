import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.ad_auctions import PRESETS, PRODUCTS, QUERIES, Report, Setup
from bidhall_agents.ad_auctions.pacing import SalesWindow
from bidhall_agents.ad_auctions.planners import PLANNERS, Menu, Penalty, compute_totals, solve_greedy
from bidhall_agents.ad_auctions.value import ClickValues

SETUP = Setup(0, 8, 0, 60, QUERIES, PRODUCTS, 300, "flat", "tv", 1.0, 0, PRESETS["2010"])


def create_random_menu(seed, queries=4, options=6):
    rng = np.random.default_rng(seed)
    demand = np.sort(rng.uniform(0, 60, (queries, options)))
    demand[:, 0] = 0
    prices = np.sort(rng.uniform(1, 8, demand.shape))
    return Menu(demand, demand * rng.uniform(10, 14, (queries, 1)), demand * prices)


def test_click_value_is_conversion_probability_times_revenue():
    values = ClickValues(SETUP)
    click_value, ads = (dict(zip(QUERIES, part, strict=True)) for part in (values.per_click(), values.ads))
    assert click_value["pg:dvd"] == pytest.approx(0.89 * 0.36 * 10)
    assert click_value["flat:tv"] == pytest.approx(0.89 * (0.36 * 1.6 / (0.36 * 1.6 + 0.64)) * 14)
    assert [ads[query] for query in ("*:*", "pg:*", "*:dvd", "pg:dvd")] == [
        "flat:tv",
        "pg:tv",
        "flat:dvd",
        "pg:dvd",
    ]


@pytest.mark.parametrize("used", [0, 250, 400])
def test_sales_formula_matches_numerical_integration(used):
    window, sales = SalesWindow(SETUP), 0.0
    for _ in range(4000):
        sales += 0.1 * window.compute_discount(used + sales)
    assert window.compute_sales(400, used) == pytest.approx(sales, rel=1e-3)
    assert window.compute_demand(sales, used) == pytest.approx(400, rel=1e-3)


def test_window_uses_expected_sales_until_reported():
    window = SalesWindow(SETUP)
    window.set_expected_demand(0, 20)
    assert (window.get_used_capacity(0), window.get_recent_sales(1), window.compute_target(1)) == (
        240,
        [60, 60, 60, 20],
        100,
    )
    window.observe(Report(0, 0.0, {}))
    assert window.get_recent_sales(1) == [60, 60, 60, 0]


@pytest.mark.parametrize("planner", PLANNERS)
def test_planner_is_within_3_percent_of_optimum(planner):
    planner_profit = optimal_profit = 0
    all_plans = np.array(list(itertools.product(range(6), repeat=4)))
    for seed in range(30):
        menu, penalty = create_random_menu(seed), Penalty(SalesWindow(SETUP), 200 + 5 * seed, 4.0)
        optimal_profit += penalty.compute_profit(*np.array(menu)[:, range(4), all_plans].sum(axis=2)).max()
        planner_profit += penalty.compute_profit(*compute_totals(menu, PLANNERS[planner](menu, penalty)))
    assert 0.97 * optimal_profit < planner_profit <= optimal_profit + 1e-6


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.floats(0, 300))
def test_greedy_solution_does_not_exceed_demand(seed, demand):
    menu = create_random_menu(seed)
    assert compute_totals(menu, solve_greedy(menu, demand))[0] <= demand + 1e-9
