"""Regressions of log running time on features, with right-censored times.

The linear, quadratic and Gaussian-process models are the same kernel ridge regression with three kernels.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

from bidhall_theory.winner_determination.forecast import Forecast, KernelRegression, compute_matern_kernel
from bidhall_theory.winner_determination.packing import Floats

Kernel = Callable[[Floats, Floats, float], Floats]
RIDGE_PENALTIES = np.logspace(-4, 1, 16)
IMPUTATION_ITERATIONS = 8
GAUSSIAN_PROCESS = "gaussian process"


def _compute_linear_kernel(left: Floats, right: Floats, length_scale: float) -> Floats:
    return 1 + left @ right.T / length_scale**2


def _compute_quadratic_kernel(left: Floats, right: Floats, length_scale: float) -> Floats:
    return _compute_linear_kernel(left, right, length_scale) ** 2


MODELS: dict[str, tuple[Kernel, tuple[float, ...]]] = {
    "linear": (_compute_linear_kernel, (8,)),
    "quadratic": (_compute_quadratic_kernel, (4, 8, 16)),
    GAUSSIAN_PROCESS: (compute_matern_kernel, (12, 24, 48)),
}
"""Each model's kernel and candidate length scales."""


@dataclass(frozen=True)
class CensoredFit:
    """One model, fitted to one solver's times."""

    regression: KernelRegression
    targets: Floats
    """The training log times, with each censored time replaced by its imputed value."""


def fit_model(
    model: str, points: Floats, log_seconds: Mapping[str, Floats], log_cap: float
) -> dict[str, CensoredFit]:
    """Fit `model` at `points` to each solver's `log_seconds`, which are censored at `log_cap`.

    Leave-one-out cross-validation selects the length scale and the ridge penalty.
    """
    kernel, length_scales = MODELS[model]
    candidates: dict[str, list[CensoredFit]] = {solver: [] for solver in log_seconds}
    for length_scale in length_scales:
        eigenvalues, eigenvectors = np.linalg.eigh(kernel(points, points, length_scale))
        for solver, observed in log_seconds.items():
            fit = _fit_censored(eigenvalues, eigenvectors, observed, observed >= log_cap, length_scale)
            candidates[solver].append(fit)
    return {solver: min(fits, key=lambda fit: fit.regression.error) for solver, fits in candidates.items()}


def _fit_censored(
    eigenvalues: Floats,
    eigenvectors: Floats,
    observed: Floats,
    is_censored: NDArray[np.bool_],
    length_scale: float,
) -> CensoredFit:
    """Run Schmee and Hahn's iteration: fit, impute each censored time by its mean above the cap, repeat."""
    inverse_eigenvalues = 1 / (eigenvalues[:, None] + RIDGE_PENALTIES)
    inverse_diagonals = eigenvectors**2 @ inverse_eigenvalues
    targets, imputation_variance = observed, 0.0
    for _ in range(IMPUTATION_ITERATIONS if is_censored.any() else 1):
        intercept = targets.mean()
        weights = eigenvectors @ ((eigenvectors.T @ (targets - intercept))[:, None] * inverse_eigenvalues)
        residuals = weights / inverse_diagonals  # leave-one-out, with one column per ridge penalty
        best_column = (residuals**2).sum(axis=0).argmin()
        error = max(math.sqrt(np.mean(residuals[:, best_column] ** 2) + imputation_variance), 1e-6)
        predicted = targets - residuals[:, best_column]
        z_scores = (observed - predicted) / error
        hazard = math.sqrt(2 / math.pi) / erfcx(z_scores / math.sqrt(2))
        targets = np.where(is_censored, predicted + error * hazard, observed)
        imputation_variance = error**2 * np.mean(is_censored * (1 + z_scores * hazard - hazard**2))
    best_weights = weights[:, best_column].round(6).tolist()
    return CensoredFit(KernelRegression(float(intercept), length_scale, best_weights, error), targets)


def predict_log_seconds(
    model: str, regression: KernelRegression, points: Floats, training_points: Floats
) -> Floats:
    """Return the log10 seconds at `points`, from a `regression` of `model` fitted at `training_points`."""
    kernel, _ = MODELS[model]
    similarities = kernel(points, training_points, regression.length)
    log_seconds: Floats = regression.level + similarities @ np.array(regression.weights)
    return log_seconds


class FeatureScaler:
    """Standardizes each feature to a mean of 0 and a standard deviation of 1 on `training_features`."""

    def __init__(self, training_features: Floats) -> None:
        self.means = training_features.mean(axis=0)
        self.deviations = np.where(np.ptp(training_features, axis=0) > 1e-9, training_features.std(axis=0), 1)

    def standardize_features(self, features: Floats) -> Floats:
        """Return the standardized `features`, rounded to keep the model file small."""
        points: Floats = (features - self.means) / self.deviations
        return points.round(2)

    def build_forecast(
        self, feature_names: Sequence[str], points: Floats, fits: Mapping[str, CensoredFit], cap: float
    ) -> Forecast:
        """Return the Gaussian-process `fits`, which were fitted at `points`, as a `Forecast`."""
        scales = zip(self.means.tolist(), self.deviations.tolist(), strict=True)
        regressions = {solver: fit.regression for solver, fit in fits.items()}
        return Forecast(dict(zip(feature_names, scales, strict=True)), points.tolist(), regressions, cap)
