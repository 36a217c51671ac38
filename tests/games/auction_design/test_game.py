from collections import Counter

import numpy as np
import pytest

from bidhall.auction_design import FAMILIES, Agent, Auction, Curve, Rules, second_price
from bidhall.errors import RulesError
from bidhall_games import get_game_type, play, verify
from bidhall_games.auction_design.markets import draw_bidders
from bidhall_games.contract import check_game
from bidhall_games.tables import filter_visible_tables
from bidhall_theory.auction_design import iron_demand

GAME = "auction-design"
UNIT_UNIFORM = {"kind": "uniform", "low": 0, "high": 1}
UNIFORM_RULES = {
    "instance": {"markets": [{"samples": 5, "bidders": [UNIT_UNIFORM] * count} for count in (1, 2)]}
}


class ConstantAuctionAgent(Agent):
    """Returns the same action in every round, and records the messages that it receives."""

    def __init__(self, auction=None):
        self.auction, self.turns, self.refusals = auction or second_price(0.5), [], []

    def act(self, turn):
        self.turns.append(turn)
        return self.auction

    def refused(self, message):
        self.refusals.append(message)

    def finish(self, result):
        self.result = result


def create_pinned_rules(*bidders):
    return {"instance": {"markets": [{"samples": 3, "bidders": list(bidders)}]}}


def test_contract_holds_on_pinned_markets():
    mixture = {
        "kind": "mixture",
        "parts": [UNIT_UNIFORM, {"kind": "exponential", "mean": 2}],
        "weights": [3, 1],
    }
    check_game(GAME, create_pinned_rules(UNIT_UNIFORM, mixture), ["champion", "discretised"])


def test_round_score_is_share_of_optimum():
    optimal_agent, no_reserve_agent = ConstantAuctionAgent(), ConstantAuctionAgent(second_price())
    record = play(GAME, [optimal_agent, no_reserve_agent], seed=1, rules=UNIFORM_RULES)
    assert record.scores == [1, 0.4]
    assert optimal_agent.result.report.revenues == pytest.approx((5 / 12, 1 / 3))
    assert optimal_agent.result.report.distributions == ("Uniform(low=0, high=1)",) * 2
    assert optimal_agent.turns == no_reserve_agent.turns and [
        np.shape(turn.samples) for turn in optimal_agent.turns
    ] == [(1, 5), (2, 5)]
    assert [turn.report and turn.report.round for turn in optimal_agent.turns] == [None, 0]


def test_non_monotone_auction_scores_zero_and_reports_cause():
    agent = ConstantAuctionAgent(Auction([Curve([(0, 2), (0.5, 1)])]))
    assert play(GAME, [agent, ConstantAuctionAgent()], seed=1, rules=UNIFORM_RULES).scores == [0, 1]
    assert agent.refusals[1] == (
        "round 1, curve 0: the score decreases from 2.0 to 1.0 at the value 0.5, so the auction is not "
        "monotone and a bidder could gain by bidding less; the round scores 0"
    )


def test_default_game_covers_every_family_and_sample_count():
    record = play(GAME, ["starter"], seed=2)
    markets = list(record.tables()["markets"].rows())
    assert sorted((row["family"], row["samples"]) for row in markets) == [
        (family, samples) for family in sorted(FAMILIES) for samples in Rules().samples
    ]
    assert sorted(Counter(row["bidders"] for row in markets).values()) == [4, 4, 4, 4, 5]
    assert {row["identical"] for row in markets} == {True, False}


def test_recorded_instance_reproduces_game():
    record = play(GAME, ["starter"], seed=2)
    repeated = play(GAME, ["starter"], seed=2, rules={"instance": record.instance})
    assert repeated.scores == record.scores and not verify(repeated)


@pytest.mark.parametrize(
    ("family", "ironed"), [("regular", False), ("irregular", True), ("heavy-tailed", False)]
)
def test_only_irregular_bidders_need_ironing(family, ironed):
    rng, count = np.random.default_rng(0), 0
    for _ in range(30):
        [bidder] = draw_bidders(family, 1, 1, rng)
        prices, probabilities = bidder.build_demand(801)
        inside = (probabilities > 1e-4) & (probabilities < 1 - 1e-4) & (np.diff(probabilities, append=0) < 0)
        virtual_values = prices[inside] - probabilities[inside] / np.maximum(
            bidder.compute_density(prices[inside]), 1e-99
        )
        count += np.diff(virtual_values).min() < 0
        assert iron_demand(bidder.build_demand(801)).demand.probabilities[0] > 0.001
    assert count >= 27 if ironed else count == 0


def test_tables_show_win_probability_and_reserve():
    never_selling_agent = ConstantAuctionAgent(Auction([Curve([(0, -1)], slope=0)]))
    tables = play(GAME, [ConstantAuctionAgent(), never_selling_agent], seed=1, rules=UNIFORM_RULES).tables()
    for row in tables["winning"].where("round", 1).rows():
        can_win = row["seat"] == 0 and row["value"] >= 0.5
        assert row["winning"] == pytest.approx(row["value"] if can_win else 0)
    assert tables["bidders"].values("best_reserve") == [0.5] * 3
    assert tables["reserves"].values("revenue") == [0.25] * 3


def test_reserves_table_hides_other_seats():
    never_selling_agent = ConstantAuctionAgent(Auction([Curve([(0, -1)], slope=0)]))
    tables = play(GAME, [ConstantAuctionAgent(), never_selling_agent], seed=1, rules=UNIFORM_RULES).tables()
    assert len(tables["reserves"]) and not len(filter_visible_tables(tables, 1)["reserves"])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"families": ["heavy"]}, "no family 'heavy'"),
        ({"samples": [0]}, r"samples\[0\]: expected int >= 1"),
        ({"bidders": 6}, r"bidders\[0\]: expected int <= 5"),
        ({"rounds": 600}, "seats times rounds is 2,400"),
        ({"rounds": 100, "samples": 100_000}, "rounds times samples is 10,000,000"),
        (UNIFORM_RULES | {"rounds": 3}, "2 entries for 3 rounds"),
        (create_pinned_rules({"kind": "normal"}), r"markets\[0\].bidders\[0\].kind: invalid value 'normal'"),
        (
            create_pinned_rules({"kind": "pareto", "shape": 1, "scale": 1}),
            r"bidders\[0\]: the shape of Pareto",
        ),
    ],
)
def test_invalid_rules_error_names_key(rules, message):
    with pytest.raises(RulesError, match=message):
        get_game_type(GAME).parse_rules(rules, 4)


def test_pinned_markets_are_ranked_only_once():
    game_type = get_game_type(GAME)
    game_type.check_ranked(game_type.parse_rules({}, 4), 5)
    game_type.check_ranked(game_type.parse_rules(UNIFORM_RULES, 4), 1)
    with pytest.raises(RulesError, match="1 ranked game"):
        game_type.check_ranked(game_type.parse_rules(UNIFORM_RULES, 4), 2)
