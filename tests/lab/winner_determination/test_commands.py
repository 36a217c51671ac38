import json
from pathlib import Path

import pytest

from bidhall.winner_determination import parse_cats, read_cats
from bidhall_theory.winner_determination import Forecast, generate

HARDNESS_COMMAND = (
    "lab hardness --instances 24 --family L4 --family matching --goods 12 --bids 20 --tuned 1"
    " --workers 0 --keep runs.sqlite"
)


@pytest.fixture
def cats_file():
    Path("lots.txt").write_text("goods 3\nbids 3\ndummy 1\n10 1234.5 0 1 #\n11 700 0 3 #\n12 600.25 1 2 #\n")


def test_solve_prints_winners_by_file_ids(run_cli, cats_file):
    output = json.loads(run_cli("lab solve lots.txt --json").stdout)
    assert (output["revenue"], output["winners"], output["optimal"]) == (1300.25, [11, 12], True)
    text = " ".join(run_cli("lab solve lots.txt --solver highs").stdout.split())
    assert "11 700 0 12 600.25 1 2 Revenue 1300.25" in text and text.endswith("and proved optimal.")
    assert "not proved optimal" in run_cli("lab solve lots.txt --solver greedy").stdout


@pytest.mark.parametrize("command", ["solve", "predict"])
def test_commands_read_utf_16_file(run_cli, cats_file, command):
    Path("utf16.txt").write_text(Path("lots.txt").read_text(), encoding="utf-16")
    assert run_cli(f"lab {command} utf16.txt --json").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve none.txt", "cannot read none.txt"),
        ("solve lots.txt --solver hihgs", "did you mean 'highs'"),
        ("solve lots.txt --seconds 0", "above 0"),
        ("predict lots.txt --model lots.txt", "lots.txt is not a model"),
        ("generate L1 --goods 8 --bids 100", "L1 produced only"),
        ("generate L1 --goods 8 --bids 60 --hard", "L1 produced no auction of 60"),
        ("generate L3 --set size", "size takes a whole number"),
        ("generate L3 --set size=4 --hard", "cannot be used with --set"),
        ("hardness --instances 5", "20 to 5,000 instances"),
        ("hardness --family L9", "no family 'L9'"),
        ("hardness --goods 3", "goods must be from 8"),
        ("hardness --solver greedy", "no exact solver 'greedy'"),
        ("hardness --cap 100", "needs a timeout of 800 s"),
    ],
)
def test_invalid_command_error_names_cause(run_cli, cats_file, arguments, message):
    result = run_cli(f"lab {arguments}")
    assert result.exit_code and message in result.stderr


def test_generate_command_matches_python_function(run_cli):
    run_cli("lab generate l3 --goods 20 --bids 30 --seed 4 --set size=4 --out new/l3.txt")
    assert read_cats("new/l3.txt") == generate("L3", 20, 30, seed=4, size=4)


def test_tuned_auction_is_predicted_harder_and_reproducible(run_cli):
    text = run_cli("lab generate L4 --goods 40 --bids 100 --hard").stdout
    assert run_cli(text.splitlines()[0].removeprefix("% bidhall ")).stdout == text
    seconds = Forecast.load().seconds
    assert seconds(parse_cats(text))["highs"] > 3 * seconds(generate("L4", 40, 100))["highs"]


def test_predict_separates_hard_from_easy_family(run_cli):
    forecasts = {}
    for family in ("L7", "paths"):
        run_cli(f"lab generate {family} --bids 300 --out new.txt")
        output = json.loads(run_cli("lab predict new.txt --json").stdout)
        assert not output["unfamiliar"]
        forecasts[family] = {row["solver"]: row for row in output["forecasts"]}["highs"]
    assert forecasts["L7"]["low"] > forecasts["paths"]["high"]


def test_predict_warns_of_out_of_range_features(run_cli, cats_file):
    assert "features outside the training range: log bids" in run_cli("lab predict lots.txt").stderr


def test_hardness_writes_all_outputs(run_cli, cats_file):
    data = json.loads(
        run_cli(f"{HARDNESS_COMMAND} --json --csv runs.csv --plot study.html --model model.json").stdout
    )
    assert (data["instances"], data["held_out"], len(data["errors"]), len(data["tuning"])) == (24, 4, 16, 3)
    assert len(Path("runs.csv").read_text("utf-8").splitlines()) == 25
    assert "Cost of omission" in Path("study.html").read_text("utf-8")
    assert len(Forecast.load("model.json").examples) == 20
    assert run_cli("lab predict lots.txt --model model.json").exit_code == 0


def test_hardness_resumes_from_result_cache(run_cli):
    run_cli(f"{HARDNESS_COMMAND} --json")
    resumed = run_cli(HARDNESS_COMMAND)
    assert "53 results came from an earlier run" in resumed.stderr and "gaussian process" in resumed.stdout
