import subprocess
import sys
from functools import cache
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.pacing import Report, Turn
from bidhall_agents.pacing import AGENTS
from bidhall_agents.pacing.encoding import BID_STEPS, RATES, DiscreteEncoding, PacingEncoding
from bidhall_agents.pacing.initial_bid import compute_initial_bid, estimate_cost_per_click
from bidhall_games import Referee, get_game_type, play
from bidhall_games.record import Player

EXPECTED_CLICKS_RULES = {"score": "expected_clicks"}
TYPICAL_DAY_RULES = {"volume_spread": 0, "price_spread": 0, "traffic_drift": 0, "price_drift": 0}


@cache
def play_solo_games(agent):
    return [play("pacing", [agent], seed, EXPECTED_CLICKS_RULES) for seed in range(100, 130)]


def get_mean_solo_score(agent):
    return fmean(record.scores[0] for record in play_solo_games(agent))


def create_setup(rules, seats=1):
    return Referee(get_game_type("pacing"), [Player("a")] * seats, 0, rules).setups[0]


def test_champion_approaches_bound_and_has_highest_solo_score():
    assert fmean(record.figures[0]["share_of_bound"] for record in play_solo_games("champion")) > 0.99
    assert max(AGENTS, key=get_mean_solo_score) == "champion"


def test_champion_wins_and_learners_beat_baseline_in_shared_game():
    means = np.mean(
        [play("pacing", list(AGENTS), seed, EXPECTED_CLICKS_RULES).scores for seed in range(30)], axis=0
    )
    scores = dict(zip(AGENTS, means, strict=True))
    assert max(scores, key=scores.get) == "champion"
    assert min(scores["dqn"], scores["ddpg"]) > 1.05 * scores["feedback"]


@pytest.mark.parametrize("agent", ["pid", "dqn", "ddpg"])
def test_bid_control_beats_feedback_baseline(agent):
    assert get_mean_solo_score(agent) > 1.02 * get_mean_solo_score("feedback")


def test_feedback_keeps_bid_constant_and_throttles_until_day_ends():
    record = play("pacing", ["feedback,markup=1.5"], 1)
    slots = record.tables()["slots"].columns
    assert len(set(slots["bid"])) == 1 and slots["rate"].min() < 0.7
    assert slots["budget_left"][-8] > 0 and slots["budget_left"][-1] < 0.01 * 487_500


@pytest.mark.parametrize(
    ("seats", "share"), [(1, 1 / 100), (1, 1 / 16), (1, 1 / 2), (4, 1 / 16), (8, 1 / 16)]
)
def test_initial_bid_approximately_spends_budget_on_typical_day(seats, share):
    rules = TYPICAL_DAY_RULES | {"auctions": 20_000, "budget": share * 20_000 * 78}
    bid = compute_initial_bid(create_setup(rules, seats))
    budgets_left = [
        play("pacing", [f"fixed,bid={bid * factor}"] * seats, 1, rules).history["left"][-1].mean()
        for factor in (0.8, 1.25)
    ]
    assert budgets_left[0] > 0.05 * rules["budget"] and budgets_left[1] < 0.001 * rules["budget"]


@pytest.mark.parametrize("seats", [1, 2, 4, 8])
def test_cost_per_click_matches_estimate(seats):
    record = play("pacing", ["feedback"] * seats, 1, TYPICAL_DAY_RULES | {"auctions": 20_000})
    cost = record.figures[0]["spend"] / record.figures[0]["expected_clicks"]
    assert cost == pytest.approx(
        estimate_cost_per_click(record.history["bids"][0, 0], create_setup({}, seats)), rel=0.07
    )


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {
            "slots": st.sampled_from([1, 2, 7, 96]),
            "auctions": st.sampled_from([1, 30, 2000]),
            "budget": st.sampled_from([1e-12, 1, 5000, 1e15]),
            "mean_price": st.sampled_from([1e-9, 78, 1e9]),
            "click_rate": st.sampled_from([1e-6, 0.003, 1]),
            "jump_weight": st.sampled_from([0, 0.5, 1e6]),
            "traffic": st.sampled_from([[1], [1e-6, 1e9], [1e9, 1e-6]]),
        }
    )
)
def test_every_agent_plays_under_extreme_rules(rules):
    record = play("pacing", list(AGENTS), 1, rules)
    assert not record.faults and np.isfinite(record.scores).all()


def test_encodings_map_controls_to_bid_and_rate():
    setup = create_setup({})
    initial_bid = compute_initial_bid(setup)
    continuous = PacingEncoding(setup)
    bids = [continuous.answer(controls) for controls in ([1, 1], [-1, 0], [-1, -1])]
    assert [(bid.amount / initial_bid, bid.rate) for bid in bids] == [(2, 1), (1, 0.5), (0.5, 0)]

    scores = np.zeros(DiscreteEncoding.action_size)
    scores[[BID_STEPS.index(-5), len(BID_STEPS) + RATES.index(30)]] = 7
    bid = DiscreteEncoding(setup).answer(scores)
    assert (bid.amount / initial_bid, bid.rate) == pytest.approx((0.95, 0.3))


def test_observation_is_budget_cost_per_click_and_time():
    setup = create_setup({"traffic": [1]})
    cost = 0.55 * compute_initial_bid(setup)
    report = Report(100, 0, 0.5, cost)
    observation = PacingEncoding(setup).observe(Turn(72, setup.budget / 8, report, report))
    assert observation == pytest.approx([-2 * np.log(2), 2 * np.log(2), 0.5])


def test_learned_agents_load_without_pytorch():
    code = "import sys, bidhall_agents.pacing.learned; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
