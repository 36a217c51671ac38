import numpy as np
import pytest

from bidhall.ad_auctions import QUERIES
from bidhall_agents.ad_auctions.champion import Champion
from bidhall_agents.ad_auctions.estimators import PREDICTORS
from bidhall_agents.ad_auctions.hybrid import Hybrid
from bidhall_agents.ad_auctions.value import LEVELS
from bidhall_games import play

OPPONENTS = ["shade", "starter", "genetic", "equate-roi", "risk-adaptive"]
SHORT_RULES = {"days": 8}


def collect_bundles(agent, rules=SHORT_RULES):
    record = play("ad-auctions", [agent, *OPPONENTS], 3, rules)
    assert not record.faults
    return [day[0] for day in record.actions()]


@pytest.mark.parametrize("agent", ["tactex", "champion"])
def test_planner_sales_are_periodic_and_peak_on_last_day(agent):
    record = play("ad-auctions", [agent, *OPPONENTS], 3)
    sales, capacity = record.history["accounts.sales"][:, 0], record.instance["advertisers"][0]["capacity"]
    assert np.corrcoef(sales[20:-5], sales[25:])[0, 1] > 0.3
    assert sales[-5:].sum() > 1.2 * capacity
    assert sales[-1] > 2 * sales.mean()


@pytest.mark.parametrize(
    ("agent", "changes"),
    [
        ("tactex", ["bids=grid", "bids=particles", "bids=naive", "priors=none", "priors=2009", "noise=0.2"]),
        ("tactex", [f"{switch}=false" for switch in ("users", "rival_limits", "rival_ads", "parameters")]),
        ("tactex", ["targeted=false", "limits=false", "multi_day=false"]),
        ("attac", [f"predictor={name}" for name in PREDICTORS if name != "learned"]),
        ("champion", [f"{switch}=false" for switch in ("limits", "remember", "ledger", "rivals")]),
    ],
)
def test_bids_are_deterministic_and_each_switch_changes_them(agent, changes):
    default_bundles = collect_bundles(agent)
    assert collect_bundles(agent) == default_bundles
    assert [change for change in changes if collect_bundles(f"{agent},{change}") == default_bundles] == []


@pytest.mark.parametrize("seed", range(4))
def test_champion_estimates_minimum_bids_of_clicked_queries(seed):
    champion = Champion()
    record = play("ad-auctions", [champion, "shade,alpha=0"], seed, {"days": 20})
    effects = np.array([record.instance["advertisers"][0]["effect"][query] for query in QUERIES])
    minimum_bids = (
        np.take(record.instance["regular_reserve"], LEVELS) / effects ** record.instance["squashing"]
    )
    metrics = {name: record.history[f"tallies.{name}"][:-2, 0] for name in ("clicks", "promoted_impressions")}
    clicked = ((metrics["clicks"] > 0) & (metrics["promoted_impressions"] == 0)).any(axis=0)
    assert clicked.sum() >= 3
    assert champion.features.reserves.bids[0, clicked] == pytest.approx(minimum_bids[clicked], rel=1e-4)


def test_hybrid_plays_shade_until_forecasts_are_accurate():
    rules, hybrid = {"days": 20}, Hybrid()
    shaded, played = collect_bundles("shade", rules), collect_bundles(hybrid, rules)
    assert collect_bundles("hybrid,tolerance=0", rules) == shaded
    assert hybrid.has_switched
    assert played[:3] == shaded[:3]
    assert played[-1].limit is not None
