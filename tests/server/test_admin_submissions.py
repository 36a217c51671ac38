"""The admin commands for submissions."""

import zipfile

import pytest
from click.testing import CliRunner

from bidhall.cli import main
from harness.waiting import wait_until
from tests.support.assignments import format_roster, open_homework
from tests.support.sandbox import require_sandbox

SOURCE = "from bidhall.{}.starter import Starter\nclass Mine(Starter): pass\n"


@pytest.fixture
def run_admin(sqlite_server):
    require_sandbox()
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))

    def invoke_command(*arguments, fails=False):
        env = {"BIDHALL_SERVER": sqlite_server.url, "BIDHALL_ADMIN_TOKEN": sqlite_server.token}
        result = CliRunner().invoke(main, ["admin", *map(str, arguments)], env=env, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return invoke_command


def test_upload_agent_reports_validation_result(run_admin, tmp_path):
    (path := tmp_path / "agent.py").write_text(SOURCE.format("winner_determination"))
    arguments = ("upload-agent", "solver", path, "--game", "winner-determination")
    assert 'Use "staff:solver"' in run_admin(*arguments)
    path.write_text("raise ValueError('marker')")
    assert "marker" in run_admin(*arguments, fails=True)


def test_submissions_are_listed_downloaded_and_regraded(run_admin, sqlite_server, tmp_path):
    open_homework(sqlite_server, agents="submitted", games=1)
    files = [("agent.py", SOURCE.format("winner_determination").encode())]
    sqlite_server.create_client("a").upload_files("/submissions", files, assignment="hw")
    wait_until(lambda: sqlite_server.get_grades("hw") == {"a": 80})
    assert "accepted" in run_admin("submissions", "ads", "--team", "Alpha")
    run_admin("submissions", "ads", "--download", tmp_path / "all.zip", "--all-versions")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert any("Alpha" in name for name in archive.namelist())
    arguments = ("regrade", "ads", "hw", "--reason", "fixed reference")
    confirmation_code = run_admin(*arguments, fails=True).split()[-1]
    run_admin(*arguments, "--confirm", confirmation_code)
    assert len(list(sqlite_server.admin.games(status="void"))) == 1


def test_similarity_lists_unchanged_starter(run_admin, sqlite_server):
    sqlite_server.create_competition(stages=[{"name": "ladder", "kind": "ladder"}], rules={"days": 10})
    client = sqlite_server.create_client("a")
    client.upload_files("/submissions", [("agent.py", SOURCE.format("ad_auctions").encode())])
    wait_until(lambda: client.get("/submissions")[0]["status"] == "accepted")
    assert "Unchanged starter code: Alpha." in run_admin("similarity", "ads")


def test_roster_preview_shows_old_name(run_admin, sqlite_server, tmp_path):
    path = tmp_path / "roster.csv"
    sqlite_server.import_roster("id,name,team\na,Ann,Alpha\n")
    path.write_text("id,name,team\na,Anna,Alpha\n")
    assert "Anna (was Ann)" in run_admin("roster", path, "--yes")
