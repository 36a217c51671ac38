import json

import numpy as np
import pytest
from scipy import stats

from bidhall_lab import compare
from bidhall_lab.comparisons import MIN_SEQUENTIAL_PAIRS, PRIOR_PRECISION, compute_running_intervals


def test_interval_equals_paired_t_interval(in_process_workers):
    result = compare("haggle", "yielder,margin=30", "yielder,margin=25", 60, workers=in_process_workers)
    a, b = np.array(result.scores).T
    assert result.difference == pytest.approx((a - b).mean())
    assert (result.low, result.high) == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert result.unpaired_factor > 4


def test_identical_agents_have_zero_difference(in_process_workers):
    result = compare("haggle", "yielder", "yielder", 20, workers=in_process_workers)
    assert len({a for a, _ in result.scores}) > 10
    assert (result.difference, result.low, result.high, result.clear) == (0, 0, 0, False)


def test_command_reports_difference_and_stops_early(run_cli):
    command = "lab compare yielder,margin=1 yielder --games 5000 --stop-early --workers 0"
    output = json.loads(run_cli(f"{command} --json --csv a.csv --plot a.html").stdout)
    assert output["low"] < output["difference"] < output["high"] < 0
    assert output["difference"] == pytest.approx(output["a"]["mean"] - output["b"]["mean"])
    assert MIN_SEQUENTIAL_PAIRS <= output["pairs"] < 100
    assert "yielder is better than yielder,margin=1.0" in run_cli(command).stdout


def test_failed_game_stays_in_its_pair_and_is_reported(in_process_workers, write_haggle_agent):
    result = compare(
        "haggle",
        write_haggle_agent("a.py", "assert self.setup.role == 'buyer'"),
        "yielder",
        10,
        workers=in_process_workers,
    )
    assert (result.data()["pairs"], len(result.failures), result.failure_counts) == (10, 5, [5, 0])
    assert [row["a"] for row in result.rows() if row["a_failed"]] == [result.failure_score] * 5


def test_agent_that_always_fails_is_named_and_loses(run_cli, write_haggle_agent):
    result = run_cli(
        f"lab compare {write_haggle_agent('a.py', '1 / 0')} yielder --games 20 --workers 0 --plot a.html"
    )
    assert "yielder is better than a.py" in result.stdout and "20 games failed" in result.stderr


@pytest.mark.parametrize("distribution", ["normal", "laplace", "exponential"])
def test_sequential_interval_limits_false_positives(distribution):
    runs = getattr(np.random.default_rng(1), distribution)(size=(600, 500)) - (distribution == "exponential")

    def compute_false_positive_rate(runs, sequential):
        intervals = (compute_running_intervals(run, sequential) for run in runs)
        return np.mean(
            [(abs(means) > margins)[MIN_SEQUENTIAL_PAIRS - 1 :].any() for means, margins in intervals]
        )

    assert (
        compute_false_positive_rate(runs, sequential=True)
        <= 0.05
        < 0.15
        < compute_false_positive_rate(runs[:100], sequential=False)
    )


def test_sequential_interval_ends_at_likelihood_ratio_20():
    sample = np.linspace(-1, 3, 50)
    means, margins = compute_running_intervals(sample, sequential=True)
    t = stats.ttest_1samp(sample, means[-1] + margins[-1]).statistic
    scale = np.sqrt(1 + 50 / PRIOR_PRECISION)
    assert stats.t.pdf(t, 49, scale=scale) / stats.t.pdf(t, 49) == pytest.approx(20)
