import re

import msgspec
import pytest

from bidhall.ad_auctions import PRESETS
from bidhall.errors import RulesError
from bidhall_games import play
from bidhall_games.ad_auctions import GAME_TYPE


def play_short_game(seats=8, seed=1, roles=None, **rules):
    return play("ad-auctions", ["starter"] * seats, seed=seed, rules={"days": 2} | rules, roles=roles)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"dayz": 3}, "no setting 'dayz'; did you mean 'days'?"),
        ({"preset": "2011"}, "no preset '2011'"),
        ({"days": 0}, "days: expected int >= 1"),
        ({"days": True}, "days: expected int, got bool"),
        ({"burst_probability": float("nan")}, "burst_probability: expected float"),
        ({"conversion": [0.1, 0.2, 3]}, "conversion[2]: expected float <= 1"),
        ({"days": 1000, "users": 100_000}, "users times days"),
        ({"squashing_range": [0.9, 0.1]}, "squashing_range: a range is [minimum, maximum]"),
        ({"reserve_ranges": [[0, 1], [1, 0], [0, 1]]}, "reserve_ranges: a range is"),
        ({"burst_transitions": [0.5, 0.2, 0, 0, 0, 0]}, "burst_transitions add up to 0.7"),
        ({"capacities": [600, 450, 300]}, "[low, medium, high]"),
        ({"instance": 3}, "instance: expected object"),
        ({"instance": {"squash": 1}}, "did you mean 'squashing'?"),
        ({"instance": {"promoted_slots": 3}}, "instance.promoted_slots: expected int <= 2"),
        ({"instance": {"continuation": {"tv": 0.5}}}, "no query in instance.continuation 'tv'"),
        ({"instance": {"advertisers": [{}]}}, "1 entries for 2 seats"),
        ({"instance": {"advertisers": [{}, {"capacty": 3}]}}, "did you mean 'capacity'?"),
        ({"instance": {"advertisers": [{}, {"manufacturer": "Flat"}]}}, "did you mean 'flat'?"),
        ({"instance": {"regular_reserve": [1, 1, 1], "promoted_reserve": [1, 1, 0]}}, "is below"),
    ],
)
def test_invalid_rules_error_names_setting(rules, cause):
    with pytest.raises(RulesError, match=re.escape(cause)):
        GAME_TYPE.parse_rules(rules, 2)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_rule_is_configurable(preset):
    settings = msgspec.to_builtins(PRESETS[preset])
    assert GAME_TYPE.parse_rules(settings, 8).rules == PRESETS[preset]
    assert GAME_TYPE.parse_rules({"preset": int(preset)}, 8).rules == PRESETS[preset]


@pytest.mark.parametrize(("seats", "low"), [(4, 1), (8, 2), (11, 2), (16, 4)])
def test_low_and_high_capacities_each_fill_one_quarter_of_seats(seats, low):
    record = play_short_game(seats)
    capacities = [seat["capacity"] for seat in record.instance["advertisers"]]
    assert sorted(capacities) == [300] * low + [450] * (seats - 2 * low) + [600] * low
    assert record.roles == [{300: "low", 450: "medium", 600: "high"}[capacity] for capacity in capacities]


def test_roles_are_empty_when_capacities_are_equal_or_pinned():
    assert play_short_game(3).roles == []
    assert play_short_game(4, instance={"advertisers": [{"capacity": 5}, {}, {}, {}]}).roles == []


def test_pinned_roles_change_only_capacities():
    unpinned, pinned = play_short_game(4), play_short_game(4, roles=["high", "medium", "medium", "low"])
    for seat, capacity in zip(unpinned.instance["advertisers"], [600, 450, 450, 300], strict=True):
        seat["capacity"] = capacity
    assert pinned.instance == unpinned.instance


def test_partial_instance_changes_only_pinned_values():
    expected = play_short_game(2).instance
    expected["squashing"] = expected["continuation"]["*:tv"] = expected["advertisers"][1]["effect"]["*:*"] = (
        0.5
    )
    pinned_values = {
        "squashing": 0.5,
        "continuation": {"*:tv": 0.5},
        "advertisers": [{}, {"effect": {"*:*": 0.5}}],
    }
    assert play_short_game(2, instance=pinned_values).instance == expected


def test_recorded_instance_is_valid_setting():
    record = play_short_game()
    assert play_short_game(instance=record.instance).scores == record.scores
    assert play_short_game(seed=2, instance=record.instance).instance == record.instance


def test_2009_reserves_are_equal_across_levels():
    for seed in range(20):
        instance = play_short_game(2, seed, preset="2009").instance
        (regular,), (promoted,) = set(instance["regular_reserve"]), set(instance["promoted_reserve"])
        assert 0.02 <= regular <= 0.05
        assert regular <= promoted <= 0.4
