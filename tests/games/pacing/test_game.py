import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.pacing import Agent, Bid
from bidhall_games import Record, Referee, get_game_type, play, verify
from bidhall_games.contract import check_game
from bidhall_games.record import Player
from bidhall_games.tables import filter_visible_tables

SMALL_RULES = {"auctions": 3000, "slots": 12}


class ScriptedBidAgent(Agent):
    """Cycles through `actions`, and records the messages that it receives."""

    def __init__(self, *actions):
        self.actions, self.turns = actions, []

    def act(self, turn):
        self.turns.append(turn)
        return self.actions[turn.slot % len(self.actions)]

    def refused(self, message):
        self.message = message

    def finish(self, result):
        self.result = result


def create_log(*auctions):
    return dict(zip(("clicks", "prices", "click_rates"), map(list, zip(*auctions, strict=True)), strict=True))


def play_slot(auctions, bids, budget=1000):
    """Play `auctions` in one slot with `bids`, and return each seat's impressions, clicks and spend."""
    rules = {"scenario": create_log(*auctions), "slots": 1, "budget": budget}
    record = play("pacing", [ScriptedBidAgent(bid) for bid in bids], 1, rules)
    return [(row["impressions"], row["clicks"], row["spend"]) for row in record.figures]


def test_offer_at_or_above_market_price_wins_and_pays_market_price():
    assert play_slot([(1, 49, 0.5), (0, 50, 0.5), (1, 51, 0.5), (1, 30, 0.25)], [Bid(100)]) == [(2, 1, 99)]


@pytest.mark.parametrize(("price", "paid"), [(10, 40), (45, 45)])
@pytest.mark.parametrize("bids", [(100, 80, 60), (60, 80, 100), (60, 100, 80), (100, 60, 80)])
def test_highest_offer_pays_second_price(bids, price, paid):
    results = play_slot([(1, price, 0.5)], map(Bid, bids))
    assert results == [(1, 1, paid) if bid == 100 else (0, 0, 0) for bid in bids]


def test_campaign_skips_unaffordable_impressions_and_buys_later_ones():
    auctions = [(0, 60, 1), (1, 60, 1), (0, 40, 1), (1, 1, 1)]
    assert play_slot(auctions, [Bid(500)], budget=100) == [(2, 0, 100)]


def test_campaign_without_budget_does_not_raise_rival_price():
    assert play_slot([(0, 100, 1), (1, 5, 1)], [Bid(1e9), Bid(90)], budget=100) == [(1, 0, 100), (1, 1, 5)]


def test_zero_bid_or_rate_does_not_win_free_impression():
    assert play_slot([(1, 0, 1), (0, 5, 1)], [Bid(0), Bid(9, 0)]) == [(0, 0, 0)] * 2


def test_pacing_rate_is_entry_probability():
    [(impressions, _, _)] = play_slot([(0, 1, 1)] * 4000, [Bid(2, 0.3)], budget=1e6)
    assert impressions == pytest.approx(1200, abs=100)


def test_tie_breaking_is_unbiased_by_pacing_rate():
    results = play_slot([(0, 1, 1)] * 6000, [Bid(2), Bid(2, 0.5), Bid(2)], budget=1e6)
    assert [impressions for impressions, _, _ in results] == pytest.approx([2500, 1000, 2500], abs=130)


bid_strategy = st.builds(Bid, st.floats(0, 1e5) | st.just(1e18), st.floats(0, 1) | st.just(1.0))


@settings(max_examples=150)
@given(
    scripts=st.lists(st.lists(bid_strategy | st.none(), min_size=1, max_size=4), min_size=1, max_size=8),
    budget=st.floats(1e-3, 3e4),
    mean_price=st.floats(0.1, 200),
    overlap=st.sampled_from([0.1, 1]),
    seed=st.integers(0, 2**128 - 1),
)
def test_no_campaign_overspends_or_beats_its_bound(scripts, budget, mean_price, overlap, seed):
    rules = {"auctions": 400, "slots": 6, "budget": budget, "mean_price": mean_price, "overlap": overlap}
    agents = [ScriptedBidAgent(*script) for script in scripts]
    record = play("pacing", agents, seed, rules)
    for agent, figures in zip(agents, record.figures, strict=True):
        messages = [*agent.turns[1:], agent.result]
        assert all(0 <= turn.budget_left <= budget and turn.report.spend >= 0 for turn in messages)
        assert math.fsum(turn.report.spend for turn in messages) == pytest.approx(figures["spend"])
        assert figures["spend"] == agent.result.total.spend <= budget
        assert figures["share_of_bound"] <= 1 + 1e-6
    assert sum(row["impressions"] for row in record.figures) <= record.history["auctions"].sum()


@pytest.mark.parametrize("score", ["clicks", "expected_clicks"])
def test_score_is_clicks_minus_weighted_jumps(score):
    agent = ScriptedBidAgent(Bid(8000), Bid(10_000), Bid(10_000, 0.5))
    record = play("pacing", [agent], 3, SMALL_RULES | {"jump_weight": 2, "score": score, "click_rate": 0.01})
    clicks = getattr(agent.result.total, score)
    assert clicks > 0
    assert record.scores == pytest.approx([clicks - 2 * 7 * 0.2])


def test_rejected_bid_keeps_previous_bid_in_effect():
    agent = ScriptedBidAgent(None, Bid(9000, 0.5), Bid(math.nan))
    record = play("pacing", [agent], 1, SMALL_RULES | {"slots": 3})
    slots = record.tables()["slots"].to_lists()
    assert (slots["bid"], slots["rate"][1:], slots["jump"]) == ([0, 9000, 9000], [0.5, 0.5], [0, 0, 0])
    assert [impressions > 0 for impressions in slots["impressions"]] == [False, True, True]
    assert agent.message == "slot 2, amount: the bid is NaN (0/0?); the last bid and rate remain in effect"


def test_clicks_match_predicted_rate():
    [figures] = play("pacing", ["fixed"], 5, {"click_rate": 0.2, "budget": 1e9, "auctions": 20_000}).figures
    assert figures["clicks"] == pytest.approx(figures["expected_clicks"], rel=0.05)


def test_straying_is_max_difference_between_spend_and_traffic():
    rules = {"scenario": create_log(*[(0, 1, 1)] * 100), "traffic": [1], "slots": 4}
    straying = [
        play("pacing", ["fixed"], 1, rules | {"budget": budget}).figures[0]["straying"]
        for budget in (100, 25)
    ]
    assert straying == pytest.approx([0, 0.75])


def test_public_scores_match_reported_totals():
    referee = Referee(get_game_type("pacing"), [Player("a")], 1, SMALL_RULES | {"click_rate": 0.5})
    assert referee.public_scores() == [0]
    referee.submit_action(0, Bid(1000))
    referee.close_turn()
    assert referee.public_scores() == [referee.turns[0].total.clicks] != [0]


def test_seat_tables_hide_market_and_rivals():
    visible_tables = filter_visible_tables(play("pacing", ["pid"] * 2, 1, SMALL_RULES).tables(), 1)
    assert set(visible_tables) == {"slots", "campaigns", "usual"}
    assert set(visible_tables["slots"].columns["seat"]) == {1}


def test_day_without_auctions_is_playable():
    record = play("pacing", ["champion", "pid"], 1, {"instance": {"volume": 0}})
    assert [row["impressions"] for row in record.figures] == [0, 0]
    assert np.isfinite([list(row.values()) for row in record.figures]).all()
    assert record.tables()["market"].to_lists()["mean_price"] == [None] * 96


def test_negligible_click_rates_keep_optimal_bid_finite():
    rules = {"scenario": create_log((0, 70, 1e-320), (0, 5, 0), (0, 6, 0.5)), "budget": 100}
    assert play("pacing", ["fixed"], 1, rules).history["hindsight"].tolist() == [[0.5, 12]]


def test_eight_seat_record_is_under_40_kb():
    assert len(play("pacing", ["pid"] * 8, 1).to_bytes()) < 40_000


LONG_LOG = create_log(*[(int(line % 7 == 0), line % 90 + 1, 0.01 + line / 1e6) for line in range(2050)])


def test_contract_holds_with_bid_log():
    check_game("pacing", {"scenario": LONG_LOG, "auctions": 200, "slots": 8}, ["starter", "champion"])


def test_seed_selects_log_day_unless_day_is_pinned():
    rules = {"scenario": LONG_LOG, "auctions": 500, "slots": 4}
    assert [play("pacing", ["fixed"], seed, rules).instance["day"] for seed in range(6)] == [0, 1, 2, 3, 0, 1]
    pinned = play("pacing", ["fixed"], 0, rules | {"instance": {"day": 2}})
    assert pinned.figures == play("pacing", ["fixed"], 2, rules).figures
    assert not verify(Record.from_bytes(pinned.to_bytes()))


def test_record_stores_only_played_day_of_log():
    record = play("pacing", ["champion"], 3, {"scenario": LONG_LOG, "auctions": 500, "slots": 4})
    assert record.rules["scenario"]["click_rates"] == LONG_LOG["click_rates"][1500:2000]
    repeated = play("pacing", ["champion"], 3, record.rules)
    assert not record.list_differences(repeated)
