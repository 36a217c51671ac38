import json

import pytest
from click.testing import CliRunner

from bidhall_agents.ad_auctions.estimators import load_priors
from bidhall_games import play
from bidhall_lab import Arena, Workers
from bidhall_lab.ad_auctions import predictions_commands as commands
from bidhall_lab.ad_auctions.predictions import fit_priors, predictions, run_noise_study
from bidhall_lab.ad_auctions.predictions.loader import BUILT_IN
from bidhall_lab.ad_auctions.predictions.quantities import QUANTITIES
from bidhall_lab.errors import LabError

AGENTS = ["shade", "champion", "genetic", "starter", "equate-roi", "risk-adaptive", "neural", "baseline"]
ESTIMATOR_SOURCE = """
from bidhall_agents.ad_auctions.estimators import NaiveBids

class Mine(NaiveBids):
    pass
"""


@pytest.fixture(scope="module")
def records():
    return [play("ad-auctions", AGENTS, seed) for seed in range(3)]


def run_command(command, *arguments):
    return CliRunner().invoke(command, [*map(str, arguments), "--workers", "0"], catch_exceptions=False)


def test_every_estimator_beats_naive_estimator(records):
    findings = predictions(records=records, agent="shade", workers=Workers(0)).get_findings()
    assert {row["estimator"] for row in findings} == BUILT_IN.keys()
    assert {row["quantity"] for row in findings} == {quantity.name for quantity in QUANTITIES}
    assert [row for row in findings if row["error"] >= row["naive"]] == []


def test_estimator_file_is_scored_on_record_directory(records, tmp_path):
    (tmp_path / "mine.py").write_text(ESTIMATOR_SOURCE, encoding="utf-8")
    (games := tmp_path / "games").mkdir()
    records[0].save(games / "one.bidhall")
    arguments = f"{tmp_path / 'mine.py'}:Mine", "--records", games, "--agent", "shade", "--json"
    findings = json.loads(run_command(commands.predictions, *arguments).stdout)["findings"]
    assert [(row["quantity"], row["% saved"]) for row in findings] == [("bids", 0), ("prices", 0)]


@pytest.mark.parametrize(
    ("estimator", "agent", "message"),
    [
        ("GridBid", "shade", "GridBids"),
        ("missing.py:Mine", "shade", "cannot read missing.py"),
        (dict, "shade", "not a class that extends"),
        ("CountedAds", "nobody", "no seat in those records is named 'nobody'"),
    ],
)
def test_invalid_argument_error_names_cause(records, estimator, agent, message):
    with pytest.raises(LabError, match=message):
        predictions([estimator], records[:1], agent=agent, workers=Workers(0))


def test_fitted_priors_beat_defaults_under_other_preset(records):
    priors = fit_priors(records[:2], Workers(0))
    other = [play("ad-auctions", AGENTS, 9, {"preset": "2009"})]
    fitted, unfitted = (
        predictions(["LearnedPrices"], other, agent="shade", priors=p, workers=Workers(0)).get_findings()[0]
        for p in (priors, "none")
    )
    assert fitted["error"] < unfitted["error"]


def test_priors_command_writes_loadable_file(tmp_path):
    play("ad-auctions", AGENTS, 1, {"days": 6}).save(tmp_path / "one.bidhall")
    run_command(commands.priors, tmp_path / "one.bidhall", "--out", tmp_path / "priors.json")
    assert load_priors(tmp_path / "priors.json").games == 1


def test_noise_reduces_profit():
    arena = Arena("ad-auctions", house=["shade"])
    noiseless, noisy = run_noise_study(
        ["equate-roi"], [1.0], arena=arena, games=8, workers=Workers(0)
    ).get_findings()
    assert (noiseless["noise"], noiseless["change"]) == (0, None)
    assert noisy["95% high"] < 0


def test_noise_study_rejects_agent_without_noise_parameter():
    arena = Arena("ad-auctions", house=["shade"])
    with pytest.raises(LabError, match="shade has no parameter `noise`"):
        run_noise_study(["shade"], arena=arena, workers=Workers(0))
