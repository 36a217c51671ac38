import functools
import random

import pytest
from msgspec.structs import replace

from bidhall_games import contract, get_game_type, list_game_names
from bidhall_games.charts import Chart, Section, Series
from bidhall_games.tables import Table
from tests.lab.example_game import haggle_installed  # noqa: F401

get_game_under_test = functools.cache(contract.GameUnderTest)


@pytest.mark.parametrize("check", contract.CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("game", sorted({*list_game_names(), "haggle"}))
def test_every_game_satisfies_contract(game, check):
    check(get_game_under_test(game))


def add_unseeded_noise(game, rules, seating):
    game.values[0] += random.random()


def override_pinned_roles(game, rules, seating):
    game.roles = ["buyer", "seller"]


def send_game_seed(game, rules, seating):
    setup = game.setup
    game.setup = lambda seat: replace(setup(seat), seed=seating.seed)


def send_opponent_value(game, rules, seating):
    result = game.result
    game.result = lambda seat: replace(result(seat), price=game.values[1 - seat])


def send_list_for_tuple(game, rules, seating):
    result = game.result
    game.result = lambda seat: replace(result(seat), scores=list(game.compute_scores()))


def send_shared_list(game, rules, seating):
    result, shared = game.result, []
    game.result = lambda seat: replace(result(seat), price=shared)


def score_nan_without_deal(game, rules, seating):
    compute_scores = game.compute_scores
    game.compute_scores = lambda: (float("nan"), 0.0) if game.price is None else compute_scores()


@pytest.mark.parametrize(
    ("inject_defect", "check", "expected_message"),
    [
        (add_unseeded_noise, contract.a_seed_repeats_a_game, "with the same seed"),
        (override_pinned_roles, contract.roles_are_honoured, "were pinned"),
        (send_game_seed, contract.secrets_stay_hidden, "is sent the seed"),
        (send_opponent_value, contract.secrets_stay_hidden, "is sent the hidden value"),
        (send_list_for_tuple, contract.messages_survive_json, "JSON changes a Result"),
        (send_shared_list, contract.messages_are_not_shared, "two seats share a list"),
        (score_nan_without_deal, contract.faults_are_survivable, "after faults the scores are"),
    ],
)
def test_check_detects_defective_game(monkeypatch, inject_defect, check, expected_message):
    game_type = get_game_type("haggle")
    original_new_game = game_type.new_game

    def create_defective_game(rules, seating):
        game = original_new_game(rules, seating)
        inject_defect(game, rules, seating)
        return game

    monkeypatch.setattr(game_type, "new_game", create_defective_game)
    with pytest.raises(AssertionError, match=expected_message):
        check(contract.GameUnderTest("haggle"))


def build_sections(table, column):
    return [Section("Prices", (Chart("Prices", (Series(table, "round", column),), "x", "y"),))]


@pytest.mark.parametrize(
    ("method", "replacement", "expected_message"),
    [
        ("replay", lambda: build_sections("offers", "cost"), "no column 'cost'"),
        ("replay", lambda: build_sections("bids", "price"), "a table 'bids', which does not exist"),
        ("tables", lambda record: {"t": Table("", {"a": [1, 2], "b": [1]}, "all")}, "t.b has 1 rows, not 2"),
        ("tables", lambda record: {"t": Table("", {"a": [[1]]}, "all")}, "not numbers, booleans and text"),
        ("length", lambda rules: 1, "exceeds its length"),
    ],
)
def test_check_detects_defective_game_type(monkeypatch, method, replacement, expected_message):
    monkeypatch.setattr(get_game_type("haggle"), method, replacement)
    with pytest.raises(AssertionError, match=expected_message):
        contract.check_game("haggle")


def test_check_detects_rules_that_accept_unknown_keys(monkeypatch):
    game_type = get_game_type("haggle")
    rules = game_type.parse_rules({}, 2)
    monkeypatch.setattr(game_type, "parse_rules", lambda settings, seats: rules)
    with pytest.raises(AssertionError, match="unknown key"):
        contract.check_game("haggle")
