"""The pages for submissions, submitted stages and ladders."""

from playwright.sync_api import expect

from harness.waiting import wait_until
from tests.support.assignments import SETTINGS, format_roster, open_homework
from tests.support.sandbox import require_sandbox

SOURCE = """from bidhall.winner_determination.starter import Starter
print("<b>marker</b>")
class Mine(Starter): pass
"""


def test_team_uploads_directory_and_staff_regrade_it(
    sqlite_server, page, sign_in, expect_http_error, tmp_path
):
    require_sandbox()
    server, url = sqlite_server, sqlite_server.url
    server.import_roster(format_roster({"a": "Alpha"}))
    open_homework(server, agents="submitted", games=1)
    (directory := tmp_path / "mine").mkdir()
    (directory / "agent.py").write_text(SOURCE)
    sign_in(url, server.tokens["a"])
    expect(page.get_by_text("bidhall submit PATH --competition ads --assignment hw")).to_be_visible()
    expect(page.get_by_text("Runtimes and packages")).to_be_visible()
    page.get_by_label("Or a directory").set_input_files(directory)
    page.locator("[name=assignment]").select_option("hw")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("It spent attempt 1")).to_be_visible()
    expect(page.locator(".log")).to_contain_text("<b>marker</b>")
    (game,) = wait_until(lambda: list(server.admin.games(status="finished")))
    page.goto(f"{url}/games/{game['id']}")
    expect(page.locator(".log")).to_contain_text("<b>marker</b>")
    page.goto(f"{url}/me")
    expect(page.get_by_role("row", name="Version 1")).to_contain_text("accepted")

    sign_in(url, server.token)
    page.get_by_role("button", name="Regrade…").click()
    page.get_by_label("Reason").fill("fixed reference")
    page.get_by_role("button", name="Regrade now").click()
    page.locator("[data-confirmation-code]").click()
    expect_http_error(409)
    wait_until(lambda: list(server.admin.games(status="void")))


def test_console_starts_ladder_whose_house_rows_have_no_link(sqlite_server, page, sign_in):
    require_sandbox()
    server = sqlite_server
    server.import_roster(format_roster({"a": "Alpha"}))
    server.create_competition(stages=[{"name": "ladder", "kind": "ladder", "house": ["starter"]}], **SETTINGS)
    server.create_client("a").upload_files("/submissions", [("agent.py", SOURCE.encode())])
    sign_in(server.url, server.token)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start", exact=True).click()
    wait_until(lambda: server.get_stage("ladder")["state"] == "running")
    page.goto(f"{server.url}/competitions/ads/stages/ladder")
    expect(page.locator(".standings .tag.house")).to_be_visible()
    expect(page.locator(".standings a")).to_have_text(["Alpha"])
