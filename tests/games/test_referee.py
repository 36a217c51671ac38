import math

import numpy as np
import pytest

from bidhall.ad_auctions import Bid, BidBundle
from bidhall.errors import RulesError
from bidhall_games import Referee, Seating, get_game_type
from bidhall_games.record import Player
from tests.lab.example_game import haggle_installed  # noqa: F401


def create_referee(game="haggle", seats=2, seed=1, rules=None, roles=None):
    return Referee(
        get_game_type(game), [Player(f"p{seat}") for seat in range(seats)], seed, rules or {}, roles
    )


def test_alternating_turns_record_actions_faults_and_timings():
    from haggle import Accept, Offer

    referee = create_referee(rules={"scenario": [80, 20]}, roles=["buyer", "seller"])
    assert referee.waiting == {0}
    fault = referee.submit_action(0, Accept(), 0.5)
    assert fault.message == "round 0: there is no offer to accept; the round passes without an offer"
    referee.close_turn()
    referee.forfeit_turn(1, "late", "no answer came")
    referee.close_turn()
    for seat, action in enumerate([Offer(np.float32(30)), Accept()]):
        assert referee.submit_action(seat, action, 0.25) is None and not referee.waiting
        referee.close_turn()
    record = referee.record()
    assert not referee.turns and record.scores == [50, 10]
    assert [(fault.turn, fault.seat, fault.kind) for fault in record.faults] == [
        (0, 0, "invalid"),
        (1, 1, "late"),
    ]
    assert list(record.actions()) == [{}, {}, {0: Offer(30)}, {1: Accept()}]
    nan = math.nan
    np.testing.assert_equal(record.seconds, [[0.5, nan], [nan, nan], [0.25, nan], [nan, 0.25]])


def test_record_is_independent_of_submission_order_and_later_mutation():
    def play_game(order, mutate_bids):
        referee = create_referee("ad-auctions", 3, rules={"days": 3})
        while referee.turns:
            for seat in order:
                bids = {"*:*": Bid(1.0 + seat)}
                referee.submit_action(seat, BidBundle(bids) if referee.turn != 1 else None)
                if mutate_bids:
                    bids["*:*"] = Bid(math.nan)
            referee.close_turn()
        return referee.record()

    assert not play_game([0, 1, 2], mutate_bids=False).list_differences(
        play_game([2, 0, 1], mutate_bids=True)
    )


def test_rules_are_stored_as_builtin_copy():
    rules = {"rounds": np.int64(2), "scenario": np.array([80.0, 20.0])}
    referee = create_referee(rules=rules)
    rules["scenario"][0] = 0
    while referee.turns:
        referee.close_turn()
    assert referee.record().rules == {"rounds": 2, "scenario": [80, 20]}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"seed": -1}, "a seed is a whole number"),
        ({"seed": 2**128}, "a seed is a whole number"),
        ({"seed": 1.5}, "a seed is a whole number"),
        ({"seats": 3}, "haggle takes 2 seats, not 3"),
        ({"roles": ["buyer", "buyer"]}, "an ordering of"),
        ({"rules": "rules.toml"}, "rules are a mapping"),
        ({"rules": {"rounds": object()}}, "rules hold numbers, text, lists and tables"),
    ],
)
def test_invalid_arguments_are_rejected(options, expected_message):
    with pytest.raises(RulesError, match=expected_message):
        create_referee(**options)


def test_streams_and_agent_seeds_differ_by_purpose_seat_and_seed():
    def draw_values(seed):
        seating = Seating(seed, ["a", "b"])
        return [seating.stream("x").random(), seating.stream("y").random(), *map(seating.agent_seed, (0, 1))]

    assert draw_values(1) == draw_values(1) and len({*draw_values(1), *draw_values(2**64 + 1)}) == 8
