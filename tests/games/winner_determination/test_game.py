from collections import Counter

import pytest

from bidhall.errors import RulesError
from bidhall.timing import DEFAULT_BANK_DEADLINES, DEFAULT_DEADLINE
from bidhall.winner_determination import FAMILIES, Agent, Allocation
from bidhall_games import get_game_type, play, verify
from bidhall_games.contract import check_game
from bidhall_theory.winner_determination.solving import GRACE_SECONDS

GAME = "winner-determination"
SMALL_RULES = {"goods": 12, "bids": 20}
FILES = {
    "triangle.txt": b"3 3 #\n10 4 0 1 #\n11 5 1 2 #\n12 3 0 2 #\n",
    "pair.txt": b"goods 2\nbids 2\ndummy 0\n0 1 0 #\n1 3 1 #\n",
}


class AcceptAllAgent(Agent):
    """Accepts every bid, and stores every message that it receives."""

    def start(self, setup):
        self.turns, self.refusals = [], []

    def act(self, turn):
        self.turns.append(turn)
        return Allocation(range(len(turn.auction.bids)))

    def refused(self, message):
        self.refusals.append(message)

    def finish(self, result):
        self.result = result


@pytest.fixture
def scenario():
    return {"scenario": get_game_type(GAME).parse_scenario(FILES)}


def test_contract_holds(scenario):
    check_game(GAME, SMALL_RULES | {"rounds": 4}, ["greedy", "starter", "lp-rounding"])
    check_game(GAME, scenario)


@pytest.fixture
def played_game(scenario):
    """Return the record and the agent of a game whose first round gets an infeasible allocation."""
    order = {"instance": {"auctions": [{"source": "triangle.txt"}, {"source": "pair.txt"}]}}
    record = play(GAME, [agent := AcceptAllAgent(), "greedy"], rules=scenario | order)
    return record, agent


def test_score_is_revenue_over_bound_and_zero_if_infeasible(played_game):
    record, agent = played_game
    assert record.scores == pytest.approx([(0 + 1) / 2, (5 / 6 + 1) / 2])
    assert agent.refusals == ["round 0, winners: good 1 is sold twice, to bids 0 and 1; the round scores 0"]


def test_reports_give_source_bound_winners_and_revenues(played_game):
    _, agent = played_game
    first, last = agent.turns[1].report, agent.result.report
    assert (first.source, first.bound, first.revenues, last.revenues) == ("triangle.txt", 6, (0, 5), (4, 4))
    assert first.winners == ((), (1,))


def test_record_has_figures_luck_and_winning_bids(played_game):
    record, _ = played_game
    assert record.figures[0] == {"best in round": 0.5, "worst round": 0}
    assert record.luck[0] == {"greedy": record.scores[1]}
    assert next(record.tables()["winners"].rows()) == {
        "round": 0, "seat": 1, "bid": 1, "price": 5, "size": 2, "goods": "1 2"
    }  # fmt: skip


def test_families_are_used_equally_often():
    record = play(GAME, ["greedy"], seed=1, rules=SMALL_RULES | {"rounds": 24})
    assert Counter(record.tables()["auctions"].columns["source"]) == dict.fromkeys(FAMILIES, 2)


def test_instance_gives_same_auctions_under_another_seed():
    record = play(GAME, [first := AcceptAllAgent()], seed=1, rules=SMALL_RULES | {"rounds": 3})
    play(GAME, [repeated := AcceptAllAgent()], seed=2, rules=SMALL_RULES | {"instance": record.instance})
    play(GAME, [other := AcceptAllAgent()], seed=2, rules=SMALL_RULES | {"rounds": 3})
    assert first.turns == repeated.turns != other.turns


def test_default_time_limit_fits_deadline_and_time_bank():
    rules = get_game_type(GAME).parse_rules({}, 4).rules
    assert (
        rules.seconds + GRACE_SECONDS < DEFAULT_DEADLINE
        and rules.rounds * (rules.seconds + GRACE_SECONDS) < DEFAULT_DEADLINE * DEFAULT_BANK_DEADLINES
    )


def test_default_game_record_is_small():
    assert len(play(GAME, ["starter"], seed=1, seats=4).to_bytes()) < 12_000


def test_record_stores_only_played_files(scenario):
    record = play(GAME, ["greedy"], rules=scenario | {"rounds": 1})
    assert list(record.rules["scenario"]) == record.tables()["auctions"].columns["source"]
    assert not verify(record)


def test_fixed_auctions_allow_only_one_ranked_game(scenario):
    game_type = get_game_type(GAME)
    game_type.check_ranked(game_type.parse_rules({}, 2), 50)
    game_type.check_ranked(game_type.parse_rules(scenario, 2), 1)
    with pytest.raises(RulesError, match="1 ranked game on them, not 2"):
        game_type.check_ranked(game_type.parse_rules(scenario, 2), 2)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"round": 3}, "did you mean 'rounds'"),
        ({"seconds": 0}, "seconds"),
        ({"families": []}, "families"),
        ({"families": ["region"]}, "did you mean 'regions'"),
        ({"goods": 512, "bids": 5000}, "goods times bids is 2,560,000"),
        ({"rounds": 2, "instance": {"auctions": [{"source": "L3"}]}}, "1 entries for 2 rounds"),
        ({"scenario": {"a.txt": "1 1 #\n0 x 0 #"}}, "a.txt, line 2: the price is 'x'"),
        ({"scenario": {"a.txt": "1 1 #\n0 0 0 #"}}, "a.txt has no bid with a price above 0"),
        ({"scenario": {"a": "1 1 #\n0 1 0 #"}, "instance": {"auctions": [{"source": "b"}]}}, "called 'b'"),
    ],
)
def test_invalid_rules_are_rejected(rules, message):
    with pytest.raises(RulesError, match=message):
        get_game_type(GAME).parse_rules(rules, 2)
