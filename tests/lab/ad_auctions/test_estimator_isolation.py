"""`lab predictions` isolates estimators from each other: their modules, their inputs and their failures."""

import json
import math
from pathlib import Path

import pytest
from click.testing import CliRunner

from bidhall_agents.ad_auctions.estimators import LimitEstimator, RecentLimits
from bidhall_games import play
from bidhall_games.ad_auctions import seat_views
from bidhall_lab import Arena, Workers
from bidhall_lab.ad_auctions import predictions_commands as commands
from bidhall_lab.ad_auctions.predictions import predictions
from bidhall_lab.errors import LabError

RULES = {"days": 5}
ESTIMATOR_SOURCE = """\
import os, sys, time
import numpy as np
from bidhall_agents.ad_auctions.estimators import LimitEstimator
{header}

class Mine(LimitEstimator):
    def stays(self, day):
        {statement}
        return np.full((16, self.setup.seats), SHARE)
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def records():
    return [play("ad-auctions", ["shade", "starter", "baseline"], seed, RULES) for seed in range(3)]


def write_estimator(directory, header="SHARE = 1.0", statement="pass", share=None):
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "mine.py").write_text(
        ESTIMATOR_SOURCE.format(header=header, statement=statement), "utf-8"
    )
    if share is not None:
        Path(directory, "constants.py").write_text(f"SHARE = {share}", "utf-8")
    return f"{directory}/mine.py:Mine"


def score_estimators(estimators, records, workers=None):
    return predictions(estimators, records, agent="shade", workers=workers or Workers(0))


def get_errors(report):
    return [row["error"] for row in report.get_findings()]


@pytest.mark.parametrize("worker_count", [0, 1])
@pytest.mark.parametrize(
    ("header", "statement"), [("from constants import SHARE", "pass"), ("", "from constants import SHARE")]
)
def test_each_estimator_file_imports_its_own_modules(records, header, statement, worker_count):
    specs = [write_estimator(name, header, statement, share) for name, share in (("ann", 0.5), ("bob", 0.75))]
    # None of the agents has a limit, so the true share is 1.
    assert get_errors(score_estimators(specs, records[:1], Workers(worker_count))) == [0.5**2, 0.25**2]


def test_edited_module_invalidates_cached_scores(records):
    results = []
    for share in (0.5, 0.5, 0.75):
        spec = write_estimator("ann", "from constants import SHARE", share=share)
        workers = Workers(0, keep="cache.sqlite")
        results.append((get_errors(score_estimators([spec], records[:1], workers)), workers.resumed))
    assert results == [([0.5**2], 0), ([0.5**2], 1), ([0.25**2], 0)]


class InputModifyingEstimator(RecentLimits):
    def observe(self, observation):
        observation.ranking.stays[:] = 0


def test_estimator_cannot_modify_observations_of_others(records):
    together = score_estimators([InputModifyingEstimator, "RecentLimits"], records)
    assert together.get_findings()[1:] == score_estimators(["RecentLimits"], records).get_findings()


@pytest.mark.parametrize(
    ("statement", "worker_count", "kind"),
    [
        ("1 / 0", 0, "error"),
        ("sys.exit()", 0, "error"),
        ("os._exit(3)", 1, "crash"),
        ("time.sleep(600)", 1, "timeout"),
    ],
)
def test_failure_affects_only_failed_estimator(records, statement, worker_count, kind):
    expected = score_estimators(["RecentLimits"], records).get_findings()
    agent_seed = seat_views(records[1])[0][0].seed
    spec = write_estimator("ann", statement=f"if self.setup.seed == {agent_seed}: {statement}")
    report = score_estimators([spec, "RecentLimits"], records, Workers(worker_count, timeout=30))
    assert report.get_findings()[1:] == expected
    failures = report.data()["estimator_failures"]
    assert [(row["estimator"], row["seed"], row["kind"]) for row in failures] == [
        (spec, records[1].seed, kind)
    ]


def test_failure_cannot_improve_score(records):
    agent_seed = seat_views(records[1])[0][0].seed
    spec = write_estimator("ann", statement=f"assert self.setup.seed != {agent_seed}")
    report = score_estimators([spec], records)
    (finding,) = report.get_findings()
    assert (finding["error"], finding["% saved"], finding["95% high"]) == (None, None, None)
    assert [row["error"] for row in report.rows()] == [0, math.inf, 0]


def test_failure_in_new_game_affects_only_failed_estimator():
    options = {"agent": "shade", "arena": Arena("ad-auctions", RULES), "games": 2, "workers": Workers(0)}
    report = predictions([write_estimator("ann", statement="1 / 0"), "RecentLimits"], **options)
    assert report.get_findings()[1:] == predictions(["RecentLimits"], **options).get_findings()
    assert (len(report.games), report.failures) == (2, [])


def test_game_with_failure_is_not_cached(records):
    spec = write_estimator("ann", statement="assert os.path.exists('fixed')")
    assert get_errors(score_estimators([spec], records, Workers(0, keep="cache.sqlite"))) == [None]
    Path("fixed").touch()
    assert get_errors(score_estimators([spec], records, Workers(0, keep="cache.sqlite"))) == [0]


@pytest.mark.parametrize(
    ("header", "class_name", "cause"),
    [
        ("import not_installed", "Mine", "not_installed"),
        ("def", "Mine", "SyntaxError"),
        ("sys.exit()", "Mine", "exit"),
        ("", "Missing", "mine.py:Missing is not a class that extends"),
    ],
)
def test_unloadable_file_fails_every_game(records, header, class_name, cause):
    spec = write_estimator("ann", header).replace(":Mine", f":{class_name}")
    report = score_estimators([spec, "RecentLimits"], records)
    assert report.get_findings() == score_estimators(["RecentLimits"], records).get_findings()
    (row,) = report.summarize_estimator_failures()
    assert (row["estimator"], row["games"]) == (spec, 3)
    assert cause in row["first cause"]


def test_missing_module_raises_lab_error(records):
    with pytest.raises(LabError, match="no module 'not_installed'"):
        score_estimators(["not_installed:Mine"], records)


class WrongShapeEstimator(LimitEstimator):
    def stays(self, day):
        return [1.0]


def test_wrong_shape_failure_names_estimator_quantity_and_day(records):
    (row,) = score_estimators([WrongShapeEstimator], records).summarize_estimator_failures()
    assert row["estimator"] == "WrongShapeEstimator"
    assert row["first cause"] == "limits for day 0: the estimate has the shape (1,); expected (16, 3)"


@pytest.mark.parametrize(("header", "statement"), [("", "1 / 0"), ("1 / 0", "pass")])
def test_command_names_failed_estimator_and_exits_with_status_1(records, header, statement):
    records[0].save("one.bidhall")
    spec = write_estimator("ann", header, statement)
    arguments = [
        spec,
        "--records",
        "one.bidhall",
        "--workers",
        "0",
        "--csv",
        "rows.csv",
        "--plot",
        "plot.html",
    ]
    text, as_json = (
        CliRunner().invoke(commands.predictions, arguments + extra, catch_exceptions=False)
        for extra in ([], ["--json"])
    )
    assert (text.exit_code, as_json.exit_code) == (1, 1)
    assert "Estimators that failed" in text.stdout
    assert f"{spec} failed in 1 of 1 games" in text.stderr and "ZeroDivisionError" in text.stderr
    assert [row["estimator"] for row in json.loads(as_json.stdout)["estimator_failures"]] == [spec]
