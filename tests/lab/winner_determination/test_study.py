import math
from itertools import compress

import numpy as np
import pytest

from bidhall_lab.winner_determination import study, timing
from bidhall_lab.winner_determination.analysis import HardnessAnalysis, estimate_portfolio_seconds
from bidhall_lab.winner_determination.models import fit_model, predict_log_seconds
from bidhall_lab.winner_determination.sampling import sample_specs
from bidhall_lab.winner_determination.timing import (
    FeatureMeasurement,
    TimedAuction,
    measure_cpu_seconds,
    measure_features,
)
from bidhall_theory.winner_determination import Forecast
from bidhall_theory.winner_determination.generation import AuctionSpec
from bidhall_theory.winner_determination.packing import SolverResult
from bidhall_theory.winner_determination.portfolio import SEARCH_TIMEOUT_FACTOR
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS


def create_synthetic_auctions(cap, feature_seconds=0.0):
    """Return auctions whose four log times depend on `a` × `b`, `c`, `-c` and nothing. `d` is noise."""
    rng = np.random.default_rng(0)
    return [
        TimedAuction(
            AuctionSpec("L1", 8, 8, 0),
            FeatureMeasurement(8, {"a": a, "b": b, "c": c, "d": d}, feature_seconds, math.inf),
            np.minimum(
                10 ** (np.array([0.5 + a * b, c - 1, -c - 1, 0.7]) + rng.normal(0, 0.02, 4)), cap
            ).tolist(),
        )
        for a, b, c, d in rng.uniform(-1, 1, (200, 4)).tolist()
    ]


@pytest.fixture(scope="module")
def analysis():
    return HardnessAnalysis(create_synthetic_auctions(cap=8.0), 8.0)


def test_each_model_fits_targets_within_its_class(analysis):
    rmse = {(row["solver"], row["model"]): row["rmse"] for row in analysis.evaluate_models()}
    assert rmse["cp-sat", "linear"] < 0.03 < 0.4 < rmse["cp-sat", "mean"]
    assert max(rmse["highs", "quadratic"], rmse["highs", "gaussian process"]) < 0.06
    assert rmse["highs", "linear"] > 0.2


def test_selection_finds_true_term_first(analysis):
    for solver, model, name in (("highs", "quadratic", "a × b"), ("cp-sat", "linear", "c")):
        first, second, *_ = analysis.select_subsets(solver)[model]
        assert (first.name, first.omission) == (name, 100) and abs(second.omission) < 5


def test_held_out_times_do_not_affect_model(analysis):
    auctions = [
        auction._replace(solver_seconds=[1.0] * 4) if is_held_out else auction
        for auction, is_held_out in zip(analysis.auctions, analysis.is_held_out, strict=True)
    ]
    assert analysis.is_held_out.mean() == 0.2
    assert HardnessAnalysis(auctions, 8.0).forecast == analysis.forecast


def test_saved_model_reproduces_evaluated_predictions(analysis):
    analysis.forecast.save("model.json")
    held_out = compress(analysis.auctions, analysis.is_held_out)
    seconds = [
        Forecast.load("model.json").seconds(auction.measurement.features)["cp-sat"] for auction in held_out
    ]
    assert np.log10(seconds) == pytest.approx(analysis.predictions["gaussian process"]["cp-sat"], abs=0.01)


def test_portfolio_time_includes_feature_time(analysis):
    def get_portfolio_row(source):
        return next(row for row in source.evaluate_portfolio() if row["method"] == "portfolio")

    without_cost, with_cost = (
        get_portfolio_row(analysis),
        get_portfolio_row(HardnessAnalysis(create_synthetic_auctions(8.0, feature_seconds=1.0), 8.0)),
    )
    assert without_cost["gap_closed"] > 0.95 and with_cost["gap_closed"] < 0
    assert with_cost["mean_seconds"] == pytest.approx(without_cost["mean_seconds"] + 1)


@pytest.mark.parametrize(
    ("search_seconds", "forecast", "proof_seconds", "expected"),
    [
        (2, 0.5, 0.25, 0.25),
        (2, 0.5, math.inf, 0.5 + 2),
        (100, 0.5, math.inf, 0.5 + SEARCH_TIMEOUT_FACTOR + 7),
        (2, 4, math.inf, 0.5 + SEARCH_TIMEOUT_FACTOR / 16 + 7),
    ],
)
def test_portfolio_time_includes_cost_of_wrong_forecast(search_seconds, forecast, proof_seconds, expected):
    auction = TimedAuction(
        AuctionSpec("L1", 8, 8, 0), FeatureMeasurement(8, {}, 0.5, proof_seconds), [9, 8, 7, search_seconds]
    )
    assert (
        estimate_portfolio_seconds(auction, dict(zip(EXACT_SOLVERS, [5, 5, 1, forecast], strict=True)))
        == expected
    )


def test_censored_times_do_not_bias_slope():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 1))
    observed = np.minimum(points[:, 0] + rng.normal(0, 0.3, 300), 0.5)  # a third are censored

    def predict_at_two(cap):
        regression = fit_model("linear", points, {"highs": observed}, cap)["highs"].regression
        return predict_log_seconds("linear", regression, np.array([[2.0]]), points)[0]

    assert predict_at_two(0.5) == pytest.approx(2, abs=0.12)
    assert predict_at_two(math.inf) < 1.3


@pytest.mark.parametrize("cpu_fraction", [1, 0.1])
@pytest.mark.parametrize(("required_seconds", "expected"), [(0.2, 0.2), (4.5, 4.5), (5.2, 5), (100, 5)])
def test_machine_load_does_not_change_measured_or_censored_time(
    monkeypatch, cpu_fraction, required_seconds, expected
):
    clock = [0.0]

    def simulate_solver(packing, seconds):
        clock[0] += min(seconds, required_seconds / cpu_fraction)
        return SolverResult([], optimal=required_seconds / cpu_fraction <= seconds)

    monkeypatch.setattr(timing, "monotonic", lambda: clock[0])
    monkeypatch.setattr(timing, "thread_time", lambda: clock[0] * cpu_fraction)
    monkeypatch.setattr(timing, "_load_estimator", timing._LoadEstimator())
    assert measure_cpu_seconds(simulate_solver, None, cap=5) == pytest.approx(expected)


def test_smaller_study_is_prefix_of_larger_study():
    assert sample_specs(30, ["L2", "paths"], seed=1)[:20] == sample_specs(20, ["L2", "paths"], seed=1)


def test_failed_job_is_reported_and_excluded(monkeypatch, in_process_workers):
    failing_spec = sample_specs(21, ["L4"], 0, 8, 8)[3]
    monkeypatch.setattr(
        study, "measure_features", lambda spec: 1 / 0 if spec == failing_spec else measure_features(spec)
    )
    report = study.hardness(21, families=["L4"], goods=8, bids=8, tuned=0, workers=in_process_workers)
    assert report.data()["instances"] == 20 and "ZeroDivisionError" in report.list_warnings()[0]
