"""An instructor's tasks in a browser, on a server under a path prefix."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from harness.servers import ThreadServer, find_free_port, parse_csv
from tests.support.turns import play_turns

COMPETITION = """
name = "cup"
title = "<i>The</i> cup"
seats = 4
deadline = 60
[rules]
days = 4
[[stages]]
name = "league"
kind = "qualifying"
games = 1
points = [[0, 50], [1, 50]]
"""
ROSTER = "Student ID,Name,Email,Team\n007,Ada,ada@example.edu,<b>x</b>\n008,Bo,bo@example.edu,Ünïcode 队\n"


@pytest.fixture
def prefixed_server(tmp_path, page, sign_in):
    """Start a server under a path prefix and sign in. The test fails if a request leaves the prefix."""
    port, requested_urls = find_free_port(), []
    public_url = f"http://127.0.0.1:{port}/econ/hall"
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("websocket", lambda socket: requested_urls.append(socket.url.replace("ws", "http", 1)))
    page.on("dialog", lambda dialog: dialog.accept())
    with closing(ThreadServer(tmp_path, port=port, public_url=public_url)) as server:
        sign_in(public_url, server.token)
        yield server
        page.close()  # otherwise its live regions would report the server's shutdown as an error
    assert [url for url in requested_urls if not url.startswith((f"{public_url}/", "data:"))] == []


@pytest.fixture
def clients(prefixed_server):
    """Create the competition and its teams, and return their ready clients."""
    prefixed_server.admin.post("/competitions", toml=COMPETITION)
    prefixed_server.import_roster(ROSTER)
    return [prefixed_server.open_socket(student_id) for student_id in ("007", "008")]


@pytest.fixture
def closed_league(prefixed_server, clients):
    prefixed_server.post_to_stage("league", "start", "cup")
    play_turns(4, *clients)
    prefixed_server.wait_until_closed("league", "cup")


def click_button(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def download_csv(page, locator):
    """Click `locator`, and return the rows of the file that this downloads."""
    with page.expect_download() as download:
        locator.click()
    return parse_csv(download.value.path().read_bytes())


def test_editor_keeps_invalid_file_and_creates_corrected_one(prefixed_server, page, expect_http_error):
    dialog, editor = page.get_by_role("dialog"), page.get_by_label("The competition's file")
    page.get_by_role("link", name="New competition").click()
    expect(editor).to_have_value(re.compile(r"\[\[stages\]\]"))
    editor.fill(COMPETITION.replace("deadline", "dedline"))
    click_button(page, "Create")
    expect(dialog).to_contain_text("did you mean 'deadline'")
    expect_http_error(422)
    click_button(dialog, "Close")
    expect(editor).to_have_value(re.compile("dedline"))
    editor.fill(COMPETITION)
    click_button(page, "Create")
    expect(page.get_by_role("heading", name="<i>The</i> cup")).to_be_visible()


def test_roster_is_previewed_and_import_downloads_working_tokens(prefixed_server, page):
    dialog = page.get_by_role("dialog")
    page.get_by_role("link", name="Teams", exact=True).click()
    page.get_by_label("Roster").set_input_files(
        {"name": "r.csv", "mimeType": "text/csv", "buffer": ROSTER.encode()}
    )
    click_button(page, "Preview")
    expect(dialog.get_by_role("row", name="Ada 007 <b>x</b> new")).to_be_visible()
    assert prefixed_server.admin.get("/teams") == []
    rows = download_csv(page, dialog.get_by_role("button", name="Import", exact=True))
    assert f"--server {prefixed_server.state.config.public_url} " in rows[0]["Command"]
    click_button(dialog, "Close")
    for row in rows:
        prefixed_server.tokens[row["Team"]] = row["Token"]
        prefixed_server.open_socket(row["Team"])
    expect(page.get_by_text("2 of 2 teams connected")).to_be_visible()


def test_rotate_replaces_token_and_is_logged(prefixed_server, page):
    dialog = page.get_by_role("dialog")
    prefixed_server.import_roster(ROSTER)
    page.get_by_role("link", name="Teams", exact=True).click()
    click_button(page.get_by_role("row", name="<b>x</b>"), "Rotate")
    expect(dialog).to_contain_text("The old tokens no longer work")
    assert prefixed_server.state.store.course.find_principal(prefixed_server.tokens["007"]) is None
    prefixed_server.tokens["007"] = dialog.locator("pre").inner_text().split()[-1]
    click_button(dialog, "Close")
    prefixed_server.open_socket("007")
    expect(page.get_by_text("1 of 2 teams connected")).to_be_visible()
    page.get_by_role("link", name="Log", exact=True).click()
    expect(page.get_by_role("row", name="admin rotated the token of the team <b>x</b>")).to_be_visible()


def test_stage_is_started_paused_aborted_and_resumed(prefixed_server, page, clients):
    prefixed_server.wait_until_ready("<b>x</b>", "Ünïcode 队")
    page.get_by_label("Console").get_by_role("link", name="Competitions").click()
    league = page.get_by_role("listitem", name="league")
    click_button(page, "Start…")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Connected\s*2"))
    click_button(page, "Start now")
    play_turns(1, *clients)
    click_button(page, "Pause")
    expect(league).to_contain_text("paused")
    click_button(page, "Abort")
    for client in clients:
        assert client.expect_frame("aborted")["reason"] == "the staff aborted it"
        client.send_frame(type="ready")
    click_button(page, "Resume")
    play_turns(4, *clients)
    expect(league).to_contain_text("closed")


def test_grades_download_from_console(page, closed_league):
    page.get_by_text("Grades").click()
    grades = download_csv(page, page.get_by_role("link", name="For a spreadsheet"))
    assert [float(row["cup league"]) for row in grades] == [50, 50]


def test_links_lead_from_standings_to_replay(page, closed_league):
    page.get_by_label("Site").get_by_role("link", name="Competitions").click()
    page.get_by_role("link", name="league", exact=True).click()
    page.get_by_text("Download").click()
    assert len(download_csv(page, page.get_by_role("link", name="The standings"))) == 2
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Ünïcode 队").click()
    page.get_by_role("link", name="Game 1").click()
    page.get_by_role("link", name="Capacity").click()
    expect(page.get_by_label("Chart: Sales against capacity").locator(".trace")).to_have_count(8)


def test_api_reference_and_sign_out_stay_under_prefix(prefixed_server, page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/api/games/{game_id}/record.csv")).to_be_visible()
    page.get_by_role("link", name="Console").click()
    click_button(page, "Sign out")
    expect(page.get_by_role("link", name="Sign in", exact=True)).to_be_visible()
