"""The replay, through `bidhall view` and in a notebook's figures."""

import re
import subprocess
from contextlib import contextmanager

import httpx
import msgspec
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from bidhall.ad_auctions import Agent, Bid, BidBundle
from bidhall.cli import main
from bidhall.errors import RecordError
from bidhall_games import play
from bidhall_games.plots import get_seat_colour
from bidhall_games.replay import Replay
from bidhall_server.web.filters import create_column_formatter
from harness.servers import build_command

NAMES = ["<b>x</b>", "=1+1", "Ünïcode 队", "%{y}", "twin", "twin", "</script>'\"", "last"]


class NanBidAgent(Agent):
    def act(self, turn):
        return BidBundle({"flat:tv": Bid(float("nan") if turn.day == 3 else 0.9), "pg:dvd": Bid(0.7)})


@pytest.fixture(scope="module")
def record():
    game_record = play("ad-auctions", [NanBidAgent, "starter", "shade", "starter"], seed=3, seats=8)
    game_record.players = [
        msgspec.structs.replace(player, name=name)
        for player, name in zip(game_record.players, NAMES, strict=True)
    ]
    return game_record


@contextmanager
def serve_record(record, directory):
    record.save(path := directory / "game.bidhall")
    with subprocess.Popen(
        build_command("view", path, "--no-browser"), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def viewer_url(record, tmp_path_factory):
    with serve_record(record, tmp_path_factory.mktemp("view")) as url:
        yield url


def get_last_visible_day(page):
    """Return the day at which the first chart's lines are clipped."""
    chart = page.get_by_label("Chart: Profit so far")
    left, right = chart.evaluate("plot => plot.layout.xaxis.range")
    fraction = chart.locator(".plotclip rect").evaluate(
        "rect => rect.transform.baseVal.consolidate().matrix.a"
    )
    return int(left + fraction * (right - left))


def get_traces(page, chart):
    """Return the traces that plotly shows in `chart`."""
    return page.get_by_label(f"Chart: {chart}", exact=True).evaluate("plot => plot.data")


def test_stepping_and_playing_hide_later_days(page, viewer_url, record):
    page.goto(f"{viewer_url}?turn=9")
    expect(page.locator(".turn-counter")).to_have_text("Day 9")
    page.get_by_label("Step forward").click()
    expect(page).to_have_url(re.compile("turn=10"))
    assert get_last_visible_day(page) == 10
    page.evaluate(
        "async () => { await Plotly.relayout(document.querySelector('.plot'), 'xaxis.range', [5, 70]) }"
    )
    assert get_last_visible_day(page) == 10

    page.get_by_role("slider").press("End")
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator(".turn-counter")).to_have_text("Day 58")
    page.get_by_role("button", name="Play").press("Enter")
    expect(page).to_have_url(viewer_url)
    assert get_last_visible_day(page) >= 59
    assert get_traces(page, "Profit so far")[1]["y"][-1] == pytest.approx(record.scores[1], abs=0.01)


def test_stepping_hides_later_points_where_no_axis_is_time(page, tmp_path):
    with serve_record(play("negotiation", ["boulware", "linear"], seed=1), tmp_path) as url:
        page.goto(f"{url}?turn=4")
        page.get_by_label("Step forward").click()
        offers = [trace for trace in get_traces(page, "Offers in utility space") if "meta" in trace]
    assert [sum(y is not None for y in trace["y"]) for trace in offers] == [3, 3]


def open_query(page, viewer_url, query):
    page.goto(viewer_url)
    page.get_by_role("link", name="Auctions").click()
    page.get_by_label("Query").select_option(query)


def test_choice_updates_url_and_charts(page, viewer_url):
    open_query(page, viewer_url, "pg:dvd")
    expect(page).to_have_url(re.compile("choice=pg%3Advd"))
    assert set(get_traces(page, "Bids")[0]["y"]) == {0.7}


def test_selected_seat_is_compared_with_winner_and_back_restores_choice(page, viewer_url, record):
    open_query(page, viewer_url, "pg:dvd")
    expect(page).to_have_url(re.compile("choice=pg%3Advd"))
    page.get_by_role("link", name="<b>x</b>").click()
    expect(page).to_have_url(re.compile("seat=0"))
    page.get_by_role("link", name="Beside the winner").click()
    winner = max(range(8), key=record.scores.__getitem__)
    expect(page.locator(".comparison")).to_contain_text(f"behind {NAMES[winner]}")
    colours = {trace["meta"]: trace["marker"]["color"] for trace in get_traces(page, "What was lost")}
    assert colours == {seat: get_seat_colour(seat) for seat in (0, winner)}
    page.go_back()
    expect(page.get_by_role("combobox", name="Query")).to_have_value("pg:dvd")


def test_errors_section_lists_invalid_action(page, viewer_url):
    page.goto(f"{viewer_url}?seat=0")
    page.get_by_role("link", name="Errors and timing").click()
    figure = page.get_by_role("figure", name="Actions that did not count")
    expect(figure).to_contain_text("day 3, flat:tv: the bid is NaN")


def test_legend_hides_trace_across_steps(page, viewer_url):
    page.goto(f"{viewer_url}?section=users")
    lines = page.locator(".plot .trace")
    expect(lines).to_have_count(6)
    page.get_by_role("button", name="T, has bought").press("Enter")
    page.get_by_label("Step back").click()
    expect(page.locator(".turn-counter")).to_have_text("Day 58")
    expect(lines).to_have_count(5)
    page.get_by_role("button", name="T, has bought").click()
    expect(lines).to_have_count(6)


def test_names_are_escaped_in_charts(page, viewer_url):
    page.goto(viewer_url)
    page.get_by_label("Chart: Profit so far").hover()
    for name in ("<b>x</b>", "%{y}", "twin (4)", "</script>'\""):
        expect(page.locator(".hoverlayer").first).to_contain_text(name)
        expect(page.get_by_label("Chart: Profit each day")).to_contain_text(name)


def test_table_downloads_as_csv(page, viewer_url):
    page.goto(viewer_url)
    page.get_by_text("Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="accounts.csv").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert lines[0].startswith("day,seat,")
    assert len(lines) == 1 + 60 * 8


def test_replay_fits_phone_width(page, viewer_url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{viewer_url}?section=the-instance")
    expect(page.get_by_text("Each query's hidden parameters").last).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_first_charts_are_small_and_scripts_are_cached(viewer_url):
    page_response = httpx.get(viewer_url)
    assert page_response.num_bytes_downloaded < 300_000
    assert "default-src 'self'" in page_response.headers["content-security-policy"]
    script = httpx.get(viewer_url + re.search(r'src="/(static/plotly[^"]+)', page_response.text)[1])
    assert "immutable" in script.headers["cache-control"]
    assert script.num_bytes_downloaded < len(script.content) / 2


def test_invalid_query_parameters_fall_back_to_defaults(viewer_url):
    response = httpx.get(viewer_url, params={"section": "gone", "seat": 99, "choice": "<x>", "turn": -5})
    assert response.status_code == 200
    assert "Profit so far" in response.text


def test_view_rejects_foreign_host_header(viewer_url):
    assert httpx.get(viewer_url, headers={"Host": "elsewhere.example"}).status_code == 400


def test_view_reports_invalid_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("not a game")
    result = CliRunner().invoke(main, ["view", str(path)])
    assert result.exit_code == 1
    assert "not a bidhall record" in result.output


def test_single_seat_replay_omits_other_seats(record):
    replay = Replay.from_record(record, only_seat=1)
    figures = replay.build_plotly_figures(1, {})
    assert {
        trace.meta for title in ("Bids", "Profit so far", "Thinking time") for trace in figures[title].data
    } == {1}
    assert not {"Effects", "What was lost", "Searching users by state"} & figures.keys()
    assert len(replay.tables["faults"]) == 0


def test_lanes_share_scale_and_follow_ranking(record):
    replay = Replay.from_record(record)
    figure = replay.build_plotly_figures(0, {})["Sales against capacity"]
    lanes = {trace.meta: figure.layout[trace.yaxis.replace("y", "yaxis")] for trace in figure.data}
    assert sorted(lanes, key=lambda seat: -lanes[seat].domain[0]) == replay.ranking
    ((low, high),) = {lane.range for lane in lanes.values()}
    assert all(low <= y <= high for trace in figure.data for y in trace.y)


def test_overselling_costs_no_more_than_was_spent(record):
    tables = record.tables()
    losses = tables["losses"].where("cause", "overselling").columns["lost"]
    assert losses.any()
    assert (losses <= tables["queries"].columns["cost"].reshape(8, -1).sum(axis=1)).all()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([4816.2, 2973.0, 1973.4, -765.1], "4,816 2,973 1,973 −765"),
        ([0.959, 0.5116, 1.0, None], "0.9590 0.5116 1.0000 –"),
        ([23.0, 0.0, 57], "23 0 57"),
        ([60000.5, 50000.5, 0.25], "60,000 50,000 0.25"),
        ([True, "text"], "yes text"),
    ],
)
def test_column_formatter_aligns_numbers(values, expected):
    assert " ".join(map(create_column_formatter(values), values)) == expected


def test_charts_returns_figures_by_title(record):
    assert set(record.charts()["Bids"].data[0].y) == {0.9}
    assert set(record.charts(query="pg:dvd")["Bids"].data[0].y) == {0.7}
    for seat, choices, cause in [
        (0, {"query": "flat:tvs"}, "did you mean 'flat:tv'"),
        (0, {"querry": "flat:tv"}, "did you mean 'query'"),
        (8, {}, "seats 0 to 7"),
    ]:
        with pytest.raises(RecordError, match=cause):
            Replay.from_record(record).build_plotly_figures(seat, choices)
