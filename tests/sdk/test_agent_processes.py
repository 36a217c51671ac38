"""Agents as directories, and as processes that exchange frames on their standard streams."""

import gc
import json
import pickle
import secrets
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bidhall import load_agent, protocol
from bidhall.ad_auctions import MESSAGES
from bidhall.archive import pack_path
from bidhall.errors import AgentError, AgentProcessError
from bidhall.live.agent_runner import AgentRunner
from bidhall.memory import Memory
from bidhall.process import local
from bidhall.process.adapter import ProcessAgent
from bidhall.process.directory import parse_manifest
from bidhall_games import Referee, play, verify
from bidhall_games.base import get_game_type
from bidhall_games.record import Player
from bidhall_lab import Arena, Workers, tournament
from harness.waiting import wait_until
from tests.support.process_agents import (
    RULES,
    find_processes,
    write_command_agent,
    write_frame_agent,
    write_javascript_agent,
    write_python_agent,
)

HOST_COMMAND = [sys.executable, "-m", "bidhall.process_host", "agent.py"]


def play_game(agent, *others):
    return play("ad-auctions", [agent, *others], 7, RULES, seats=8)


def create_referee():
    return Referee(get_game_type("ad-auctions"), [Player("")] * 8, 7, RULES)


@pytest.fixture
def marker():
    return f"marker-{secrets.token_hex(8)}"


def format_child_code(marker):
    """Return code that starts a child which exits by itself after 60 s."""
    return f"subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)', {marker!r}])"


def test_every_form_of_one_strategy_gets_same_scores(tmp_path):
    directory = write_python_agent(tmp_path / "python")
    hosted = write_command_agent(write_python_agent(tmp_path / "hosted"), HOST_COMMAND)
    expected = play_game(directory / "agent.py")
    assert expected.scores[0] != 0
    for agent in (directory, str(directory), hosted, write_frame_agent(tmp_path / "frames")):
        record = play_game(agent)
        assert (record.scores, record.faults) == (expected.scores, [])
        assert record.players[0] == Player(Path(agent).name, Path(agent).name, pack_path(Path(agent)).sha256)


def test_javascript_agent_plays_and_its_console_output_is_logged(tmp_path, capsys):
    record = play_game(write_javascript_agent(tmp_path / "javascript"))
    assert "{ debug: 4 }" in capsys.readouterr().err
    assert (record.scores, record.faults) == (play_game(write_python_agent(tmp_path / "python")).scores, [])


def test_hosted_agent_can_print_from_python_descriptor_and_child(tmp_path, capsys):
    turn_code = """
        print('{"from": "python"}')
        os.write(1, b'{"from": "descriptor"}\\n')
        subprocess.run([sys.executable, "-c", "import sys; print('from child', repr(sys.stdin.read()))"])
    """
    record = play_game(write_command_agent(write_python_agent(tmp_path / "a", turn_code), HOST_COMMAND))
    log = capsys.readouterr().err
    assert record.faults == []
    assert [log.count(text) for text in ('"python"', '"descriptor"', "from child ''")] == [5, 5, 5]


@pytest.mark.parametrize(
    ("turn_code", "kind", "expected"),
    [
        ("answer = {'type': 'pass', 'game_id': 0, 'turn': turn, 'cause': 'a\\x1bb'}", "error", ": a b;"),
        ("answer['action'] = {'bids': 3}", "invalid", "bids"),
        ("bids[setup['queries'][0]]['amount'] = -1", "invalid", "below 0"),
        ("answer = answer['action']", "invalid", "not an action or pass frame"),
        ("answer['turn'] = 9", "invalid", "`turn` 9, not 2"),
    ],
)
def test_bad_answer_costs_one_turn_and_is_reported_to_process(tmp_path, capsys, turn_code, kind, expected):
    record = play_game(write_frame_agent(tmp_path / "agent", f"if turn == 2: {turn_code}"))
    (fault,) = record.faults
    assert (fault.turn, fault.kind) == (2, kind)
    assert expected in fault.message
    assert capsys.readouterr().err.splitlines() == [f"received refused {fault.message}", "received end "]
    assert verify(record) == []


def test_second_answer_to_turn_is_ignored(tmp_path, capsys):
    assert play_game(write_frame_agent(tmp_path / "agent", "if turn == 1: send(answer)")).faults == []
    assert "a second answer with `turn` 1 was ignored" in capsys.readouterr().err


def test_exit_raises_with_status_and_log_although_child_holds_pipe(tmp_path, marker):
    turn_code = f"{format_child_code(marker)}; sys.exit('out of ideas')"
    with pytest.raises(AgentProcessError, match="exited with status 1") as raised:
        play_game(write_frame_agent(tmp_path / "agent", turn_code))
    assert "out of ideas" in raised.value.__notes__[0]
    wait_until(lambda: not find_processes(marker))


def test_line_above_frame_limit_ends_process(tmp_path):
    with pytest.raises(AgentProcessError, match="longer than a frame's limit"):
        play_game(write_frame_agent(tmp_path / "agent", "print('x' * 3 * 2**20)"))


def test_silent_process_gets_hint_about_flushing(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(local, "SILENCE_WARNING_SECONDS", 0.1)
    play_game(write_frame_agent(tmp_path / "agent", "if turn == 0: time.sleep(1)"))
    assert caplog.text.count("flush it") == 1


def test_processes_end_when_another_agent_stops_game(tmp_path, marker):
    agent = write_frame_agent(tmp_path / "agent", format_child_code(marker))
    with pytest.raises(ZeroDivisionError) as raised:  # its traceback keeps the agents referenced
        play_game(agent, write_python_agent(tmp_path / "failing", "1 / 0"))
    wait_until(lambda: not find_processes(marker))
    assert "seat 1" in raised.value.__notes__[0]


def test_abandoned_agent_ends_its_processes(tmp_path, marker):
    referee = create_referee()
    agent = load_agent(None, write_frame_agent(tmp_path / "agent", format_child_code(marker)))()
    agent.start(referee.setups[0])
    agent.act(referee.turns[0])
    wait_until(lambda: find_processes(marker))
    del agent
    gc.collect()
    wait_until(lambda: not find_processes(marker))


def test_processes_end_when_parent_is_killed(tmp_path, marker):
    agent = write_frame_agent(tmp_path / "agent", f"{format_child_code(marker)}.wait()")
    with subprocess.Popen([sys.executable, "-m", "bidhall", "play", str(agent)]) as parent:
        try:
            wait_until(lambda: find_processes(marker))
        finally:
            parent.kill()
    wait_until(lambda: not find_processes(marker))


def test_live_runner_forwards_seconds_closed_turns_and_passes(tmp_path):
    turn_code = """
        cause = f"turn {turn} allows {frame['seconds']}"
        answer = {"type": "pass", "game_id": frame["game_id"], "turn": turn, "cause": cause}
    """
    factory, referee = load_agent(None, write_frame_agent(tmp_path / "agent", turn_code)), create_referee()
    view = protocol.encode(referee.turns[0])
    with closing(AgentRunner(factory, 41, protocol.encode(referee.setups[0]), Memory())) as runner:
        runner.catch_up(view)
        answer = protocol.answers.decode(runner.answer_turn(8, view, 2.5))
    assert answer == protocol.Pass(41, 8, "error", "turn 1 allows 2.5")


def test_lab_workers_play_directories_and_attribute_exit(tmp_path):
    agents = [
        write_frame_agent(tmp_path / "ann/agent"),
        write_python_agent(tmp_path / "bob/agent"),
        write_frame_agent(tmp_path / "exits", "sys.exit(3)"),
    ]
    arena = Arena("ad-auctions", rules=RULES, seats=3)
    report = tournament(arena, agents, 2, workers=Workers(1, progress=False))
    assert {failure.failure.cause.partition(":")[0] for failure in report.failures} == {
        "the agent's process exited with status 3"
    }
    assert all(label in json.dumps(report.data()) for label in ("ann/agent", "bob/agent"))


def test_pickled_command_runs_where_its_directory_is_missing(tmp_path):
    directory = write_frame_agent(tmp_path / "agent")
    expected, pickled = play_game(directory).scores, pickle.dumps(load_agent(None, directory))
    shutil.rmtree(directory)
    assert play_game(pickle.loads(pickled)).scores == expected


def test_builtin_name_takes_precedence_over_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_python_agent(tmp_path / "baseline")
    specs = ("baseline", "./baseline", Path("baseline"))
    assert [load_agent(None, spec).builtin for spec in specs] == [True, False, False]


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (None, "has no agent.py and no bidhall.toml"),
        ('command = ["node"]', "must give the game's name"),
        ('game = "ad-auctions"\ncommand = "node agent.js"', "as a list of strings"),
        ('game = "ad-auctions"\ncomand = []', "did you mean 'command'"),
        ('game = "ad-auction"\ncommand = ["node"]', "did you mean 'ad-auctions'"),
        ('game = "pacing"\ncommand = ["node"]', "plays pacing, not ad-auctions"),
        ('game = "ad-auctions"\ncommand = ["no-such-program"]', "is not on PATH"),
        ('game = "ad-auctions"\ncommand = ["./missing"]', "cannot start './missing'"),
        ("game =", "bidhall.toml: .*line 1|end of document"),
    ],
)
def test_invalid_directory_is_refused_with_cause(tmp_path, manifest, expected):
    if manifest is not None:
        (tmp_path / "bidhall.toml").write_text(manifest)
    with pytest.raises(AgentError, match=expected):
        play_game(tmp_path)


@given(st.binary() | st.text('game=command[]"\\u0\n, ').map(str.encode))
@example(b'game = "x"\ncommand = ["\\u0000"]')
@example(b"a = " + b"[" * 5000)
def test_any_manifest_parses_or_raises_agent_error(data):
    try:
        manifest = parse_manifest(data)
    except AgentError:
        return
    assert manifest.command[0]
    assert "\0" not in "".join(manifest.command)


class ScriptedChannel:
    """Returns `lines`, and then a `pass` frame for turn 0."""

    def __init__(self, lines):
        self.lines = [*lines, protocol.encode(protocol.Pass(0, 0))]

    def receive_line(self):
        return self.lines.pop(0)

    def send_line(self, line):
        pass

    write_log = send_line


ACTION_PREFIX = b'{"type":"action","game_id":0,"turn":0,"action":'


@given(st.lists(st.binary() | st.binary().map(lambda data: ACTION_PREFIX + data + b"}"), max_size=3))
@example([ACTION_PREFIX + b"[" * 100_000 + b"]" * 100_000 + b"}"])
@example([ACTION_PREFIX + b'{"bids":{"\xff":{"amount":1e999}}}}'])
@example([b'{"type":"pass","game_id":0,"turn":0,"cause":"\xff"}'])
def test_any_output_gives_answer_that_can_be_encoded(lines):
    class ScriptedAgent(ProcessAgent):
        def open_channel(self):
            return ScriptedChannel(lines)

    ScriptedAgent.MESSAGES = MESSAGES
    agent = ScriptedAgent()
    agent.start({})
    answer = agent.act({})
    if isinstance(answer, protocol.Pass):
        assert protocol.answers.decode(protocol.encode(answer)) == answer
