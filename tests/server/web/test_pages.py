"""Live pages, the team's page and game lists, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from bidhall_games import list_game_names
from harness.tcp_proxy import TcpProxy
from tests.support.turns import play_turns

LONG_NAME = "The Extraordinarily Long-Named Society of Bayesian Bidders"


@pytest.fixture
def clients(sqlite_server):
    """Return the ready clients of the teams "A" and "B", whose stage "final" has not started."""
    sqlite_server.create_competition(stages=[{"name": "final", "kind": "qualifying", "games": 1}])
    sqlite_server.add_teams("A", "B")
    return sqlite_server.open_socket("A"), sqlite_server.open_socket("B")


def find_score_row(page, team):
    return page.locator(".score-bars li", has=page.get_by_text(team, exact=True))


def test_projector_shows_live_scores_without_reload(sqlite_server, page, clients):
    page.goto(f"{sqlite_server.url}/competitions/ads/projector")
    page.evaluate("window.loadedOnce = true")
    expect(page.get_by_text("Waiting for the first game")).to_be_visible()
    sqlite_server.post_to_stage("final", "start")
    play_turns(3, *clients)
    balance = clients[0].expect_frame("turn")["view"]["report"]["balance"]
    expect(page.locator(".progress-header")).to_contain_text("Day 3 of 6")
    score_text = find_score_row(page, "A").locator(".numeric").inner_text()
    assert float(score_text.replace("−", "-").replace(",", "")) == pytest.approx(balance, abs=0.5)
    assert page.evaluate("window.loadedOnce")


def test_competition_page_shows_running_game_and_then_standings(sqlite_server, page, clients):
    page.goto(f"{sqlite_server.url}/competitions/ads")
    expect(page.get_by_text("No results yet")).to_be_visible()
    sqlite_server.post_to_stage("final", "start")
    play_turns(3, *clients)
    expect(page.get_by_role("link", name="Game 1")).to_contain_text("day 3")
    play_turns(3, *clients)
    expect(page.locator(".standings tbody tr")).to_have_count(2)


def test_projector_recovers_from_lost_connection_without_reload(sqlite_server, page, clients, browser_errors):
    proxy = TcpProxy(sqlite_server)
    page.goto(f"{proxy.url}/competitions/ads/projector")
    page.evaluate("window.loadedOnce = true")
    sqlite_server.post_to_stage("final", "start")
    play_turns(3, *clients)
    expect(page.locator(".progress-header")).to_contain_text("Day 3 of 6")

    proxy.blocked = True
    proxy.close_connections()
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    play_turns(1, *clients)
    clients[1].socket.close()
    proxy.blocked = False
    expect(page.locator(".progress-header")).to_contain_text("Day 4 of 6")
    expect(page.get_by_text("The connection is lost")).to_be_hidden()
    expect(find_score_row(page, "B")).to_contain_text("away")
    browser_errors[:] = [
        line for line in browser_errors if not re.search("WebSocket connection|net::ERR", line)
    ]

    sqlite_server.connect_agent("B")
    play_turns(2, clients[0])
    expect(page.locator(".progress-header")).to_contain_text("Final profit")
    assert page.evaluate("window.loadedOnce")


def test_sign_in_rejects_unknown_token(sqlite_server, page, expect_http_error):
    page.goto(f"{sqlite_server.url}/me")
    expect_http_error(401)
    page.get_by_label("Token").fill("team_mistyped")
    page.get_by_label("Token").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not know that token")
    expect_http_error(401)


def test_sign_in_accepts_connect_line_and_hides_cookie_from_scripts(sqlite_server, page, sign_in):
    sqlite_server.add_teams("A")
    line = f"bidhall connect my_agent.py --server {sqlite_server.url} --token {sqlite_server.tokens['A']}"
    sign_in(sqlite_server.url, line)
    expect(page.get_by_text("Your agent is not connected")).to_be_visible()
    expect(page.locator(".command pre")).to_have_text(line)
    assert page.evaluate("document.cookie") == ""


def test_team_page_shows_agent_errors_and_own_seat_replay(sqlite_server, page, sign_in):
    sqlite_server.create_competition(days=4, stages=[{"name": "league", "kind": "qualifying", "games": 2}])
    sqlite_server.add_teams("A", "B")
    sign_in(sqlite_server.url, sqlite_server.tokens["A"])
    client, rival = sqlite_server.open_socket("A", agent="mine.py"), sqlite_server.open_socket("B")
    expect(page.get_by_text("mine.py")).to_be_visible()
    sqlite_server.post_to_stage("league", "start")
    client.answer_turn(client.expect_frame("turn"), {"bids": {"*:*": {"amount": -1}}})
    play_turns(1, rival)
    play_turns(3, client, rival)
    expect(page.locator(".wrapped-text")).to_contain_text("day 0, *:*")
    expect(page.locator(".games tbody tr")).to_contain_text(re.compile(r"\d of 4.*\d m?s", re.S))

    page.get_by_role("link", name="Game 1", exact=True).click()
    expect(page.get_by_text("This is what your seat knew")).to_be_visible()
    expect(page.get_by_label("Chart: Profit so far").locator(".trace")).to_have_count(1)
    expect(page.get_by_role("link", name="Users")).to_have_count(0)


def test_rotating_token_signs_out_open_page(sqlite_server, page, sign_in, browser_errors):
    sqlite_server.add_teams("A")
    sign_in(sqlite_server.url, sqlite_server.tokens["A"])
    page.goto(f"{sqlite_server.url}/games")
    page.get_by_role("link", name="My team").click()
    sqlite_server.admin.post("/teams/rotate", names=["A"])
    expect(page.get_by_label("Token")).to_be_visible()
    browser_errors[:] = [
        line for line in browser_errors if not re.search("of 401|Authentication failed", line)
    ]


def test_projector_follows_latest_stage_unless_pinned(sqlite_server, page):
    sqlite_server.create_competition(
        stages=[{"name": name, "kind": "scrimmage", "games": 1} for name in ("early", "late")]
    )
    sqlite_server.add_teams("A")
    sqlite_server.open_socket("A").send_frame(type="ready")
    sqlite_server.post_to_stage("early", "start")
    page.goto(f"{sqlite_server.url}/competitions/ads/projector")
    expect(page.locator(".metadata")).to_contain_text("game 1")
    sqlite_server.post_to_stage("late", "start")
    expect(page.locator(".metadata")).to_contain_text("game 2")
    page.goto(f"{sqlite_server.url}/competitions/ads/stages/early")
    page.get_by_role("link", name="Projector").click()
    expect(page.locator(".metadata")).to_contain_text("game 1")


def test_team_search_applies_to_live_updates(sqlite_server, page, sign_in):
    sqlite_server.add_teams(*(f"Team {game_id}" for game_id in range(13)), 'The "Ünïcode" \\ Club')
    sign_in(sqlite_server.url, sqlite_server.token)
    page.goto(f"{sqlite_server.url}/console/teams")
    rows = page.get_by_role("button", name="Rotate")
    page.get_by_role("searchbox").fill('"ÜNÏcode" \\')
    expect(rows).to_have_count(1)
    page.get_by_role("searchbox").fill("offline")
    expect(rows).to_have_count(14)
    expect(page.get_by_role("cell", name="offline")).to_have_count(14)
    sqlite_server.open_socket("Team 3")
    expect(rows).to_have_count(13)
    expect(page.get_by_role("searchbox")).to_be_focused()


def play_scrimmages(server, game_counts):
    """Create a team for each key of `game_counts`, and play that many games with it."""
    server.create_competition(days=2)
    server.add_teams(*game_counts)
    for team, game_count in game_counts.items():
        server.connect_agent(team)
        server.wait_until_closed(server.start_scrimmage(team, games=game_count))


def test_game_list_is_filtered_and_paginated(sqlite_server, page):
    play_scrimmages(sqlite_server, {"A": 31, "B": 1})
    rows = page.locator(".games tbody tr")
    page.goto(f"{sqlite_server.url}/games")
    page.get_by_label("Team").fill("a")
    page.get_by_label("Team").press("Enter")
    expect(page).to_have_url(re.compile("team=a"))
    expect(rows).to_have_count(30)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_count(1)
    page.get_by_label("Team").fill("Nobody")
    page.get_by_label("Team").press("Enter")
    expect(page.get_by_text("There is no team 'Nobody'")).to_be_visible()


def test_pages_fit_phone_width(sqlite_server, page, sign_in):
    play_scrimmages(sqlite_server, {"A": 31, LONG_NAME: 1})
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(sqlite_server.url, sqlite_server.token)
    for path in (
        "",
        "games",
        "competitions/ads",
        "competitions/ads/projector",
        f"team?name={LONG_NAME}",
        "console",
        "console/teams",
    ):
        page.goto(f"{sqlite_server.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_every_replay_section_renders_for_every_game(sqlite_server, page):
    sqlite_server.add_teams("A")
    for game_id, game in enumerate(list_game_names(), 1):
        sqlite_server.create_competition(game, game=game)
        sqlite_server.connect_agent("A", "starter", game=game)
        sqlite_server.wait_until_closed(sqlite_server.start_scrimmage("A", competition=game), game)
        assert len(page.goto(f"{sqlite_server.url}/games/{game_id}").body()) < 300_000
        for tab in page.locator(".tabs a").all():
            tab.click()
            expect(tab).to_have_attribute("aria-current", "true")
            expect(page.locator(".plot:not(:has(.trace))")).to_have_count(0)
