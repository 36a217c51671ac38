import pytest
from click.testing import CliRunner

from bidhall import load_agent
from bidhall.cli import main
from bidhall_games import list_game_names
from tests.lab.example_game import haggle_installed  # noqa: F401


def run_new(*arguments):
    return CliRunner().invoke(main, ["new", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("game", sorted({*list_game_names(), "haggle"}))
def test_new_file_loads_as_agent_for_game(tmp_path, game):
    assert "bidhall play" in run_new(tmp_path / "agents" / "mine", "--game", game).stdout
    assert load_agent(None, tmp_path / "agents" / "mine.py").game == game


def test_existing_file_is_not_overwritten(tmp_path):
    (tmp_path / "mine.py").write_text("my work")
    result = run_new(tmp_path / "mine")
    assert result.exit_code == 1 and "exists already" in result.stderr
    assert (tmp_path / "mine.py").read_text() == "my work"


def test_invalid_arguments_print_error_and_write_no_file(tmp_path):
    assert "did you mean 'ad-auctions'" in run_new(tmp_path / "mine.py", "--game", "ad-auction").stderr
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert "cannot write" in run_new(tmp_path / "file" / "mine.py").stderr
