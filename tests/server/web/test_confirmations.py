"""The console's safeguards, in a browser."""

from playwright.sync_api import expect

from tests.support.assignments import FullMarksAgent, format_roster, open_homework, save_homework


def test_lowering_points_is_listed_and_applied_only_after_confirmation(
    sqlite_server, page, sign_in, expect_http_error
):
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", FullMarksAgent)
    sign_in(sqlite_server.url, sqlite_server.token)
    page.goto(f"{sqlite_server.url}/console/competitions/ads")
    editor = page.get_by_label("The competition's file")
    editor.fill(editor.input_value().replace("80", "8"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog").get_by_role("row", name="Name A a ads/hw 80 8")).to_be_visible()
    expect_http_error(409)
    assert sqlite_server.get_grades("hw") == {"a": 80}
    page.get_by_role("button", name="Go ahead").click()
    expect(page.get_by_role("link", name="New competition")).to_be_visible()
    assert sqlite_server.get_grades("hw") == {"a": 8}


def test_stale_editor_is_refused_and_keeps_its_text(sqlite_server, page, sign_in, expect_http_error):
    save_homework(sqlite_server)
    sign_in(sqlite_server.url, sqlite_server.token)
    page.goto(f"{sqlite_server.url}/console/competitions/ads")
    save_homework(sqlite_server, update=True, games=7)
    editor = page.get_by_label("The competition's file")
    editor.fill(edited := f"floor = -1\n{editor.input_value()}")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("has been saved since")
    expect_http_error(409)
    expect(editor).to_have_value(edited)
    assert sqlite_server.get_stage("hw")["games"] == 7


def test_row_excluded_in_preview_stays_excluded(sqlite_server, page, sign_in):
    sign_in(sqlite_server.url, sqlite_server.token)
    page.goto(f"{sqlite_server.url}/console/teams")
    roster = format_roster({"a": "Alpha", "T1": "Staff", "t2": "Staff"}).encode()
    page.get_by_label("Roster").set_input_files(
        {"name": "class.csv", "mimeType": "text/csv", "buffer": roster}
    )
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Preview").click()
    for count, name in enumerate(("Name T1", "Name T2"), 1):
        dialog.get_by_label(f"Exclude {name}").click()
        expect(dialog.get_by_text("excluded by the staff")).to_have_count(count)
    dialog.get_by_role("button", name="Import").click()
    expect(dialog).to_contain_text("The roster is imported")
    assert [team["name"] for team in sqlite_server.admin.get("/teams")] == ["Alpha"]
    dialog.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Preview").click()
    expect(dialog).to_contain_text("The class already matches this file")
    dialog.get_by_label("Include again").first.click()
    expect(dialog.get_by_role("row", name="Name T1 T1 Staff new")).to_be_visible()
