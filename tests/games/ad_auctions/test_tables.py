import numpy as np
import pytest

from bidhall.ad_auctions import Bid
from bidhall_games import play
from bidhall_games.ad_auctions import GAME_TYPE
from bidhall_games.charts import Sheet
from bidhall_games.tables import filter_visible_tables
from tests.games.ad_auctions.scripted_agents import (
    create_constant_agent,
    create_random_agent,
    create_unweighted_rules,
)


@pytest.fixture(scope="module")
def game():
    seats = [create_random_agent(seat, max_limit=60) for seat in range(8)]
    return seats, play("ad-auctions", seats, seed=3, rules={"days": 12}).tables()


def test_visible_tables_match_seat_reports(game):
    seats, tables = game
    visible_tables, reports = filter_visible_tables(tables, 2), seats[2].reports
    assert list(visible_tables) == ["days", "accounts", "queries", "rivals", "advertisers", "announced"]
    assert len(visible_tables["days"]) == 12 * 16
    for row in visible_tables["days"].rows():
        query_report = reports[row["day"]].queries[row["query"]]
        assert all(row[name] == getattr(query_report, name) for name in query_report.__struct_fields__[:7])
    assert visible_tables["accounts"].to_lists()["balance"] == [report.balance for report in reports]
    assert {tuple(row.values()) for row in visible_tables["rivals"].rows()} == {
        (report.day, seat, query, ad, query_report.positions[seat])
        for report in reports
        for query, query_report in report.queries.items()
        for seat, ad in enumerate(query_report.ads)
        if ad
    }


def test_replay_references_only_existing_columns(game):
    _, tables = game
    for section in GAME_TYPE.replay():
        for item in section.items:
            if isinstance(item, Sheet):
                assert len(tables[item.table])
                continue
            for series in item.series:
                assert {series.x, series.y, series.by, section.choose} - {None} <= set(
                    tables[series.table].columns
                )


def test_cutoff_is_share_of_searches_with_impression():
    tables = play(
        "ad-auctions",
        [create_constant_agent(Bid(2.0, limit=30.0)), create_constant_agent(Bid(1.0))],
        1,
        create_unweighted_rules(2),
    ).tables()
    impressions = tables["days"].where("query", "*:*").columns["impressions"].reshape(-1, 2)
    cutoffs = tables["auctions"].where("query", "*:*").columns["cut_off_at"].reshape(-1, 2)
    assert cutoffs[:, 0] == pytest.approx(impressions[:, 0] / impressions[:, 1])
    assert np.isnan(cutoffs[:, 1]).all()


def test_losses_are_attributed_to_their_cause():
    seats = [
        create_constant_agent(Bid(1.0), "flat:tv"),
        create_constant_agent(Bid(0.0)),
        create_constant_agent(Bid(9.0, limit=50.0)),
        create_constant_agent(Bid(8.0, limit=9.0)),
    ]
    tables = play("ad-auctions", seats, 1, create_unweighted_rules(4, days=30)).tables()
    overselling, unused, clicks = tables["losses"].columns["lost"].reshape(4, 3).T
    assert overselling[0] > 0 == overselling[1:].sum()
    assert (unused.argmax(), clicks.argmax()) == (1, 2)


def test_burst_increases_informational_users_on_next_day(game):
    users = game[1]["users"].columns
    bursts, gathering = users["burst"].reshape(12, 9), users["IS"].reshape(12, 9)
    assert gathering[1:][bursts[:-1]].min() > 800 > gathering[1:][~bursts[:-1]].max()
