"""An agent's failure is attributed to it, never benefits it, and costs no other agent its game."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bidhall.ad_auctions import BidBundle
from bidhall.errors import AgentError, RulesError
from bidhall.plugins import get_builtin_agents
from bidhall_games import get_game_type, play, verify
from bidhall_lab import Arena, Workers, compare, equilibrium, tournament, tune, unloadable
from bidhall_lab.ad_auctions.predictions.noise import run_noise_study
from bidhall_lab.auction_design.complexity import sample_complexity
from bidhall_lab.deals import play_deals
from bidhall_lab.equilibria import Equilibria
from bidhall_lab.fixtures import Fixture, play_games
from bidhall_lab.guarded_play import play_guarded
from bidhall_workers.components import track_job

OVERBIDDER_SOURCE = """\
from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle

class Overbidder(Agent):
    noise = parameter(0.0, 0.0, 1.0)

    def start(self, setup):
        self.setup = setup

    def act(self, turn):
        return BidBundle({query: Bid(30.0) for query in self.setup.queries})

class RaisesAtLoss(Overbidder):
    def finish(self, result):
        assert result.scores[self.setup.seat] >= 0

class RaisesAtOnce(Overbidder):
    def start(self, setup):
        raise KeyError
"""
SHORT_GAME_RULES = {
    "ad-auctions": {"days": 5},
    "auction-design": {"rounds": 3},
    "negotiation": {},
    "pacing": {},
    "winner-determination": {"rounds": 3, "bids": 20},
}


@pytest.fixture
def negative_score_arena():
    """Return an arena in which an overbidder scores below 0, since it pays other overbidders' bids."""
    Path("over.py").write_text(OVERBIDDER_SOURCE)
    return Arena("ad-auctions", {"days": 5}, seats=4, house=["over.py:Overbidder"])


def test_raising_on_unfavorable_deals_does_not_improve_mean_or_rank(in_process_workers, write_haggle_agent):
    selective_agent = write_haggle_agent("selective.py", "assert abs(self.setup.value - 50) > 30")
    result = tournament("haggle", [selective_agent, "yielder", "yielder"], 40, workers=in_process_workers)
    reference = tournament(
        "haggle",
        [write_haggle_agent("selective.py", "pass"), "yielder", "yielder"],
        40,
        workers=in_process_workers,
    )
    expected_means = {row.entrant: row.mean for row in reference.standings}
    assert result.standings[-1].entrant == "selective.py"
    assert result.standings[-1].mean < expected_means["selective.py"]
    # The filler is a yielder too, so the others' games are exactly those that they would have had.
    for row in result.data()["standings"][:2]:
        assert (row["games"], row["failed"], row["mean"]) == (40, 0, expected_means[row["entrant"]])


def test_raising_after_negative_score_does_not_avoid_it(negative_score_arena, in_process_workers):
    result = compare(
        negative_score_arena, "over.py:RaisesAtLoss", "over.py:Overbidder", 6, workers=in_process_workers
    )
    failing, reference = np.array(result.scores).T
    assert result.failure_counts[0] and reference.min() < 0
    assert (failing <= reference).all()
    deals = play_deals(
        [(negative_score_arena, negative_score_arena.load("over.py:RaisesAtLoss"))],
        range(6),
        0,
        in_process_workers,
        result,
    )
    assert (np.ravel(list(deals)) <= reference).all()


def test_failing_agent_ranks_below_agent_with_negative_mean(negative_score_arena, in_process_workers):
    result = tournament(
        negative_score_arena, ["over.py:RaisesAtOnce", "over.py:Overbidder"], 4, workers=in_process_workers
    )
    reference, failing = result.standings
    assert (reference.entrant, reference.rank, failing.rank) == ("over.py:Overbidder", 1, 2)
    assert failing.mean <= reference.mean < 0


def test_higher_mean_does_not_outweigh_failure(in_process_workers, write_haggle_agent):
    failing_agent = write_haggle_agent("failing.py", "assert self.setup.seed % 20")
    low_margin_agent = "yielder,margin=1.0"
    ranking = tournament(
        Arena("haggle"),
        [failing_agent, low_margin_agent, low_margin_agent, "yielder"],
        60,
        workers=in_process_workers,
    ).standings
    assert (ranking[-1].entrant, ranking[-1].rank) == (failing_agent, 4) and ranking[-1].mean > ranking[
        -2
    ].mean
    assert not ranking[-2].clear_of_next
    comparison = compare("haggle", failing_agent, low_margin_agent, 100, workers=in_process_workers)
    assert comparison.low > 0 and not comparison.clear
    assert "failing.py cannot count as better" in comparison.get_conclusion()


def test_strategy_that_failed_is_no_best_response():
    report = Equilibria(Arena("haggle"), ["reference", "failing"], 0)
    report.scores = np.random.default_rng(0).normal([[1, 5], [1, 5]], 0.01, (30, 2, 2))
    report.failure_counts = np.array([[0, 1], [0, 1]])
    assert [profile.best_response for profile in report.profiles] == ["reference", "reference"]


def test_failure_counts_in_equilibrium_payoffs(negative_score_arena, in_process_workers):
    result = equilibrium(
        negative_score_arena, ["over.py:Overbidder", "over.py:RaisesAtLoss"], 4, workers=in_process_workers
    )
    assert result.failures and not np.isnan(result.scores).any()
    assert all(failing <= reference for reference, failing in result.payoffs)


def test_failure_counts_in_fresh_scores_of_tuning(in_process_workers, write_haggle_agent):
    selective_agent = write_haggle_agent("selective.py", "assert abs(self.setup.value - 50) > 30")
    options = {"generations": 1, "population": 4, "games": 1, "fresh_games": 40}
    result = tune("haggle", "yielder", versus=[selective_agent], workers=in_process_workers, **options)
    means = {row["name"]: row["mean"] for row in result.data()["fresh"]}
    assert means["selective.py"] < means["untuned"]


def test_failure_counts_in_noise_study(negative_score_arena, in_process_workers):
    agents = ["over.py:Overbidder", "over.py:RaisesAtLoss"]
    reference, failing = run_noise_study(
        agents, [], arena=negative_score_arena, games=4, workers=in_process_workers
    ).get_findings()
    assert failing["games"] == 4 and failing["mean profit"] <= reference["mean profit"] < 0


def test_failure_costs_no_other_method_its_markets(in_process_workers):
    Path("broken.py").write_text("def")
    options = {"families": ["regular"], "samples": [4], "markets": 2, "workers": in_process_workers}
    working, broken = sample_complexity(["second-price", "broken.py"], **options).overall
    assert working == sample_complexity(["second-price"], **options).overall[0]
    assert (broken["agent"], broken["share"]) == ("broken.py", 0)


@pytest.mark.parametrize("game", SHORT_GAME_RULES)
def test_filler_takes_over_and_record_has_cause(game, in_process_workers):
    arena = Arena(game, SHORT_GAME_RULES[game], seats=2)

    class RaisesOnSecondTurn(arena.load(get_game_type(game).filler).agent_class):
        def act(self, turn):
            if vars(self).get("has_acted"):
                raise KeyError("private")
            self.has_acted = True
            return super().act(turn)

    fixture = Fixture(arena, arena.fill([arena.load(RaisesOnSecondTurn)]), 1)
    ((_, outcome),) = play_games([fixture], in_process_workers, lambda record: record)
    (fault,) = outcome.result.faults
    assert (fault.seat, fault.kind) == (0, "error")
    assert "act raised KeyError" in fault.message and "private" not in fault.message
    assert verify(outcome.result) == []
    assert outcome.result.scores == arena.play(arena.fill([]), 1).scores
    with pytest.raises(KeyError):
        outcome.fixture.play()


@pytest.mark.parametrize("method_name", ["act", "refused"])
def test_filler_receives_every_turn_of_failed_seat(monkeypatch, method_name):
    arena = Arena("ad-auctions", {"days": 6}, seats=2, house=["starter"])
    filler_class = arena.load(arena.game_type.filler).agent_class
    agent_turns, filler_turns = [], []

    class RaisesOnDayFour(arena.house[0].agent_class):
        def act(self, turn):
            agent_turns.append(turn)
            if turn.day == 4 and method_name == "act":
                raise KeyError
            return None if turn.day in (1, 4) else super().act(turn)

        def refused(self, message):
            if agent_turns[-1].day == 4:
                raise KeyError

    monkeypatch.setattr(filler_class, "act", lambda self, turn: filler_turns.append(turn) or BidBundle({}))
    with track_job({}, None):
        _, failures = play_guarded(arena, arena.fill([arena.load(RaisesOnDayFour)]), 1)
    assert failures[0].cause == f"{method_name} raised KeyError"
    assert [turn.day for turn in filler_turns] == list(range(6))
    assert filler_turns[:5] == agent_turns and filler_turns[3].report is not None


@pytest.mark.parametrize(
    ("body", "kind"),
    [("os._exit(0)", "crash"), ("time.sleep(600)", "timeout"), ("raise KeyboardInterrupt", "error")],
)
def test_hang_or_crash_is_attributed_and_others_keep_their_games(
    write_haggle_agent, in_process_workers, body, kind
):
    result = tournament(
        "haggle", [write_haggle_agent("bad.py", body), "yielder"], 2, workers=Workers(1, timeout=2)
    )
    assert [game.failure.kind for game in result.failures] == [kind] * 2
    assert [(row["agent"], row["games"]) for row in result.summarize_failures()] == [("bad.py", 2)]
    reference = tournament(
        "haggle", [write_haggle_agent("bad.py", "pass"), "yielder"], 2, workers=in_process_workers
    )
    assert result.standings[0].mean == {row.entrant: row.mean for row in reference.standings}["yielder"]


def test_game_with_failure_is_not_cached(write_haggle_agent):
    agents = [write_haggle_agent("bad.py", "assert self.setup.role == 'buyer'"), "yielder"]
    for expected_count in (0, 2):
        workers = Workers(0, keep="kept.sqlite")
        assert len(tournament("haggle", agents, 4, workers=workers).failures) == 2
        assert workers.resumed == expected_count


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def", "import raised SyntaxError"),
        ("import absent_package", "import raised ModuleNotFoundError"),
        ("import sys; sys.exit()", "import called sys.exit()"),
        ("x = 1", "defines no class that extends Agent"),
    ],
)
@pytest.mark.parametrize("tool", ["tournament", "tournament --learn", "compare", "equilibrium"])
def test_file_that_cannot_be_imported_stops_no_other_agent(run_cli, tool, source, cause):
    Path("bad.py").write_text(source)
    result = run_cli(f"lab {tool} bad.py yielder --games 4 --workers 0 --csv rows.csv")
    assert result.exit_code == 1 and Path("rows.csv").exists()
    failure_table = result.stdout.partition("Agents that failed")[2]
    assert "bad.py" in failure_table and f"bad.py: {cause}" in result.stderr.replace(
        "bad.py defines", "defines"
    )


@pytest.mark.parametrize("tool", ["tournament", "compare", "equilibrium"])
def test_file_that_exits_during_import_stops_no_other_agent(tool):
    Path("bad.py").write_text("import os; os._exit(0)")
    arguments = ["lab", tool, "bad.py", "yielder", "--games=2", "--workers=1", "--json"]
    result = subprocess.run(
        [sys.executable, "-m", "bidhall", *arguments], capture_output=True, text=True, check=False
    )
    assert result.returncode == 1, result.stderr
    failed_agents = [row for game in json.loads(result.stdout)["failures"] for row in game["failed_agents"]]
    assert {(row["agent"], row["kind"], row["cause"]) for row in failed_agents} == {
        ("bad.py", "crash", "import did not finish: the process exited with code 0")
    }


def test_file_that_hangs_during_import_stops_no_other_agent(write_haggle_agent, monkeypatch):
    monkeypatch.setattr(unloadable, "MIN_IMPORT_TIMEOUT_SECONDS", 3)
    agents = [write_haggle_agent("bad.py", "pass", module_code="time.sleep(600)"), "yielder"]
    result = tournament("haggle", agents, 2, workers=Workers(1, timeout=2))
    counts = [(row["entrant"], row["games"], row["failed"]) for row in result.data()["standings"]]
    assert counts == [("yielder", 2, 0), ("bad.py", 0, 2)]
    assert result.failures[0].failure.cause == "import did not finish: timed out after 3 s"
    assert 'bad.py", line 4' in result.failures[0].failure.traceback


def test_import_check_adds_no_import_and_no_cached_result(write_haggle_agent):
    agent = write_haggle_agent("a.py", "pass", module_code="with open('imports', 'a') as log: log.write('x')")
    workers = Workers(1, keep="cache.sqlite")
    tournament("haggle", [agent], 2, workers=workers)
    assert Path("imports").read_text() == "xx"  # once in the worker, and once in this process
    tournament("haggle", [agent], 2, workers=workers)
    assert workers.resumed == 2


@pytest.mark.parametrize("spec", ["absent.py", "yelder", "good.py,margn=1"])
def test_mistyped_agent_is_refused_before_any_game(in_process_workers, write_haggle_agent, spec):
    write_haggle_agent("good.py", "pass")
    with pytest.raises(AgentError):
        tournament("haggle", [spec, "yielder"], 2, workers=in_process_workers)


@pytest.mark.parametrize("command", ["play", "lab tournament --games 2 --workers 0"])
@pytest.mark.parametrize("method_name", ["__init__", "start", "act", "finish"])
@pytest.mark.parametrize(
    ("statement", "cause"), [("sys.exit()", "called sys.exit()"), ("{}[1]", "raised KeyError")]
)
def test_failure_is_reported_with_nonzero_exit(run_cli, command, method_name, statement, cause):
    Path("bad.py").write_text(
        "import sys\nfrom haggle.starter import Yielder\n"
        f"class Failing(Yielder):\n    def {method_name}(self, *arguments):\n        {statement}\n"
    )
    result = run_cli(f"{command} bad.py")
    assert result.exit_code == 1 and f"{method_name} {cause}" in result.stderr
    assert 'bad.py", line 5' in result.stderr


def test_sys_exit_raises_agent_error_from_python(write_haggle_agent):
    with pytest.raises(AgentError, match=r"act called sys\.exit\(\)"):
        play("haggle", [write_haggle_agent("bad.py", "sys.exit()")], seats=2)
    with pytest.raises(AgentError, match=r"bad\.py: import called sys\.exit\(\)"):
        play("haggle", [write_haggle_agent("bad.py", "pass", module_code="sys.exit()")], seats=2)


@pytest.mark.parametrize("method_name", ["__init__", "start"])
def test_startup_time_counts_towards_first_turn(run_cli, monkeypatch, method_name):
    clock = [0.0]
    monkeypatch.setattr("bidhall_games.runner.perf_counter", lambda: clock[0])
    from haggle.starter import Yielder

    def advance_clock(self, *arguments):
        clock[0] += 3
        getattr(Yielder, method_name)(self, *arguments)

    monkeypatch.setattr(
        "haggle.starter.Slow", type("Slow", (Yielder,), {method_name: advance_clock}), raising=False
    )
    monkeypatch.setitem(get_builtin_agents("haggle"), "slow", "haggle.starter:Slow")
    Path("cup.toml").write_text('game = "haggle"\ndeadline = 2\n')
    result = run_cli("play yielder slow --rules cup.toml --seed 1 --json")
    assert json.loads(result.stdout)["games"][0]["late"] == [0, 1]
    assert "took 3 s including __init__ and start, and the deadline is 2 s" in result.stderr


@pytest.mark.parametrize(
    ("clock", "seconds", "message"),
    [
        ("deadline = 10", 30, "seconds = 30 is not less than deadline = 10"),
        ("deadline = 10", 10, "seconds = 10 is not less than deadline = 10"),
        ("time_bank = 20", 2, "seconds = 2 in each of rounds = 12 draws 21 s from time_bank = 20"),
    ],
)
def test_solver_seconds_must_fit_clock(clock, seconds, message):
    Path("cup.toml").write_text(f'game = "winner-determination"\n{clock}\n[rules]\nseconds = {seconds}\n')
    with pytest.raises(RulesError, match=message):
        Arena.from_files("cup.toml")


def test_rules_that_fit_clock_or_have_none_are_accepted():
    assert Arena("winner-determination", deadline=10).time_bank == 120
    assert Arena("winner-determination", time_bank=21).deadline == 10
    assert Arena("winner-determination", {"seconds": 30}).rules == {"seconds": 30}
