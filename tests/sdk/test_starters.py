"""The JavaScript and Java starters, on real runtimes."""

import json
import shutil
import subprocess
import tomllib

import pytest
from click.testing import CliRunner

import bidhall
from bidhall.archive import pack_path
from bidhall.cli import main
from bidhall_games import play
from bidhall_games.base import get_game_type
from bidhall_workers.similarity.transcripts import record_transcripts
from tests.conftest import skip_or_fail


def run_new(*arguments):
    return CliRunner().invoke(main, ["new", *map(str, arguments)], catch_exceptions=False)


def read_command(directory):
    return tomllib.loads((directory / "bidhall.toml").read_text("utf-8"))["command"]


@pytest.fixture(params=["javascript", "java"])
def starter_directory(request, tmp_path):
    directory = tmp_path / "my agent"
    (tmp_path / "package.json").write_text('{"type": "module"}')  # an enclosing project must not matter
    assert run_new(directory, "--language", request.param).exit_code == 0
    if not shutil.which(program := read_command(directory)[0]):
        skip_or_fail(f"{program} is not on PATH")
    return directory


def test_starter_earns_same_profit_as_python_starter(starter_directory):
    record = play("ad-auctions", [starter_directory, *["starter"] * 7], seed=1)
    expected = play("ad-auctions", ["starter"] * 8, seed=1)
    assert not record.faults and record.scores[0] > 10_000
    assert record.scores == pytest.approx(expected.scores)
    assert pack_path(starter_directory).omitted == []


def test_starter_plays_connected_without_refused_turn(starter_directory, sqlite_server):
    sqlite_server.create_competition(days=10, house=["starter"], deadline=120, time_bank=600)
    sqlite_server.add_teams("Alpha")
    [result] = bidhall.connect(
        starter_directory, sqlite_server.url, sqlite_server.tokens["Alpha"], practice=True
    )
    assert not sqlite_server.get_record(result.game_id).faults
    assert result.score > 0


def test_starter_handles_closed_turn_exception_and_printing(starter_directory):
    command = read_command(starter_directory)
    source_file = starter_directory / command[1]
    statement = 'console.log("printed");' if command[0] == "node" else 'System.out.println("printed");'
    marker = "// Ideas to try next:"
    source_file.write_text(source_file.read_text("utf-8").replace(marker, f"{statement} {marker}"), "utf-8")
    transcript = record_transcripts(get_game_type("ad-auctions"), {"days": 3}, 2, 0)[0]
    views = [json.loads(transcript.turns[0]), {"report": {}}, json.loads(transcript.turns[2])]
    message = 'quote " backslash \\ tab \t unit \x1f end'
    frames = [
        {
            "type": "start",
            "game_id": 7,
            "setup": json.loads(transcript.setup),
            "unknown": [True, -1e-7, {}, "队"],
        },
        *(
            {"type": "turn", "game_id": 7, "turn": turn, "seconds": turn, "view": views[turn]}
            for turn in range(3)
        ),
        {"type": "refused", "game_id": 7, "turn": 1, "message": message},
        {"type": "end", "game_id": 7, "result": {}},
    ]
    lines = "".join(f"{json.dumps(frame, ensure_ascii=False)}\n" for frame in frames).encode()
    process = subprocess.run(command, cwd=starter_directory, input=lines, capture_output=True, check=True)
    answers = [json.loads(line) for line in process.stdout.splitlines()]
    headers = [(answer["type"], answer["game_id"], answer["turn"]) for answer in answers]
    assert headers == [("pass", 7, 1), ("action", 7, 2)]
    assert process.stderr.count(b"printed") == 2 and message.encode() in process.stderr


def test_game_without_starter_is_explained(tmp_path):
    result = run_new(tmp_path / "mine", "--language", "java", "--game", "pacing")
    assert result.exit_code == 1 and "java starter for ad-auctions, but not for pacing" in result.stderr
    assert "bidhall schema pacing" in result.stderr and not list(tmp_path.iterdir())


def test_existing_file_stops_whole_starter(tmp_path):
    (tmp_path / "bidhall.toml").write_text("my work")
    assert "exists already" in run_new(tmp_path, "--language", "javascript").stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def test_python_starter_in_existing_directory_is_agent_py(tmp_path):
    assert run_new(tmp_path).exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["agent.py"]
