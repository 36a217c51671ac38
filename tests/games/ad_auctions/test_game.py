import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.ad_auctions import MESSAGES, QUERIES, Bid, BidBundle
from bidhall_games import Record, Referee, play, verify
from bidhall_games.ad_auctions import GAME_TYPE, seat_views
from bidhall_games.record import Player
from tests.games.ad_auctions.scripted_agents import (
    ScriptedAgent,
    create_constant_agent,
    create_random_agent,
    create_unweighted_rules,
)


def play_first_day(seats, rules):
    play("ad-auctions", seats, seed=1, rules=rules)
    return [seat.reports[0].queries["*:*"] for seat in seats]


def compute_prices(reports):
    return [report.cost / report.clicks if report.clicks else None for report in reports]


def test_price_is_maximum_of_next_score_and_reserve():
    seats = [create_constant_agent(Bid(bid)) for bid in (1.0, 3.0, 1.5, 0.8, 0.4)]
    reports = play_first_day(seats, create_unweighted_rules(5, promoted_slots=2, slots=3))
    assert [report.position for report in reports] == [3, 1, 2, None, None]
    assert [report.promoted_impressions > 0 for report in reports] == [False, True, False, False, False]
    assert compute_prices(reports) == pytest.approx([0.8, 2.0, 1.0, None, None])
    assert reports[4].ads == ("generic", "generic", "generic", None, None)


@pytest.mark.parametrize(
    "limited_agent",
    [create_constant_agent(Bid(2.0, limit=10.0)), create_constant_agent(Bid(2.0), limit=10.0)],
)
def test_seat_drops_out_when_bid_reaches_remaining_budget(limited_agent):
    top, below = play_first_day([limited_agent, create_constant_agent(Bid(1.0))], create_unweighted_rules(2))
    assert (top.clicks, top.cost) == (8, 8.0)
    assert below.position == pytest.approx(1 + top.impressions / below.impressions)


def test_ties_are_broken_randomly_each_day():
    seats = [create_constant_agent(Bid(1.0)), create_constant_agent(Bid(1.0))]
    play("ad-auctions", seats, seed=1, rules=create_unweighted_rules(2, days=200, users=300))
    positions = [report.queries["*:*"].position for report in seats[0].reports]
    assert set(positions) == {1, 2}
    assert 70 < positions.count(1) < 130


def test_omitted_query_and_rejected_bundle_keep_previous_offers():
    bundles = [
        BidBundle({"*:*": Bid(1.0, "pg:tv", 50.0), "*:tv": Bid(2.0)}, 70.0),
        BidBundle({"*:*": Bid(np.nan)}),
        BidBundle({"*:*": Bid(3.0)}),
    ]
    record = play("ad-auctions", [ScriptedAgent(bundles.__getitem__), "baseline"], seed=1, rules={"days": 3})
    tables = {name: record.tables()[name].where("seat", 0) for name in ("days", "accounts")}
    offers = [(row["bid"], row["ad"], row["limit"]) for row in tables["days"].where("query", "*:*").rows()]
    assert offers == [(1, "pg:tv", 50), (1, "pg:tv", 50), (3, "generic", None)]
    assert tables["days"].where("query", "*:tv").to_lists()["bid"] == [2, 2, 2]
    assert tables["accounts"].to_lists()["total_limit"] == [70, 70, None]
    assert [actions.get(0) for actions in record.actions()] == [bundles[0], None, bundles[2]]


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**128 - 1),
    count=st.integers(2, 16),
    rules=st.fixed_dictionaries(
        {"days": st.integers(1, 6), "users": st.sampled_from([1, 200, 10_000])},
        optional={
            "preset": st.just("2009"),
            "slots": st.integers(1, 8),
            "report_delay": st.integers(1, 10),
            "capacity_window": st.integers(1, 7),
            "warm_up_days": st.integers(0, 9),
        },
    ),
)
def test_accounting_invariants_hold_under_any_rules(seed, count, rules):
    seats = [create_random_agent(seat, max_limit=30) for seat in range(count)]
    record = Record.from_bytes(play("ad-auctions", seats, seed=seed, rules=rules).to_bytes())
    assert verify(record) == []
    assert seat_views(record) == [(seat.setup, seat.reports) for seat in seats]
    for seat, score in zip(seats, record.scores, strict=True):
        assert [report.day for report in seat.reports] == list(range(rules["days"]))
        profit = sum(
            query.revenue - query.cost for report in seat.reports for query in report.queries.values()
        )
        assert score == seat.reports[-1].balance == pytest.approx(profit)
    tables = record.tables()
    days, accounts, users = (tables[name].columns for name in ("days", "accounts", "users"))
    assert (days["conversions"] <= days["clicks"]).all()
    assert (days["clicks"] <= days["impressions"]).all()
    assert (days["impressions"] <= tables["auctions"].columns["searches"]).all()
    assert (days["cost"] <= np.minimum(days["limit"], days["clicks"] * days["bid"] + 1e-6)).all()
    assert (accounts["cost"] <= accounts["total_limit"]).all()
    assert (sum(users[state] for state in ("NS", "IS", "F0", "F1", "F2", "T")) == rules["users"]).all()


def test_messages_round_trip_through_json():
    seats = [create_random_agent(seat) for seat in range(8)]
    play("ad-auctions", seats, seed=1, rules={"days": 3})
    first = seats[0]
    assert MESSAGES.decode_setup(msgspec.json.encode(first.setup)) == first.setup
    assert MESSAGES.decode_turn(msgspec.json.encode(first.turns[2])) == first.turns[2]
    assert MESSAGES.decode_result(msgspec.json.encode(first.result)) == first.result
    # hashable, and therefore deeply immutable


def test_seats_share_no_mutable_message_state():
    seats = [create_random_agent(seat) for seat in range(8)]
    play("ad-auctions", seats, seed=1, rules={"days": 3})
    first, second = seats[:2]
    assert hash((first.setup, first.result.scores, *first.reports[0].queries.values()))
    first.reports[0].queries.clear()
    assert tuple(second.reports[0].queries) == QUERIES


def test_public_scores_equal_reported_balances():
    referee = Referee(GAME_TYPE, [Player("a"), Player("b")], 1, {"days": 5})
    while referee.turns:
        assert referee.public_scores() == [
            t.report.balance if t.report else 0 for t in referee.turns.values()
        ]
        referee.submit_action(0, BidBundle({"*:*": Bid(1.0)}))
        referee.close_turn()
    assert referee.public_scores() == referee.record().scores != [0, 0]


def test_instance_and_bursts_depend_only_on_seed():
    first, second = (play("ad-auctions", [agent] * 8, seed=5) for agent in ("baseline", "starter"))
    assert first.scores != second.scores
    assert (first.instance, first.luck) == (second.instance, second.luck)
    assert (first.history["bursts"] == second.history["bursts"]).all()


def test_luck_covariates_halve_residual_variance():
    records = [play("ad-auctions", ["starter"] * 8, seed=seed) for seed in range(60)]
    scores = np.ravel([record.scores for record in records])
    luck = np.array([[1, seat["capacity"] == 450, *seat.values()] for r in records for seat in r.luck])
    by_capacity, by_all = (np.linalg.lstsq(luck[:, :width], scores)[1][0] for width in (3, None))
    assert by_all < by_capacity / 2


@pytest.mark.parametrize(("preset", "max_limit"), [("2010", 400), ("2009", 1e8)])
def test_record_of_random_agents_is_under_200_kb(preset, max_limit):
    record = play(
        "ad-auctions",
        [create_random_agent(seat, max_limit) for seat in range(8)],
        seed=1,
        rules={"preset": preset},
    )
    assert len(record.to_bytes()) < 200_000
