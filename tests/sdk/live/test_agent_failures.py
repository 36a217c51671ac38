"""An agent's failure is reported on its terminal and in a real server's record."""

import subprocess
import sys
from pathlib import Path

import pytest

from bidhall.errors import AgentError
from harness.waiting import wait_until
from tests.sdk.live.scripted_server import TIMEOUT_SECONDS, IdleAgent


@pytest.fixture(autouse=True)
def create_team(server):
    server.add_teams("A")


def test_exit_in_act_is_reported_and_recorded_with_exit_code_1(server):
    server.create_competition()
    server.start_scrimmage("A", games=2)
    agent_file = Path(__file__).parent / "cases" / "exits.py"
    process = server.spawn_command(
        "connect", agent_file, "--server", server.url, "--token", server.tokens["A"], stderr=subprocess.PIPE
    )
    output = process.communicate(timeout=TIMEOUT_SECONDS)[1].decode()
    assert process.returncode == 1
    assert 'exits.py", line 12' in output
    assert output.splitlines()[-1] == "Error: the agent stopped because act called sys.exit() in game 1"
    (fault,) = server.get_record(1).faults
    assert (fault.turn, fault.kind) == (3, "error")
    assert "act called sys.exit()" in fault.message
    assert len(list(server.admin.games())) == 1


@pytest.mark.parametrize("method_name", ["__init__", "start"])
def test_exception_before_first_turn_is_recorded_without_its_message(server, caplog, method_name):
    server.create_competition()
    agent = type("FailingAgent", (IdleAgent,), {method_name: lambda *_: {}["private text"]})
    server.connect_agent("A", agent, practice=True).result(TIMEOUT_SECONDS)
    faults = server.get_record(1).faults
    assert [fault.kind for fault in faults] == ["error"] * 6
    for fault in faults:
        assert f"{method_name} raised KeyError" in fault.message
        assert "private" not in fault.message
    assert f"game 1: {method_name} raised KeyError" in caplog.text
    assert "private text" in caplog.text


@pytest.mark.parametrize("method_name", ["__init__", "start", "finish"])
def test_exit_in_other_method_raises_agent_error(server, method_name):
    server.create_competition()
    agent = type("ExitingAgent", (IdleAgent,), {method_name: lambda *_: sys.exit(0)})
    with pytest.raises(AgentError, match=rf"{method_name} called sys.exit\(\) in game 1"):
        server.connect_agent("A", agent, practice=True).result(TIMEOUT_SECONDS)
    assert server.admin.game(1)["status"] == "finished"


@pytest.mark.parametrize(("method_name", "expected_count"), [("start", 1), ("act", 0)])
def test_late_first_turn_is_attributed_to_start_only_if_start_was_slow(server, method_name, expected_count):
    def wait_for_third_turn(self, argument):
        wait_until(lambda: (game := server.admin.game(1))["status"] == "finished" or game["turn"] >= 2)
        return IdleAgent.act(self, argument)

    server.create_competition(deadline=0.5)
    future = server.connect_agent(
        "A", type("SlowAgent", (IdleAgent,), {method_name: wait_for_third_turn}), practice=True
    )
    future.result(TIMEOUT_SECONDS)
    assert server.get_record(1).faults[0].kind == "late"
    assert sum("first turn was late because start took" in line for line in future.messages) == expected_count
