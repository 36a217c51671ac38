"""The client's side of assignments, against a scripted server."""

import subprocess
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from bidhall import connect
from bidhall.cli import main
from bidhall.errors import AgentError, ConnectError
from harness.servers import build_command
from harness.waiting import wait_until
from tests.sdk.live.scripted_server import TIMEOUT_SECONDS, TOKEN, IdleAgent, ScriptedServer, start_agent

AGENT_SOURCE = """\
from bidhall.ad_auctions import Agent, BidBundle

class FileAgent(Agent):
    def act(self, turn):
        {statement}
        return BidBundle({{}})
"""


@pytest.fixture
def server(stack):
    return stack.enter_context(closing(ScriptedServer()))


@pytest.fixture
def spawn_connect(server, stack):
    def spawn_process(statement, *options):
        Path("mine.py").write_text(AGENT_SOURCE.format(statement=statement))
        arguments = build_command("connect", "mine.py", "--server", server.url, "--token", TOKEN, *options)
        process = stack.enter_context(subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        return process

    return spawn_process


def accept_attempt(server, games_left=3, running=(), **fields):
    peer = server.accept(running)
    peer.send_attempt(games_left, **fields)
    return peer


def test_command_prints_progress_and_exits_0_when_attempt_is_complete(server, spawn_connect):
    process = spawn_connect("pass", "--assignment", "hw")
    peer = accept_attempt(server, games_left=2)
    assert (peer.hello["assignment"], peer.hello["attempt"]) == ("hw", None)
    peer.play_game(1, games_left=1)
    peer.play_game(2, games_left=0, points=61.5, best_points=70.0)
    peer.send("goodbye", cause="complete", message="the attempt is complete")
    lines = process.communicate(timeout=TIMEOUT_SECONDS)[1].splitlines()
    assert process.returncode == 0
    assert [line for line in lines if "Attempt" in line] == [
        "Attempt 2 of 3 at hw (ads): 2 of 3 games left.",
        "Game 1 counted 81.0% of the reference agent's score. "
        "Attempt 2 of 3 at hw (ads): 1 of 3 games left, mean 75.0%.",
        "Game 2 counted 82.0% of the reference agent's score. "
        "Attempt 2 of 3 at hw (ads): 0 of 3 games left, mean 75.0%.",
        "Attempt 2 of 3 at hw (ads) is complete: 61.5 points. The best attempt counts: 70 points. "
        "Playing this assignment again starts attempt 3.",
    ]


@pytest.mark.parametrize("cause", ["complete", "closed"])
def test_every_result_reaches_agent_before_goodbye_takes_effect(server, cause):
    disconnected, results = threading.Event(), []

    class SlowFinishAgent(IdleAgent):
        def finish(self, result):
            if threading.current_thread() is not caller_threads[0]:
                disconnected.wait(TIMEOUT_SECONDS)
            results.append(result)

        def start(self, setup):
            caller_threads.append(threading.current_thread())

    caller_threads = []
    future = start_agent(SlowFinishAgent, server.url, assignment="hw", at_once=2)
    peer = accept_attempt(server, games_left=2)
    peer.expect_frame("ready"), peer.expect_frame("ready")
    for game_id in (1, 2):
        peer.send_start(game_id)
        peer.play_turns(game_id)
    peer.send_end(2, games_left=1)
    peer.send_end(1, games_left=0)
    peer.send("goodbye", cause=cause, message="the stage has closed")
    peer.socket.close()
    wait_until(lambda: results)
    with pytest.raises(TimeoutError):
        future.exception(0.5)
    disconnected.set()
    if cause == "complete":
        assert [result.game_id for result in future.result(TIMEOUT_SECONDS)] == [1, 2]
    else:
        with pytest.raises(ConnectError, match="the stage has closed"):
            future.result(TIMEOUT_SECONDS)
    assert len(results) == 2


def test_reconnection_names_attempt_and_receives_result_of_completed_attempt(server):
    future = start_agent(IdleAgent, server.url, assignment="hw")
    peer = accept_attempt(server)
    peer.expect_frame("ready")
    peer.send_start(1)
    peer.play_turns(1)
    peer.socket.close()
    peer = accept_attempt(server, games_left=0, points=50.0)
    assert (peer.hello["attempt"], peer.hello["competition"], peer.hello["resume"]) == (2, "ads", {"1": 3})
    peer.send_end(1, games_left=1)
    peer.send("goodbye", cause="complete", message="the attempt is complete")
    peer.expect_close()
    assert [result.game_id for result in future.result(TIMEOUT_SECONDS)] == [1]
    assert "is complete: 50 points" in future.messages[-1]


def test_no_game_is_requested_before_attempt_number_is_known(server):
    future = start_agent(IdleAgent, server.url, assignment="hw")
    peer = server.accept()
    peer.send("goodbye", cause="closed", message="the window has closed")
    peer.expect_close()
    with pytest.raises(ConnectError, match="the window has closed"):
        future.result(TIMEOUT_SECONDS)


def test_game_limit_stops_early_and_prints_resume_command(server, spawn_connect):
    process = spawn_connect("pass", "--assignment", "hw", "--games", "1")
    peer = accept_attempt(server)
    peer.play_game(1, games_left=2)
    peer.expect_close()
    output = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 0
    assert "To resume it" in output
    assert output.endswith(f"bidhall connect mine.py --server {server.url} --assignment hw\n")


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"assignment": "hw", "practice": True}, "only one"), ({"assignment": ""}, "empty")],
)
def test_invalid_assignment_options_are_refused(server, options, expected):
    with pytest.raises(ConnectError, match=expected):
        connect(IdleAgent, server.url, TOKEN, **options)


def test_exception_on_one_turn_exits_1_after_that_game(server, spawn_connect):
    process = spawn_connect("assert turn.day != 2", "--assignment", "hw")
    peer = accept_attempt(server)
    answers = peer.play_game(1, games_left=2)
    peer.expect_close()
    assert [answer["type"] for answer in answers] == ["action", "action", "pass", "action"]
    last_line = process.communicate(timeout=TIMEOUT_SECONDS)[1].splitlines()[-1]
    assert process.returncode == 1
    assert "act raised AssertionError in game 1" in last_line
    assert "resumed with corrected code" in last_line


@pytest.mark.parametrize("method_name", ["__init__", "start", "act", "catch_up"])
def test_exception_before_or_during_catch_up_stops_attempt(server, method_name):
    agent = type("FailingAgent", (IdleAgent,), {method_name: lambda *_: 1 / 0})
    future = start_agent(agent, server.url, assignment="hw")
    peer = accept_attempt(server, running=[1])
    peer.send_start(1)
    peer.send_missed_turns(1, range(4))
    peer.send_end(1, games_left=2)
    peer.expect_close()
    with pytest.raises(AgentError, match=f"{method_name} raised ZeroDivisionError in game 1"):
        future.result(TIMEOUT_SECONDS)


def test_exception_in_last_game_does_not_offer_to_resume(server):
    future = start_agent(
        type("FailingAgent", (IdleAgent,), {"act": lambda *_: 1 / 0}), server.url, assignment="hw"
    )
    peer = accept_attempt(server, games_left=1)
    peer.play_game(1, games_left=0, points=10.0)
    with pytest.raises(AgentError, match=r"act raised ZeroDivisionError in game 1$"):
        future.result(TIMEOUT_SECONDS)
    assert "is complete: 10 points" in future.messages[-1]


def test_exception_in_tournament_game_does_not_stop_play(server):
    future = start_agent(type("FailingAgent", (IdleAgent,), {"act": lambda *_: 1 / 0}), server.url, games=2)
    peer = server.accept()
    assert peer.hello["assignment"] is None
    for game_id in (1, 2):
        peer.play_game(game_id, kind="final")
    assert len(future.result(TIMEOUT_SECONDS)) == 2


@pytest.mark.parametrize("miss", ["away", "invalid"])
def test_attempt_stops_only_when_most_turns_are_missed(server, miss):
    class InvalidActionAgent(IdleAgent):
        def act(self, turn):
            return None if turn.day < missed_count else super().act(turn)

    future = start_agent(InvalidActionAgent, server.url, assignment="hw")
    peer = accept_attempt(server)
    for game_id, missed_count in [(1, 2), (2, 3)]:
        peer.expect_frame("ready")
        peer.send_start(game_id)
        closed_count = missed_count if miss == "away" else 0
        peer.send_missed_turns(game_id, range(closed_count))
        peer.play_turns(game_id, range(closed_count, 4))
        peer.send_end(game_id, games_left=3 - game_id)
    peer.expect_close()
    with pytest.raises(AgentError, match="missed 3 of 4 turns in game 2"):
        future.result(TIMEOUT_SECONDS)


def test_turns_missed_before_takeover_do_not_stop_attempt(server):
    future = start_agent(IdleAgent, server.url, assignment="hw", games=2)
    peer = accept_attempt(server, running=[1])
    peer.send_start(1)
    peer.send_missed_turns(1, range(3))
    peer.play_turns(1, [3])
    peer.send_end(1, games_left=2)
    peer.play_game(2, games_left=1)
    assert len(future.result(TIMEOUT_SECONDS)) == 2


def test_turns_missed_while_same_process_was_disconnected_stop_attempt(server):
    future = start_agent(IdleAgent, server.url, assignment="hw")
    peer = accept_attempt(server)
    peer.expect_frame("ready")
    peer.socket.close()
    peer = accept_attempt(server, running=[1])
    peer.send_start(1)
    peer.send_missed_turns(1, range(3))
    peer.play_turns(1, [3])
    peer.send_end(1, games_left=2)
    with pytest.raises(AgentError, match="missed 3 of 4 turns"):
        future.result(TIMEOUT_SECONDS)


def test_concurrent_games_finish_after_failure_and_none_is_requested(server):
    errors = [KeyError()]

    class FailOnceAgent(IdleAgent):
        def act(self, turn):
            if errors:
                raise errors.pop()
            return super().act(turn)

    future = start_agent(FailOnceAgent, server.url, assignment="hw", at_once=3)
    peer = accept_attempt(server)
    for _ in range(3):
        peer.expect_frame("ready")
    peer.send_start(1)
    peer.send_start(2)
    peer.play_turns(1)
    peer.send_end(1, games_left=2)
    wait_until(lambda: any("Game 1 counted" in message for message in future.messages))
    peer.socket.close()
    peer = accept_attempt(server, games_left=2, running=[2])
    assert [answer["type"] for answer in peer.play_turns(2)] == ["action"] * 4
    peer.send_end(2, games_left=1)
    peer.expect_close()
    with pytest.raises(AgentError, match="act raised KeyError in game 1"):
        future.result(TIMEOUT_SECONDS)
    assert any("Game 2 counted" in message for message in future.messages)


@pytest.mark.parametrize(
    ("kind", "options"), [("assignment", ["--assignment", "hw"]), ("final", []), ("practice", ["--practice"])]
)
def test_interrupt_prints_rejoin_command_only_in_ranked_game(server, spawn_connect, kind, options):
    process = spawn_connect("import _thread; _thread.interrupt_main()", *options)
    peer = accept_attempt(server) if kind == "assignment" else server.accept()
    peer.expect_frame("ready")
    peer.send_start(7, kind)
    peer.send_turn(7, 0)
    output = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    rejoin_command = " ".join(["bidhall connect mine.py --server", server.url, *options])
    assert process.returncode == 1
    assert ("Game 7 still counts" in output) == (f"{rejoin_command}\n" in output) == (kind != "practice")
    assert TOKEN not in output


def test_new_suggests_practice_when_only_sdk_is_installed(monkeypatch):
    monkeypatch.setattr(
        "bidhall.cli.new.get_entry_points", lambda group: SimpleNamespace(names={"connect", "new"})
    )
    assert "bidhall connect mine.py --practice" in CliRunner().invoke(main, ["new", "mine.py"]).stdout
