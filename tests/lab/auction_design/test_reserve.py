import json
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.auction_design import second_price
from bidhall_lab.auction_design.reserve import recommend_reserve
from bidhall_lab.auction_design.sales import PastAuctions, ValueSample
from bidhall_lab.errors import LabError
from bidhall_theory.auction_design import Exponential, Pareto, expected_revenue

amounts = st.integers(0, 8).map(float)


def write_log(bids):
    """Write `bids` to a CSV file, each after a lower bid from the same bidder, and return its path."""
    rows = [
        f"{lot},{bidder},{share * bid:.4f}\n"
        for (lot, bidder), bid in np.ndenumerate(bids)
        for share in (0.5, 1)
    ]
    Path("log.csv").write_text("Auction ID,Bidder,Bid\n" + "".join(rows))
    return "log.csv"


@given(st.lists(st.tuples(amounts, amounts), min_size=1, max_size=4), amounts, amounts)
def test_profits_match_simulated_auctions(pairs, reserve, cost):
    def simulate_profit(auctions):
        sales = map(second_price(reserve).run, auctions)
        return fmean(0 if sale.winner is None else sale.price - cost for sale in sales)

    second, first = np.sort(pairs).T
    assert PastAuctions(first, second, cost).compute_profits(np.array([reserve])) == pytest.approx(
        [simulate_profit(pairs)]
    )
    assert ValueSample(first, 3, cost).compute_profits(np.array([reserve])) == pytest.approx(
        [simulate_profit(product(first, repeat=3))]
    )


@pytest.mark.parametrize(("cost", "best"), [(0, 50), (40, 70)])
def test_reserve_and_gain_match_uniform_closed_form(cost, best):
    report = recommend_reserve(np.random.default_rng(0).uniform(0, 100, 100_000), cost=cost, bidders=1)
    assert report.reserve == pytest.approx(best, abs=3)
    assert report.low < (best - cost) * (1 - best / 100) < report.high < report.low + 0.7


def test_outlier_does_not_set_reserve():
    assert all(recommend_reserve([*range(1, 60), 10**6], seed=seed).reserve < 60 for seed in range(5))


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize(("bidder", "rows"), [(Exponential(10), 12), (Pareto(1.3, 10), 120)])
def test_interval_covers_true_gain(bidder, rows, logged):
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(40):
        values = bidder.sample(rng, 2 * rows)
        report = recommend_reserve(write_log(values.reshape(-1, 2)) if logged else values, current=2)
        new, old = (expected_revenue(second_price(reserve), [bidder] * 2) for reserve in (report.reserve, 2))
        covered_count += report.low <= new - old <= report.high
    assert covered_count >= 35


def test_log_is_replayed_by_auction_in_any_row_order():
    log = Path(write_log(np.tile([9.0, 4.0], (30, 1)) + np.arange(30)[:, None] / 1000))
    report = recommend_reserve(log)
    assert (report.unit, report.data()["held_out"]) == ("auctions", 10)
    assert report.current_profit == pytest.approx(4, abs=0.03)
    assert report.reserve == pytest.approx(9, abs=0.01)
    header, *rows = log.read_text().splitlines()
    log.write_text("\n".join([header, *reversed(rows)]))
    assert recommend_reserve(log).data() == report.data()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([1, 2, 3], {}, "at least 6 values, but there are 3"),
        ([1, float("nan")], {}, "value 1 is nan"),
        ([[1, 2]], {}, "a flat list"),
        (range(9), {"bidders": 0}, "bidders must be from 1 to 100, not 0"),
        (range(9), {"cost": float("nan")}, "cost must be from 0 to"),
        ("absent.csv", {}, "cannot read absent.csv"),
    ],
)
def test_invalid_argument_error_names_argument(source, options, message):
    with pytest.raises(LabError, match=message):
        recommend_reserve(source, **options)


def test_command_prints_assumptions_and_writes_outputs(run_cli):
    Path("values.csv").write_text("\n".join(map(str, range(3000))))
    text = run_cli("lab reserve values.csv --plot curve.html --csv curve.csv").stdout
    assert "The gain is statistically significant" in text
    assert "each auction has 2 bidders" in text and "independent draws" in text
    assert Path("curve.html").exists() and "reserve,fitted,held_out" in Path("curve.csv").read_text("utf-8")
    assert "would overwrite" in run_cli("lab reserve values.csv --csv values.csv").stderr


def test_real_proxy_bids_count_once_for_each_bidder(run_cli, shared):
    Path("ebay.csv").write_bytes((shared / "data/bids/ebay_bids.csv").read_bytes())
    result = json.loads(run_cli("lab reserve ebay.csv --json").stdout)
    assert (result["unit"], result["fitted"] + result["held_out"]) == ("auctions", 627)
    assert "5,171 in all" in " ".join(result["notes"]) and "3 different items" in " ".join(result["notes"])
    assert any("hides its winner's true maximum" in assumption for assumption in result["assumptions"])
