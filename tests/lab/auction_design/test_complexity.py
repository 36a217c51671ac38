import json
from pathlib import Path

import pytest

from bidhall.auction_design import Agent, second_price
from bidhall.errors import BidhallError
from bidhall_lab import Workers
from bidhall_lab.auction_design.complexity import sample_complexity
from bidhall_theory.auction_design import Uniform

UNIFORM_FAMILY = {"textbook": [Uniform(0, 1)] * 2}


class UnreliableAgent(Agent):
    """Returns None for three samples, raises for four and returns a valid auction for five."""

    def act(self, turn):
        return {3: None, 5: second_price(0.5)}[len(turn.samples[0])]


def test_only_unguarded_reserve_overfits_heavy_tails(in_process_workers):
    agents = ["empirical-reserve", "guarded-reserve"]
    report = sample_complexity(
        agents, families=["heavy-tailed", "regular"], samples=[300], markets=60, workers=in_process_workers
    )
    error = {(row["agent"], row["family"]): row["generalisation"] for row in report.curves}
    assert error["empirical-reserve", "heavy-tailed"] > 0.06 > 0.02 > error["guarded-reserve", "heavy-tailed"]
    assert error["empirical-reserve", "regular"] < 0.01


def test_loss_splits_into_representation_and_generalisation_error(in_process_workers):
    agents = ["second-price", "single-sample", "empirical-myerson"]
    report = sample_complexity(
        agents, families=UNIFORM_FAMILY, samples=[1000, 3], markets=12, workers=in_process_workers
    )
    rows = {(row["agent"], row["samples"]): row for row in report.curves}
    for row in rows.values():
        assert row["share"] + row["representation"] + row["generalisation"] == pytest.approx(1)
    assert rows["second-price", 3]["representation"] == pytest.approx(0.2)
    assert rows["second-price", 3]["generalisation"] == pytest.approx(0)
    assert rows["single-sample", 1000]["representation"] == pytest.approx(0)
    assert (
        rows["empirical-myerson", 3]["generalisation"]
        > 10 * rows["empirical-myerson", 1000]["generalisation"]
    )


def test_markets_do_not_depend_on_sample_count_or_workers(in_process_workers):
    options = {"families": ["irregular"], "samples": [3, 30], "markets": 3, "seed": 5}
    rows = list(sample_complexity(["second-price"], **options, workers=in_process_workers).rows())
    shares = [row["share"] for row in rows]
    assert shares[:3] == shares[3:] and len(set(shares)) > 1
    assert list(sample_complexity(["second-price"], **options, workers=Workers(1)).rows()) == rows


def test_rejected_actions_score_zero_and_failures_are_reported(in_process_workers):
    report = sample_complexity(
        [UnreliableAgent], families=UNIFORM_FAMILY, samples=[3, 4, 5], markets=2, workers=in_process_workers
    )
    assert [(row["samples"], row["share"], row["representation"]) for row in report.curves] == [
        (3, 0, None),
        (4, 0, None),
        (5, 1, None),
    ]
    refused, _, failed, _ = report.list_warnings()
    assert "UnreliableAgent had 2 refused actions" in refused
    assert "UnreliableAgent: act raised KeyError: 4" in failed
    with pytest.raises(BidhallError, match="every game failed"):
        sample_complexity(
            [UnreliableAgent], families=UNIFORM_FAMILY, samples=[4], markets=2, workers=in_process_workers
        )


def test_command_prints_tables_and_writes_outputs(run_cli):
    command = "lab sample-complexity starter guarded-reserve --samples 5 --bidders 2 --markets 2 --workers 0"
    text = run_cli(f"{command} --plot curves.html --csv trials.csv").stdout
    assert "heavy-tailed, by number of samples" in text and "generalisation" in text
    assert "representation error" in Path("curves.html").read_text(encoding="utf-8")
    assert len(Path("trials.csv").read_text(encoding="utf-8").splitlines()) == 1 + 2 * 3 * 2
    assert len(json.loads(run_cli(f"{command} --family regular --json").stdout)["curves"]) == 2
    assert "expected int <= 5" in run_cli(f"{command} --bidders 9").stderr
