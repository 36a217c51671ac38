import csv
import json
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from bidhall_lab import Arena, Workers, tournament, tournaments
from bidhall_lab.fixtures import Fixture, play_series

AGENTS = ["yielder,margin=5", "yielder,margin=20", "yielder,margin=45"]


def test_standings_match_scores_of_balanced_schedule(in_process_workers):
    result = tournament("haggle", AGENTS, 40, workers=in_process_workers)
    rows = list(result.rows())
    assert set(Counter((row["agent"], row["role"]) for row in rows).values()) == {20}
    assert result.standings[-1].entrant == "yielder,margin=5.0"
    for standing in result.standings:
        scores = [row["score"] for row in rows if row["agent"] == standing.entrant]
        assert standing.mean == pytest.approx(fmean(scores))
        assert standing.low < standing.mean < standing.high


def test_large_tournament_skips_luck_adjustment(in_process_workers, monkeypatch):
    adjusted_rows = tournament("ad-auctions", ["shade", "starter"], 12, workers=in_process_workers).standings
    monkeypatch.setattr(tournaments, "MAX_ADJUSTED_SCORES", 10)
    unadjusted_rows = tournament(
        "ad-auctions", ["shade", "starter"], 12, workers=in_process_workers
    ).standings
    for first, second in zip(adjusted_rows, unadjusted_rows, strict=True):
        assert (first.mean, first.low, first.figures) == (second.mean, second.low, second.figures)
        assert first.figures["revenue"] - first.figures["cost"] == pytest.approx(first.mean)
        assert first.adjusted and second.adjusted is None


def test_results_do_not_depend_on_workers(in_process_workers, write_haggle_agent):
    from haggle.starter import Yielder

    class LocalClassAgent(Yielder):  # not importable, like a class in a notebook
        margin = 12.0

    agents = [
        LocalClassAgent,
        write_haggle_agent("randomized.py", "self.margin = random.uniform(0, 50)"),
        "yielder",
    ]
    expected_json = tournament("haggle", agents, 60, learn=True, workers=in_process_workers).to_json()
    assert tournament("haggle", agents, 60, workers=Workers(2)).to_json() == expected_json
    assert tournament("haggle", agents, 60, seed=1, workers=in_process_workers).to_json() != expected_json


def test_failed_game_is_reported_with_reproduction_command(run_cli, write_haggle_agent):
    agent = write_haggle_agent("flaky.py", "assert turn.round > 1 or random.random() < 0.8, 'unlucky'")
    result = run_cli(f"lab tournament {agent} yielder --games 30 --workers 0 --json --csv raw.csv")
    output = json.loads(result.stdout)
    failure_count = len(output["failures"])
    assert 0 < failure_count < 30 and f"{failure_count} games failed" in result.stderr
    counts = {row["entrant"]: (row["games"], row["failed"]) for row in output["standings"]}
    assert counts == {"flaky.py": (30 - failure_count, failure_count), "yielder": (30, 0)}
    assert Path("raw.csv").read_text().count(",True\n") == failure_count
    command = result.stderr.partition("To reproduce: bidhall ")[2].splitlines()[0]
    assert f"--seed {output['failures'][0]['seed']} " in command
    assert "AssertionError: unlucky" in run_cli(" ".join(shlex.split(command))).stderr


def test_always_failing_agent_ranks_last(run_cli, write_haggle_agent):
    table = run_cli(
        f"lab tournament {write_haggle_agent('a.py', '1 / 0')} {' '.join(AGENTS)} --games 3 --workers 0"
    ).stdout
    (row,) = [line.split() for line in table.splitlines() if line.split()[:2] == ["4", "a.py"]]
    assert "failed" in table and row[-2:] == ["0", "3"]


def test_refused_actions_are_counted(in_process_workers, write_haggle_agent):
    result = tournament(
        "haggle", [write_haggle_agent("no_action.py", "return None")], 4, workers=in_process_workers
    )
    assert json.loads(result.to_json())["refused"] == {"no_action.py": 20}
    assert "no_action.py had 20 refused actions" in result.list_warnings()[0]


def test_agents_with_same_name_get_unique_names(in_process_workers, write_haggle_agent):
    agents = [
        write_haggle_agent("ann/agent.py", "pass"),
        write_haggle_agent("bo/agent.py", "pass"),
        "yielder",
        "yielder",
    ]
    names = {row.entrant for row in tournament("haggle", agents, 2, workers=in_process_workers).standings}
    assert names == {"ann/agent.py", "bo/agent.py", "yielder", "yielder #2"}


def test_names_are_escaped_in_csv_and_plot(in_process_workers):
    from haggle.starter import Yielder

    result = tournament(
        "haggle", [type("=1+1", (Yielder,), {}), type("<b>x", (Yielder,), {})], 2, workers=in_process_workers
    )
    result.save_csv("raw.csv")
    with Path("raw.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["agent"] for row in csv.DictReader(file)} == {"'=1+1", "<b>x"}
    assert set(result.figure().data[0].y) == {"=1+1", "&lt;b&gt;x"}


def test_seat_rotations_share_deal_and_count_once(in_process_workers):
    result = tournament("haggle", AGENTS[:2], 6, both_sides=True, workers=in_process_workers)
    games = list(result.iter_games())
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert (first.seed, first.agents, first.roles) == (second.seed, second.agents[::-1], second.roles)
    assert len(games) == 12 and {row.games for row in result.standings} == {6}


def test_series_passes_each_learner_its_memory_in_order(in_process_workers, write_haggle_agent):
    body = (
        "if turn.round < 2:\n"
        "    self.memory.remember('games', (len(self.memory.recall('games')), self.setup.value))\n"
        "assert self.setup.value != 66"
    )
    learner = Arena("haggle").load(write_haggle_agent("learner.py", body))
    fixtures = [
        Fixture(Arena("haggle", {"scenario": [value, 1]}), (learner,) * 2, 0, ("buyer", "seller"), learners)
        for value, learners in [(60, "ab"), (61, "cd"), (66, "ac"), (62, "ac"), (63, ("b", None))]
    ]
    memories = {}
    results = play_series(fixtures, in_process_workers, lambda record: record.names, memories)
    assert results[0][1] == ["learner.py"] * 2 and results[2][1].failure.kind == "error"
    assert {name: memory.recall("games") for name, memory in memories.items()} == {
        "a": [[0, 60], [1, 62]],
        "b": [[0, 1], [1, 63]],
        "c": [[0, 61], [1, 1], [2, 1]],
        "d": [[0, 1]],
    }


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_run_resumes_after_ctrl_c(run_cli, write_haggle_agent):
    body = (
        "seen.add(self.setup.seed)\n"
        "if len(seen) == 150 and not os.path.exists('stuck'):\n"
        "    open('stuck', 'w').close(); time.sleep(60)"
    )
    line = f"lab tournament {write_haggle_agent('a.py', body, module_code='seen = set()')} --games 200 --json"
    # A shell makes its background jobs ignore the signal, and this test may run in such a job.
    enable_sigint = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{enable_sigint}; from bidhall.cli import main; main()", *line.split()]
    with subprocess.Popen([*command, "--workers", "1"], stderr=subprocess.PIPE) as process:
        while not Path("stuck").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and b"run the same command" in process.stderr.read()
    resumed = subprocess.run([*command, "--workers", "0"], capture_output=True, text=True, check=True)
    assert "results came from an earlier run" in resumed.stderr
    assert resumed.stdout == run_cli(f"{line} --workers 0").stdout
    assert not list(Path("config").rglob("*.sqlite*"))


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [("--plot a.png", "must end in .html"), ("--csv taken/a.csv", "cannot write")],
)
def test_unwritable_output_is_refused_before_any_game(run_cli, write_haggle_agent, option, expected_message):
    Path("taken").touch()
    result = run_cli(
        f"lab tournament {write_haggle_agent('a.py', 'os.mkdir(str(time.time()))')} --workers 0 {option}"
    )
    assert result.exit_code and expected_message in result.stderr and not list(Path().glob("[0-9]*"))
