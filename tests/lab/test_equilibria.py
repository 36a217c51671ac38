import json

import numpy as np
import pytest

from bidhall_lab import Arena, compare, equilibrium
from bidhall_lab.equilibria import Equilibria


def create_report(payoffs, noise=0.01, seed=0):
    report = Equilibria(Arena("haggle"), list("abcd")[: len(payoffs)], 0)
    report.scores = np.random.default_rng(seed).normal(payoffs, noise, (30, *np.shape(payoffs)))
    return report


def test_prisoners_dilemma_has_defection_equilibrium():
    report = create_report([[3, 5], [0, 1]])
    assert report.equilibria == ["b"] and report.find_best_response_paths() == {"a": ["a", "b"], "b": ["b"]}
    cooperate, defect = report.profiles
    assert cooperate.low < 2 < cooperate.high and defect.regret == defect.high == 0


def test_rock_paper_scissors_has_best_response_cycle():
    report = create_report([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])
    assert not report.equilibria and report.find_best_response_paths()["a"] == ["a", "b", "c", "a"]
    assert "No strategy was its own best response" in report.get_conclusion()


def test_equal_deviations_rarely_give_significant_regret():
    lows = [
        profile.low for seed in range(100) for profile in create_report(np.zeros((4, 4)), 1, seed).profiles
    ]
    assert np.mean(np.array(lows) > 0) <= 0.05


def test_regret_equals_paired_gain_of_best_response(in_process_workers):
    low_margin, high_margin = "yielder,margin=5.0", "yielder,margin=30.0"
    profile = equilibrium("haggle", [low_margin, high_margin], 20, workers=in_process_workers).profiles[0]
    gain = compare(
        Arena("haggle", house=[low_margin]), high_margin, low_margin, 20, workers=in_process_workers
    )
    assert profile.best_response == high_margin
    assert (profile.regret, profile.low, profile.high) == pytest.approx(
        (gain.difference, gain.low, gain.high)
    )


def test_vary_option_creates_strategy_for_each_value(run_cli):
    command = "lab equilibrium yielder --vary margin=0.1:0.3:0.1 --games 4 --workers 0"
    output = json.loads(run_cli(f"{command} --json --csv a.csv --plot a.html").stdout)
    assert output["strategies"] == [f"yielder,margin={margin}" for margin in (0.1, 0.2, 0.3)]
    assert "Symmetric profiles" in run_cli(command).stdout
    assert "as in alpha=0.1:1.0:0.1" in run_cli("lab equilibrium yielder --vary margin=1:2:0").stderr


def test_always_failing_strategy_is_no_best_response(run_cli, write_haggle_agent):
    write_haggle_agent("a.py", "1 / 0")
    command = "lab equilibrium a.py yielder yielder,margin=3 --games 4 --workers 0"
    output = json.loads(run_cli(f"{command} --json --plot a.html").stdout)
    assert len(output["failures"]) == 20 and [row[0] for row in output["payoffs"]] == [0] * 3
    assert "a.py" not in [profile["best_response"] for profile in output["profiles"]]
    assert [profile["regret"] is None for profile in output["profiles"]] == [True, False, False]
