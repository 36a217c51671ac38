"""Games and validations among sandboxed agents: scores, time accounting and whose fault a failure is."""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from bidhall import protocol
from bidhall.live.agent_runner import AgentRunner
from bidhall.memory import Memory
from bidhall.timing import Clock
from bidhall_agents.ad_auctions.shade import Shade
from bidhall_games import Record, Referee, play, verify
from bidhall_games.base import get_game_type, list_game_names
from bidhall_workers.errors import WorkerError
from bidhall_workers.game_job import AgentSource, estimate_timeout, open_agent, play_game_job, validate_agent
from bidhall_workers.sandbox import SandboxConfig, channel, time_budget
from tests.support.process_agents import (
    RULES,
    require_program,
    write_command_agent,
    write_frame_agent,
    write_javascript_agent,
    write_python_agent,
)
from tests.support.sandbox import SEED, create_job, create_source, require_sandbox

SPIN_FUNCTION = """
def spin(seconds):
    end_time = time.process_time() + seconds
    while time.process_time() < end_time:
        pass
"""

JAVA_AGENT = """
import java.io.*;
import java.util.regex.*;

public class Agent {
    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in));
        var turn = Pattern.compile("^[{].type.:.turn.,.game_id.:0,.turn.:([0-9]+)");
        for (String line; (line = input.readLine()) != null;) {
            var match = turn.matcher(line);
            if (match.find()) System.out.println(("{'type':'action','game_id':0,'turn':" + match.group(1)
                + ",'action':{'bids':{'*:*':{'amount':0.8}}}}").replace('\\'', '"'));
        }
    }
}
"""


@pytest.fixture(autouse=True)
def sandbox():
    require_sandbox()


def play_job(*agents, **fields):
    result = play_game_job(create_job(*agents, **fields))
    return Record.from_bytes(result.record), result


def list_faults(record):
    return [(fault.turn, fault.seat, fault.kind) for fault in record.faults]


def test_submitted_game_equals_local_game_from_same_seed(tmp_path):
    agents = [write_python_agent(tmp_path / "python"), write_frame_agent(tmp_path / "frames")]
    record, result = play_job(*agents, reference=AgentSource("baseline"))
    local_record = play("ad-auctions", [*agents, "shade"], SEED, RULES)
    assert (record.scores, record.faults, verify(record)) == (local_record.scores, [], [])
    assert all(record.scores)
    reference_scores = play("ad-auctions", ["baseline", "baseline", "shade"], SEED, RULES).scores
    assert result.references == {0: reference_scores[0], 1: reference_scores[1]}
    assert (result.turn_count, len(result.score_history)) == (5, 5)
    assert result.logs == {0: "", 1: "received end \n"}


@pytest.mark.parametrize("game", list_game_names())
def test_starter_of_every_game_scores_as_it_does_locally(game):
    game_type = get_game_type(game)
    starter = Path(find_spec(game_type.messages.starter).origin)
    house = [game_type.filler] * (game_type.seat_range.start - 1)
    record, _ = play_job(starter, house=house, game=game, rules={})
    assert (record.scores, record.faults) == (play(game, [starter, *house], SEED).scores, [])


@pytest.mark.parametrize("runtime", ["node", "java"])
def test_other_runtimes_start_under_limits_and_score_as_locally(tmp_path, runtime):
    require_program(runtime)
    if runtime == "node":
        agent = write_javascript_agent(tmp_path / "agent")
    else:
        agent = write_command_agent(tmp_path / "agent", ["java", "Agent.java"], {"Agent.java": JAVA_AGENT})
    record, result = play_job(agent, sandbox=SandboxConfig(memory_mb=256))
    assert record.faults == [], result.logs[0]
    assert record.scores == play("ad-auctions", [agent, "shade"], SEED, RULES).scores


@pytest.mark.parametrize(
    ("game", "rules", "name", "base"),
    [
        ("ad-auctions", RULES, "champion", "ad_auctions.champion import Champion"),
        ("ad-auctions", RULES, "tactex", "ad_auctions.tactex import TacTex"),
        (
            "winner-determination",
            {"rounds": 1},
            None,
            "winner_determination.solver_agents import BranchAndBound",
        ),
    ],
)
def test_subclass_of_builtin_agent_plays_without_compiling(tmp_path, game, rules, name, base):
    path = tmp_path / "mine.py"
    path.write_text(f"from bidhall_agents.{base} as Base\nclass Mine(Base): pass\n")
    house = [get_game_type(game).filler]
    record, result = play_job(path, house=house, game=game, rules=rules)
    assert (record.faults, result.logs[0]) == ([], "")  # compiling logs a warning
    if name:
        assert record.scores == play(game, [name, *house], SEED, rules).scores


def test_agent_has_its_data_modules_packages_and_empty_memory(tmp_path):
    turn_code = """
        print(len(self.memory.recall("turns")), helper.VALUE, Path("data/note.txt").read_text(), end=";")
        self.memory.remember("turns", int(numpy.int64(1)))
    """
    module_code = """
        import helper, multiprocessing, numpy
        with multiprocessing.Pool(2) as pool:
            assert pool.map(abs, [-1]) == [1]
    """
    agent = write_python_agent(tmp_path / "agent", turn_code, module_code)
    (agent / "helper.py").write_text("VALUE = 7")
    (agent / "data").mkdir()
    (agent / "data/note.txt").write_text("note")
    previous_umask = os.umask(0o077)
    try:
        logs = [play_job(agent)[1].logs[0] for _ in range(2)]
    finally:
        os.umask(previous_umask)
    assert logs == ["".join(f"{count} 7 note;" for count in range(5)) + "\n"] * 2


def test_agent_that_draws_from_global_generators_repeats_itself(tmp_path):
    agent = write_python_agent(
        tmp_path / "a", "print(random.random(), numpy.random.rand())", "import random, numpy"
    )
    first_log, second_log = (play_job(agent)[1].logs[0] for _ in range(2))
    assert first_log == second_log
    assert len(set(first_log.split())) == 10


@pytest.mark.parametrize(
    "computation",
    [
        "spin(0.6)",
        "thread = threading.Thread(target=spin, args=(0.6,)); thread.start(); thread.join()",
        "os.waitpid(os.fork() or spin(0.6) or os._exit(0), 0)",
        # The kernel adds the time of this child to no parent's.
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN); reader, writer = os.pipe(); "
        "os.fork() or spin(0.9) or os._exit(0); os.close(writer); os.read(reader, 1)",
    ],
    ids=["main", "thread", "child", "unreaped-child"],
)
def test_cpu_time_of_whole_process_tree_makes_one_turn_late(tmp_path, computation):
    module_code = f"import signal, threading\n{SPIN_FUNCTION}"
    record, result = play_job(
        write_python_agent(tmp_path / "a", f"if turn.day == 2: {computation}", module_code), deadline=0.3
    )
    assert list_faults(record) == [(2, 0, "late")]
    assert record.seconds[2, 0] > 0.3
    assert "1 of 5 turns did not count" in result.logs[0]


def test_startup_and_sleep_are_not_charged(tmp_path):
    agent = write_python_agent(
        tmp_path / "a", "if turn.day == 2: time.sleep(0.8)", f"{SPIN_FUNCTION}\nspin(0.6)"
    )
    assert play_job(agent, deadline=0.3)[0].faults == []


def test_empty_time_bank_shortens_later_turns(tmp_path):
    agent = write_python_agent(tmp_path / "a", "if turn.day in (1, 2): spin(0.6)", SPIN_FUNCTION)
    assert list_faults(play_job(agent, deadline=1, time_bank=0.5)[0]) == [(2, 0, "late")]


def test_waiting_for_busy_core_trips_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(time_budget, "BLOCKED_GRACE_SECONDS", 0.2)
    job = create_job(
        write_python_agent(tmp_path / "a", "if turn.day == 2: spin(0.1)", SPIN_FUNCTION), deadline=0.3
    )
    core, results = min(os.sched_getaffinity(0)), []

    def play_on_one_core():
        os.sched_setaffinity(0, {core})  # on Linux, both calls affect this thread and its descendants only
        os.nice(10)
        results.append(play_game_job(job))

    load = "import time\nend_time = time.monotonic() + 20\nwhile time.monotonic() < end_time: pass"
    with subprocess.Popen([sys.executable, "-c", load]) as process:
        try:
            os.sched_setaffinity(process.pid, {core})
            thread = threading.Thread(target=play_on_one_core)
            thread.start()
            thread.join()
        finally:
            process.kill()
    assert Record.from_bytes(results[0].record).faults == []


@pytest.mark.parametrize(
    ("turn_code", "expected"),
    [
        ("spin(30)", "its CPU time limit"),
        ("time.sleep(30)", "wall-clock limit while neither computing nor answering"),
        ("os.kill(os.getpid(), 19)", "wall-clock limit while neither computing nor answering"),
        ("os._exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "ended by signal 9"),
        ("os.abort()", "ended by signal 6"),
    ],
)
def test_agent_that_hangs_or_exits_loses_only_its_remaining_turns(tmp_path, monkeypatch, turn_code, expected):
    monkeypatch.setattr(time_budget, "BLOCKED_GRACE_SECONDS", 0.3)
    monkeypatch.setattr(time_budget, "MIN_OVERRUN_SECONDS", 0.3)
    failing = write_python_agent(tmp_path / "failing", f"if turn.day == 3: {turn_code}", SPIN_FUNCTION)
    record, result = play_job(failing, write_python_agent(tmp_path / "other"), deadline=0.3)
    assert list_faults(record) == [(3, 0, "error"), (4, 0, "error")]
    assert expected in record.faults[0].message
    assert expected in result.logs[0]
    assert verify(record) == []


def test_wall_clock_cap_ends_turn_before_job_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(time_budget, "WALL_BASE_SECONDS", 0.5)
    monkeypatch.setattr(time_budget, "WALL_FACTOR", 0)
    record, _ = play_job(write_python_agent(tmp_path / "agent", "spin(8)", SPIN_FUNCTION))
    assert "exceeded its wall-clock limit and" in record.faults[-1].message


def test_timeout_exceeds_wall_clock_caps_of_all_seats():
    job = create_job("starter", "starter", deadline=30, time_bank=600)
    assert estimate_timeout(job) > 3 * time_budget.compute_wall_limit(Clock(30, 600), RULES["days"]) > 3 * 150


@pytest.mark.parametrize(
    "turn_code",
    [
        "sys.stdout.buffer.write(b'{\"\\xff\\x00\\n'); sys.stdout.flush()",
        "print(json.dumps(answer | {'action': 'X'}).replace('\"X\"', '[' * 10**5 + ']' * 10**5))",
        "answer['action'] = {'bids': {'\\ud800': {'amount': 10**400}}}",
        "answer = {'type': 'pass', 'game_id': 0, 'turn': turn, 'cause': 'x' * 1000}",
        "print('bwrap: No permissions to create new namespace', file=sys.stderr); sys.exit(1)",
        "os.close(0); os.close(1); os.close(2)",
    ],
)
def test_misbehaviour_is_never_worker_fault(tmp_path, turn_code):
    record, _ = play_job(write_frame_agent(tmp_path / "agent", turn_code))
    assert {fault.seat for fault in record.faults} == {0}
    assert verify(record) == []


def test_damaged_archive_is_failure_of_its_team():
    job = create_job("starter")
    result = play_game_job(replace(job, agents=[AgentSource("damaged", b"not a zip"), job.agents[1]]))
    assert len(Record.from_bytes(result.record).faults) == 5
    assert "not a zip" in result.logs[0]


def test_kill_for_lack_of_machine_memory_is_worker_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "count_out_of_memory_kills", iter([0, 1]).__next__)
    with pytest.raises(WorkerError, match="the machine ran out of memory"):
        play_job(write_python_agent(tmp_path / "agent", "os.kill(os.getpid(), 9)"))


@pytest.mark.parametrize("turn_code", ["1 / 0", "os._exit(0)", "time.sleep(30)"])
@pytest.mark.parametrize("role", ["house", "reference"])
def test_failure_of_uploaded_house_or_reference_agent_is_worker_fault(tmp_path, monkeypatch, turn_code, role):
    monkeypatch.setattr(time_budget, "BLOCKED_GRACE_SECONDS", 0.3)
    agent = write_python_agent(tmp_path / "staff", turn_code)
    fields = {"house": [agent]} if role == "house" else {"reference": create_source(agent)}
    with pytest.raises(WorkerError, match="the house or reference agent staff failed"):
        play_job("starter", deadline=0.3, **fields)


@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [("raise", "act raised KeyError"), ("exit", "sys.exit"), ("hang", "did not return")],
)
def test_failure_of_builtin_agent_is_worker_fault(monkeypatch, behaviour, expected):
    released = threading.Event()
    call = {"raise": lambda: {}[0], "exit": sys.exit, "hang": lambda: released.wait(60)}[behaviour]
    monkeypatch.setattr(Shade, "act", lambda self, turn: call())
    if behaviour == "hang":
        monkeypatch.setattr("bidhall_workers.game_job.BUILTIN_TIMEOUT_SECONDS", 2.0)
    with pytest.raises(WorkerError, match=expected):
        play_job("starter", deadline=0.1)
    released.set()


def test_path_without_archive_is_never_run_unconfined(tmp_path):
    marker = tmp_path / "marker"
    agent = write_python_agent(tmp_path / "agent", module_code=f"Path({str(marker)!r}).touch()")
    with pytest.raises(WorkerError, match="is not a built-in agent"):
        play_job(str(agent / "agent.py"))
    assert not marker.exists()


def test_validation_accepts_working_agent_with_its_log(tmp_path):
    turn_code = "print('day', turn.day)\nif turn.day == 1: return None"
    validation = validate_agent(create_job(write_python_agent(tmp_path / "agent", turn_code)))
    assert validation.accepted
    assert validation.message.startswith("played 5 turns; 1 of 5 turns did not count")
    assert "day 4" in validation.log


def test_validation_of_slow_agent_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr("bidhall_workers.game_job.VALIDATION_SECONDS", 1.0)
    job = create_job(write_python_agent(tmp_path / "a", "spin(0.3); print('turn')", SPIN_FUNCTION), rules={})
    validation = validate_agent(job)
    assert validation.accepted
    assert "a validation stops after 1 s" in validation.message
    assert 1 <= validation.log.count("turn") <= 4


@pytest.mark.parametrize(
    ("turn_code", "module_code", "expected_message", "expected_log"),
    [
        ("", "import missing_package", "import raised ModuleNotFoundError", '"/agent/agent.py", line 4'),
        ("", "def (", "import raised SyntaxError", "def ("),
        ("", "sys.exit()", "import called sys.exit()", "sys.exit"),
        ("", "from bidhall.pacing import Agent", "Mine plays pacing, not ad-auctions", "plays pacing"),
        ("if turn.day == 3: {}['key']", "", "day 3: act raised KeyError", "KeyError: 'key'"),
        ("os._exit(2)", "", "exited with status 2", "exited with status 2"),
        ("if turn.day > 1: return 5", "", "3 of 5 turns did not count", "day 2"),
        ("if turn.day > 1: spin(0.4)", SPIN_FUNCTION, "the agent was late", "3 of 5 turns"),
        ("bytes(2**33)", "", "the sandbox's memory limit is 1024 MiB", "MemoryError"),
        ("open('model', 'w')", "", "only /tmp is writable", "Read-only file system"),
    ],
)
def test_validation_fails_with_cause_and_log(
    tmp_path, turn_code, module_code, expected_message, expected_log
):
    validation = validate_agent(
        create_job(write_python_agent(tmp_path / "a", turn_code, module_code), deadline=0.3)
    )
    assert not validation.accepted
    assert expected_message in validation.message
    assert expected_log in validation.log
    assert "importlib" not in validation.log


@pytest.mark.parametrize(
    ("command", "game", "expected"),
    [
        (["no-such-program"], "ad-auctions", "not installed"),
        (["true"], "pacing", "plays 'pacing', not ad-auctions"),
    ],
)
def test_validation_fails_for_unusable_manifest(tmp_path, command, game, expected):
    validation = validate_agent(create_job(write_command_agent(tmp_path / "agent", command, game=game)))
    assert not validation.accepted
    assert expected in validation.message


def test_opened_agent_serves_runners_until_block_ends(tmp_path):
    job = create_job(write_python_agent(tmp_path / "agent"))
    referee = Referee(get_game_type(job.game), job.players, job.seed, job.rules)
    setup, view = protocol.encode(referee.setups[0]), protocol.encode(referee.turns[0])
    earlier_children = set(psutil.Process().children(recursive=True))
    with open_agent(job.game, job.agents[0], job.sandbox) as factory:
        assert (factory.name, factory.game, factory.sha256) == ("agent", job.game, job.agents[0].sha256)
        runners = [AgentRunner(factory, 9, setup, Memory()) for _ in range(2)]
        answers = [protocol.answers.decode(runner.answer_turn(0, view)) for runner in runners]
        children = set(psutil.Process().children(recursive=True)) - earlier_children
    assert [(type(answer), answer.game_id) for answer in answers] == [(protocol.Action, 9)] * 2
    assert children
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)
