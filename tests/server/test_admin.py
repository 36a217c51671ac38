"""The admin commands."""

import os
import re
import subprocess

import pytest
from click.testing import CliRunner

from bidhall.cli import main
from harness.servers import build_command
from harness.waiting import TIMEOUT_SECONDS
from tests.support.assignments import FullMarksAgent, format_roster, open_homework


@pytest.fixture
def run_cli(sqlite_server):
    def invoke_command(*arguments, fails=False):
        result = CliRunner().invoke(
            main,
            arguments,
            env={"BIDHALL_SERVER": sqlite_server.url, "BIDHALL_ADMIN_TOKEN": sqlite_server.token},
            catch_exceptions=False,
        )
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return invoke_command


def test_example_file_is_created_updated_and_exported_as_local_rules(run_cli, tmp_path):
    run_cli("admin", "example")
    assert "exists already" in run_cli("admin", "example", fails=True)
    assert "homework" in run_cli("admin", "create", "competition.toml")
    assert "`bidhall admin update`" in run_cli("admin", "create", "competition.toml", fails=True)
    path = tmp_path / "competition.toml"
    path.write_text(
        path.read_text().replace("[rules]", "seats = 3\n[rules]\ndays = 3\ninstance.squashing = 0.5\n#")
    )
    run_cli("admin", "update", "competition.toml", "--reason", "shorter")
    assert "shorter" in run_cli("admin", "log")
    assert "cannot begin yet" in run_cli("admin", "outlook", "ad-auctions", "final")
    run_cli("rules", "ad-auctions")
    assert "squashing" not in (tmp_path / "ad-auctions-rules.toml").read_text()
    assert run_cli("play", "starter", "--rules", "ad-auctions-rules.toml").count("baseline") == 2


@pytest.fixture
def formula_team_server(run_cli, sqlite_server):
    """Return a server with a connected team whose name is a spreadsheet formula."""
    sqlite_server.create_competition()
    sqlite_server.tokens["=1+1"] = run_cli("admin", "add-team", "=1+1", "[bold]x[/]").split()[0]
    sqlite_server.connect_agent("=1+1")
    sqlite_server.wait_until_ready("=1+1")
    return sqlite_server


@pytest.fixture
def finished_games(run_cli, formula_team_server):
    run_cli("admin", "start", "ads", "--games", "2")
    formula_team_server.wait_until_closed("games-1")


def test_start_fails_without_connected_agent(run_cli, sqlite_server):
    sqlite_server.create_competition()
    assert "has an agent connected" in run_cli("admin", "start", "ads", fails=True)


def test_teams_lists_agents_and_prints_markup_literally(run_cli, formula_team_server):
    output = run_cli("admin", "teams")
    assert "FixedBidAgent (ad-auctions, waiting)" in output
    assert "[bold]x[/]" in output


def test_finished_games_are_listed_and_downloaded(run_cli, finished_games):
    assert "=1+1" in run_cli("admin", "standings", "ads")
    assert run_cli("admin", "games", "--team", "=1+1").count("finished") == 2
    assert "FixedBidAgent" in run_cli("admin", "game", "1")
    run_cli("admin", "game", "1", "-o", "one.bidhall")
    run_cli("verify", "one.bidhall")


def test_csv_exports_escape_formulas(run_cli, finished_games, tmp_path):
    run_cli("admin", "standings", "ads", "-o", "standings.csv")
    run_cli("admin", "scores", "ads", "games-1", "-o", "scores.csv")
    for filename in ("standings.csv", "scores.csv"):
        assert ",'=1+1," in (tmp_path / filename).read_text("utf-8")


def test_backup_restores_and_reports_unwritable_path(run_cli, finished_games):
    run_cli("admin", "backup", "backup.sqlite")
    run_cli("restore", "backup.sqlite", "--data", "restored")
    assert "cannot write" in run_cli("admin", "backup", "no/such/directory", fails=True)


def test_token_file_is_never_overwritten(run_cli, tmp_path):
    roster = tmp_path / "roster.csv"
    roster.write_text("Name,Email\nAda,ada@example.edu\n")
    assert "add --yes" in run_cli("admin", "roster", "roster.csv", fails=True)
    run_cli("admin", "roster", "roster.csv", "--yes")
    first_content = (tmp_path / "connect-lines.csv").read_bytes()
    roster.write_text("Name,Email\nAda,ada@example.edu\nBo,bo@example.edu\n")
    assert "only copy" in run_cli(
        "admin", "roster", "roster.csv", "-y", "-o", "connect-lines.csv", fails=True
    )
    assert "Bo" not in run_cli("admin", "teams")
    run_cli("admin", "roster", "roster.csv", "--yes")
    assert (tmp_path / "connect-lines.csv").read_bytes() == first_content
    assert "bo@example.edu" in (tmp_path / "connect-lines-2.csv").read_text("utf-8")
    assert "no team 'Cy'" in run_cli("admin", "rotate", "Cy", "-o", "new.csv", fails=True)
    assert not (tmp_path / "new.csv").exists()


def test_unicode_name_prints_on_non_utf8_console(sqlite_server):
    sqlite_server.add_teams("Ünïcode 队")
    command = build_command("admin", "--server", sqlite_server.url, "--token", sqlite_server.token, "teams")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.run(
        command, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS, check=True
    ).stdout
    assert "Ünïcode \\u961f" in output.decode("cp1252")


def test_yes_does_not_confirm_lowered_points_but_printed_code_does(run_cli, sqlite_server, tmp_path):
    sqlite_server.import_roster(format_roster({"a": "Alpha", "b": "Alpha"}))
    open_homework(sqlite_server)
    sqlite_server.play_attempt("a", FullMarksAgent)
    (tmp_path / "roster.csv").write_text(format_roster({"a": "Alpha"}))
    for arguments in (
        ("roster", "roster.csv", "--drop-missing", "--yes"),
        ("void", "1", "--reason", "an appeal"),
    ):
        grades = sqlite_server.get_grades("hw")
        output = run_cli("admin", *arguments, fails=True)
        assert re.search(r"Name [AB] +ads/hw +80 +none", output)
        assert sqlite_server.get_grades("hw") == grades
        run_cli("admin", *arguments, "--confirm", output.split()[-1])
    assert sqlite_server.get_grades("hw") == {"a": None}


def test_commands_exclude_row_undo_move_and_rename_team(run_cli, sqlite_server, tmp_path):
    open_homework(sqlite_server)
    roster = tmp_path / "roster.csv"
    roster.write_text(format_roster({"a": "Alpah", "b": "Alpah", "t": "Staff"}))
    output = run_cli("admin", "roster", "roster.csv", "--yes", "--exclude", "t")
    assert "excluded by the staff" in output
    assert "only this machine can reach" in output
    roster.write_text(format_roster({"a": "Alpah", "b": "Beta"}))
    run_cli("admin", "roster", "roster.csv", "--yes")
    run_cli("admin", "undo-move", "b", "--reason", "a typo")
    run_cli("admin", "rename-team", "Alpah", "Alpha")
    assert re.search("Alpha +Name A, Name B", run_cli("admin", "teams"))
    assert [path.name for path in tmp_path.glob("connect-lines*")] == ["connect-lines.csv"]


def test_commands_grant_attempt_and_rotate_student_token(run_cli, sqlite_server):
    open_homework(sqlite_server)
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    assert "4 attempts" in run_cli("admin", "grant-attempt", "ads", "hw", "Alpha", "--reason", "ill")
    assert run_cli("admin", "rotate", "--student", "a").startswith("student_")


def test_set_role_promotes_assistant(run_cli):
    run_cli("admin", "add-staff", "Tomasz")
    run_cli("admin", "set-role", "Tomasz", "instructor")
    assert run_cli("admin", "staff").count("instructor") == 2


def test_downloaded_competition_file_is_accepted_by_update(run_cli, sqlite_server):
    open_homework(sqlite_server)
    run_cli("admin", "file", "ads")
    run_cli("admin", "update", "ads.toml")
