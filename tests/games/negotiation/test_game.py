import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall.negotiation import Accept, Offer, Result, Turn, WalkAway
from bidhall_games import Record, play, verify
from bidhall_games.contract import check_game
from bidhall_games.negotiation.tables import MAX_FRONT_POINTS
from bidhall_games.tables import filter_visible_tables
from tests.games.negotiation.support import (
    GAME_TYPE,
    RENTAL_SCENARIO,
    ScriptedNegotiator,
    create_setups,
    play_negotiation,
)

LOW, FAIR, HIGH = ("low", "yes"), ("fair", "yes"), ("high", "no")


@pytest.fixture
def deal_game():
    """Return the record, tenant and owner of a game in which the owner accepts the tenant's second offer."""
    tenant, owner = ScriptedNegotiator(Offer(LOW), Offer(FAIR)), ScriptedNegotiator(Offer(HIGH), Accept())
    record = play(
        "negotiation",
        [owner, tenant],
        0,
        {"scenario": RENTAL_SCENARIO, "rounds": 3},
        roles=["second", "first"],
    )
    return record, tenant, owner


def test_sides_alternate_until_acceptance(deal_game):
    _, tenant, owner = deal_game
    assert tenant.turns == [Turn(0, 0.0, 3, None), Turn(1, 0.4, 2, HIGH)]
    assert owner.turns == [Turn(0, 0.2, 2, LOW), Turn(1, 0.6, 1, FAIR)]


def test_deal_sets_scores_result_figures_and_luck(deal_game):
    record, tenant, _ = deal_game
    assert record.scores == pytest.approx([0.54, 0.7])
    assert tenant.result == Result(tuple(record.scores), FAIR, "deal", 0, 0.6)
    assert record.figures[0] == pytest.approx(
        {"sum_of_utilities": 1.24, "deals": 1, "rounds": 2, "pareto_distance": 0}
    )
    assert [(luck["opens"], luck["nash_utility"]) for luck in record.luck] == [(0, 0.54), (1, 0.7)]


def test_tables_list_turns_and_deal(deal_game):
    record, _, _ = deal_game
    turns = record.tables()["turns"].to_lists()
    assert turns["seat"] == [1, 0, 1, 0]
    assert turns["action"] == ["offer", "offer", "offer", "accept"]
    assert turns["offered_utility"] == [1, 1, 0.7, None]
    assert turns["received_utility"] == [None, 0, 0, 0.54]
    assert record.tables()["deal"].to_lists() == {"turn": [3], "to_first": [0.7], "to_second": [0.54]}


@pytest.mark.parametrize(
    ("last_action", "ending", "turn_count"),
    [(Offer(HIGH), "deadline", 10), (WalkAway(), "walked away", 4), (None, "missed turn", 4)],
)
def test_no_deal_scores_reservation_values(last_action, ending, turn_count):
    second = ScriptedNegotiator(Offer(HIGH), last_action)
    record = Record.from_bytes(
        play_negotiation(
            ScriptedNegotiator(Offer(LOW)), second, scenario=RENTAL_SCENARIO, rounds=5
        ).to_bytes()
    )
    assert record.scores == [0.25, 0.125]
    assert (second.result.ending, second.result.deal, second.result.ended_by) == (ending, None, 1)
    assert (second.turns[-1].offers_left == 0) == (ending == "deadline")
    assert (len(record.tables()["turns"]), len(record.tables()["deal"])) == (turn_count, 0)
    assert not verify(record)


def test_invalid_action_counts_as_walking_away():
    first = ScriptedNegotiator(Offer(("low", "cats")))
    record = play_negotiation(first, "linear", scenario=RENTAL_SCENARIO)
    assert first.refusals == [
        "turn 0, pets: there is no value 'cats'; choose from yes, no; that counts as walking away"
    ]
    assert record.scores == [0.25, 0.125]


@pytest.mark.parametrize(("last_action", "utilities"), [(Accept(), [0.7, 0.54]), (WalkAway(), [0.25, 0.125])])
def test_discount_applies_to_deals_and_reservation_values(last_action, utilities):
    record = play_negotiation(
        ScriptedNegotiator(Offer(FAIR)),
        ScriptedNegotiator(Offer(HIGH), last_action),
        scenario=RENTAL_SCENARIO,
        rounds=3,
        discount=0.5,
    )
    assert record.scores == pytest.approx([utility * 0.5**0.6 for utility in utilities])


def test_seat_sees_opponent_name_and_only_own_preferences():
    first = ScriptedNegotiator(WalkAway())
    record = play_negotiation(first, "linear", scenario=RENTAL_SCENARIO)
    assert first.setup.opponent == "linear"
    assert b"linear" not in record.to_json().replace(b'"linear"', b"", 2)  # only in `players`
    visible_tables = filter_visible_tables(record.tables(), 0)
    assert set(visible_tables) == {"turns", "ending", "sides", "preferences"}
    assert set(visible_tables["preferences"].columns["weight"]) == {0.6, 0.4}


def test_contract_holds_with_random_reservations_and_discounts():
    rules = {"rounds": 40, "reservation": [0.1, 0.4], "discount": [0.5, 0.9]}
    check_game("negotiation", rules, ["champion", "learning"])


def test_generated_scenarios_match_league_distribution():
    setups = [create_setups(seed)[seed % 2] for seed in range(200)]
    sizes = [math.prod(len(issue.values) for issue in setup.issues) for setup in setups]
    assert {len(setup.issues) for setup in setups} == set(range(4, 11))
    assert 200 <= min(sizes) < 600 and 9000 < max(sizes) <= 10_000
    assert {(min(i.utilities), max(i.utilities)) for setup in setups for i in setup.issues} == {(0, 1)}
    weights = [np.array([issue.weight for issue in setup.issues]) for setup in setups]
    assert [row.sum() for row in weights] == pytest.approx([1] * 200)
    # Under Dirichlet(1), n weights have squares that sum to 2 / (n + 1) on average.
    assert np.mean([(row**2).sum() * (len(row) + 1) for row in weights]) == pytest.approx(2, abs=0.1)


@given(st.integers(2, 19), st.integers(0, 5), st.integers(4, 666_666), st.floats(1.5, 10), st.integers(0, 99))
@settings(max_examples=60)
def test_generated_sizes_stay_within_ranges(min_issues, extra_issues, min_outcomes, ratio, seed):
    issues = [min_issues, min(min_issues + extra_issues, 19)]
    outcomes = [min_outcomes, min(max(math.ceil(min_outcomes * ratio), 2**min_issues), 10**6)]
    sizes = [len(issue.values) for issue in create_setups(seed, issues=issues, outcomes=outcomes)[0].issues]
    assert issues[0] <= len(sizes) <= issues[1]
    assert outcomes[0] <= math.prod(sizes) <= outcomes[1]
    assert 2 <= min(sizes) <= max(sizes) <= 1000


def test_record_instance_is_valid_scenario():
    record = play_negotiation("linear", "conceder", 5, reservation=[0, 0.5])
    assert play_negotiation("linear", "conceder", 6, scenario=record.instance).scores == record.scores


def test_fixed_scenario_allows_only_one_ranked_game():
    fixed_rules = GAME_TYPE.parse_rules({"scenario": RENTAL_SCENARIO}, 2)
    GAME_TYPE.check_ranked(fixed_rules, 1)
    GAME_TYPE.check_ranked(GAME_TYPE.parse_rules({}, 2), 50)
    with pytest.raises(RulesError, match="play this scenario in 2 ranked games"):
        GAME_TYPE.check_ranked(fixed_rules, 2)


def test_long_front_is_downsampled_and_keeps_endpoints():
    utilities = np.linspace(0, 1, 50)
    issues = [{"name": name, "values": list(map(str, range(50)))} for name in "ab"]
    profiles = [{"weights": [0.99, 0.01], "utilities": [row, row]} for row in (utilities, 1 - utilities)]
    record = play_negotiation(
        ScriptedNegotiator(WalkAway()), "linear", scenario={"issues": issues, "profiles": profiles}
    )
    front = record.tables()["front"].columns["to_first"]
    assert (len(front), front[0], front[-1]) == (MAX_FRONT_POINTS, 0, 1)


def test_replay_plots_front_nash_point_and_concessions():
    charts = play_negotiation("linear", "boulware", scenario=RENTAL_SCENARIO, rounds=10).charts()
    traces = {trace.name: trace for trace in charts["Offers in utility space"].data}
    assert (traces["Nash"].x, traces["Nash"].y) == ((0.7,), (0.54,))
    assert traces["Pareto front"].x == (0, 0.4, 0.7, 1)
    assert {"linear", "boulware", "the deal"} <= set(traces)
    assert [trace.name for trace in charts["Concessions"].data] == ["linear", "boulware"]


def build_rules_with_profile(**changes):
    return {
        "scenario": RENTAL_SCENARIO
        | {"profiles": [RENTAL_SCENARIO["profiles"][0], RENTAL_SCENARIO["profiles"][1] | changes]}
    }


def build_rules_with_size(issue_count, value_count):
    issues = [
        {"name": f"i{index}", "values": list(map(str, range(value_count)))} for index in range(issue_count)
    ]
    return {"scenario": RENTAL_SCENARIO | {"issues": issues}}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"round": 5}, "did you mean 'rounds'"),
        ({"rounds": 0}, "rounds: expected int >= 1"),
        ({"issues": [8, 4]}, r"issues: a range is \[minimum, maximum\]"),
        ({"outcomes": 500}, "at least 1.5 times"),
        ({"issues": 10, "outcomes": [200, 900]}, "10 issues produce at least 1,024"),
        ({"discount": 0}, "discount"),
        ({"reservation": math.nan}, "reservation"),
        ({"scenario": "laptop/"}, "scenario is a path"),
        (build_rules_with_profile(weights=[90, 10]), r"profiles\[1\]: the weights sum to 100"),
        (build_rules_with_profile(weights=[1.5, -0.5]), "the weight of 'pets' is -0.5"),
        (build_rules_with_profile(weights=[1]), "for each of 2 issues"),
        (build_rules_with_profile(utilities=[[0, 1], [0, 1]]), "'rent' has 3 values and 2 utilities"),
        (
            build_rules_with_profile(utilities=[[0, math.nan, 1], [0, 1]]),
            "the utility of 'fair' in 'rent' is nan",
        ),
        (build_rules_with_profile(colour="red"), "unknown field colour"),
        (build_rules_with_size(7, 10), "10,000,000 outcomes; the maximum is 1,000,000"),
        (build_rules_with_size(51, 1), "1 to 50 issues"),
        (build_rules_with_size(1, 1001), "1,001 values"),
    ],
)
def test_invalid_rules_error_names_cause(rules, message):
    with pytest.raises(RulesError, match=message):
        GAME_TYPE.parse_rules(rules, 2)
