import pytest

from bidhall.errors import RulesError
from bidhall_games.pacing import GAME_TYPE

LOG = {"clicks": [0, 1] * 50, "prices": [10, 22] * 50, "click_rates": [0.1, 0.3] * 50}


def parse_rules(settings):
    return GAME_TYPE.parse_rules(settings, 1)


def test_default_budget_scales_with_market():
    assert parse_rules({}).rules.budget == 487_500
    assert parse_rules({"auctions": 1600, "mean_price": 2}).rules.budget == 200


def test_log_statistics_set_defaults():
    rules = parse_rules({"scenario": LOG}).rules
    assert (rules.auctions, rules.mean_price, rules.click_rate, rules.budget) == (100, 16, 0.2, 100)
    assert parse_rules({"scenario": LOG, "mean_price": 5}).rules.mean_price == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budgett": 1}, "no setting 'budgett'; did you mean 'budget'"),
        ({"budget": 0}, "budget: expected float >="),
        ({"budget": float("nan")}, "budget: expected"),
        ({"auctions": 10**7}, "auctions: expected int <= 1000000"),
        ({"traffic": [1, 0]}, r"traffic\[1\]: expected"),
        ({"score": "profit"}, "score: invalid"),
        ({"instance": {"volum": 1}}, "did you mean 'volume'"),
        ({"instance": {"day": 1}}, "there is no scenario"),
        ({"scenario": "log.txt"}, "scenario: expected object"),
        ({"scenario": LOG | {"clicks": [0]}}, "must have the same length, not 1, 100 and 100"),
        ({"scenario": LOG | {"prices": [0] * 100}}, "are 0"),
        ({"scenario": LOG | {"click_rates": [2] * 100}}, r"scenario.click_rates\[0\]"),
        ({"scenario": LOG, "auctions": 101}, "the log has only 100"),
        ({"scenario": LOG, "auctions": 30, "instance": {"day": 3}}, "days 0 to 2"),
        ({"scenario": LOG, "instance": {"volume": 1}}, "for generated days"),
    ],
)
def test_invalid_rules_error_names_key(settings, message):
    with pytest.raises(RulesError, match=message):
        parse_rules(settings)


def test_ranked_stage_requires_enough_log_days():
    GAME_TYPE.check_ranked(parse_rules({}), 1000)
    GAME_TYPE.check_ranked(parse_rules({"scenario": LOG}), 1)
    GAME_TYPE.check_ranked(parse_rules({"scenario": LOG, "auctions": 5}), 2)
    with pytest.raises(RulesError, match=r"need a log of 30 days.* the log has 20"):
        GAME_TYPE.check_ranked(parse_rules({"scenario": LOG, "auctions": 5}), 3)
    with pytest.raises(RulesError, match=r"instance\.day"):
        GAME_TYPE.check_ranked(parse_rules({"scenario": LOG, "auctions": 5, "instance": {"day": 0}}), 2)
