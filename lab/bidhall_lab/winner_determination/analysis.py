"""Analysis of the measured times. Models are fitted to 80% of the auctions, and evaluated on the rest."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall_lab.winner_determination.feature_selection import (
    OMISSION_SUBSET_SIZES,
    SelectedTerm,
    select_terms,
)
from bidhall_lab.winner_determination.models import (
    GAUSSIAN_PROCESS,
    MODELS,
    FeatureScaler,
    fit_model,
    predict_log_seconds,
)
from bidhall_lab.winner_determination.timing import TimedAuction
from bidhall_theory.winner_determination.packing import Floats
from bidhall_theory.winner_determination.portfolio import plan_schedule
from bidhall_theory.winner_determination.solvers import BRANCH_AND_BOUND, EXACT_SOLVERS

MIN_SECONDS = 1e-3
"""Shorter times are clipped to this, because a coarse clock, such as that of Windows, can measure 0."""
Row = dict[str, Any]


class HardnessAnalysis:
    """Fits every model for every solver to `auctions`, whose times are censored at `cap` seconds."""

    def __init__(self, auctions: Sequence[TimedAuction], cap: float) -> None:
        self.auctions, self.cap, self.log_cap = auctions, cap, float(np.log10(cap))
        self.feature_names = list(auctions[0].measurement.features)
        self.features = np.array([list(auction.measurement.features.values()) for auction in auctions])
        self.seconds = np.array([auction.solver_seconds for auction in auctions]).clip(MIN_SECONDS)
        log_seconds = np.where(self.seconds >= cap, self.log_cap, np.log10(self.seconds))
        self.log_seconds = dict(zip(EXACT_SOLVERS, log_seconds.T, strict=True))
        self.families = np.array([auction.spec.family for auction in auctions])
        self.is_held_out = _select_held_out(self.families)
        is_training = ~self.is_held_out

        scaler = FeatureScaler(self.features[is_training])
        training_points = scaler.standardize_features(self.features[is_training])
        test_points = scaler.standardize_features(self.features[self.is_held_out])
        targets = {solver: values[is_training] for solver, values in self.log_seconds.items()}
        self.fits = {model: fit_model(model, training_points, targets, self.log_cap) for model in MODELS}
        self.forecast = scaler.build_forecast(
            self.feature_names, training_points, self.fits[GAUSSIAN_PROCESS], cap
        )
        self.predictions = {
            "mean": {solver: np.full(len(test_points), values.mean()) for solver, values in targets.items()}
        }
        for model, fits in self.fits.items():
            self.predictions[model] = {
                solver: predict_log_seconds(model, fit.regression, test_points, training_points)
                for solver, fit in fits.items()
            }

    def compute_residuals(self, solver: str, predicted: Floats) -> Floats:
        """Return the held-out errors of `predicted` for `solver`, in log10 seconds.

        For a censored run, only a prediction below the cap is an error.
        """
        actual = self.log_seconds[solver][self.is_held_out]
        residuals: Floats = np.minimum(predicted - actual, np.where(actual >= self.log_cap, 0, np.inf))
        return residuals

    def evaluate_models(self) -> list[Row]:
        """Return each model's held-out error for each solver, over all runs and over the uncensored runs.

        `left_out` uses only the training auctions, so it is the column to use for model selection.
        """
        rows = []
        for solver, log_seconds in self.log_seconds.items():
            is_finished = log_seconds[self.is_held_out] < self.log_cap
            for model, predicted in self.predictions.items():
                residuals = self.compute_residuals(solver, predicted[solver])
                rows.append(
                    {
                        "solver": solver,
                        "model": model,
                        "rmse": _compute_rmse(residuals),
                        "mae": float(np.abs(residuals).mean()),
                        "rmse_finished": _compute_rmse(residuals[is_finished]) if is_finished.any() else None,
                        "left_out": self.fits[model][solver].regression.error if model in self.fits else None,
                    }
                )
        return rows

    def select_subsets(self, solver: str) -> dict[str, list[SelectedTerm]]:
        """Run forward selection on the times of `solver`, for the linear and the quadratic model."""
        targets = self.fits[GAUSSIAN_PROCESS][solver].targets

        def compute_test_rmse(predicted: Floats) -> float:
            return _compute_rmse(self.compute_residuals(solver, predicted))

        return {
            model: select_terms(
                model, self.feature_names, self.features, ~self.is_held_out, targets, compute_test_rmse
            )
            for model in OMISSION_SUBSET_SIZES
        }

    def evaluate_portfolio(self) -> list[Row]:
        """Return the mean held-out time of each solver, of the portfolio, and of the per-auction best solver.

        The row "forecast alone" isolates the forecast's contribution: it always computes the features, and
        then runs the solver with the lowest predicted time. Every method is censored at the cap.
        """
        auctions = [self.auctions[index] for index in np.flatnonzero(self.is_held_out).tolist()]
        seconds = self.seconds[self.is_held_out]
        predictions = [self.forecast.seconds(auction.measurement.features) for auction in auctions]
        seconds_by_method = {
            **dict(zip(EXACT_SOLVERS, seconds.T, strict=True)),
            "portfolio": np.array(list(map(estimate_portfolio_seconds, auctions, predictions))),
            "forecast alone": np.array(list(map(_estimate_forecast_only_seconds, auctions, predictions))),
            "best choice": seconds.min(axis=1),
        }
        means = {
            method: float(times.clip(max=self.cap).mean()) for method, times in seconds_by_method.items()
        }
        best_solver_mean = min(means[solver] for solver in EXACT_SOLVERS)
        gap = best_solver_mean - means["best choice"]
        return [
            {
                "method": method,
                "mean_seconds": mean,
                "cut_off": int((seconds_by_method[method] >= self.cap).sum()),
                "gap_closed": (best_solver_mean - mean) / gap
                if method not in EXACT_SOLVERS and gap > 1e-9
                else None,
            }
            for method, mean in means.items()
        ]


def estimate_portfolio_seconds(auction: TimedAuction, predicted_seconds: Mapping[str, float]) -> float:
    """Compute the portfolio's time on `auction` from the solvers' measured times and `predicted_seconds`."""
    seconds = dict(zip(EXACT_SOLVERS, auction.solver_seconds, strict=True))
    search_timeout, fallback_solver = plan_schedule(predicted_seconds)
    if seconds[BRANCH_AND_BOUND] <= search_timeout:
        solving_seconds = seconds[BRANCH_AND_BOUND]
    else:
        solving_seconds = search_timeout + seconds[fallback_solver]
    return min(auction.measurement.proof_seconds, auction.measurement.seconds + solving_seconds)


def _estimate_forecast_only_seconds(auction: TimedAuction, predicted_seconds: Mapping[str, float]) -> float:
    solver_index = int(np.argmin([predicted_seconds[solver] for solver in EXACT_SOLVERS]))
    return auction.measurement.seconds + auction.solver_seconds[solver_index]


def _select_held_out(families: NDArray[np.str_]) -> NDArray[np.bool_]:
    """Return a mask of every fifth auction, stratified by `families`."""
    mask = np.zeros(len(families), bool)
    mask[np.argsort(families, kind="stable")[4::5]] = True
    return mask


def _compute_rmse(residuals: Floats) -> float:
    return math.sqrt(np.mean(residuals**2))
