"""Regression adjustment of mean scores for luck: the random inputs that a seat cannot influence."""

import numpy as np
from numpy.typing import NDArray

from bidhall_games.statistics import Floats, Groups, compute_ratio

MIN_SCORES_PER_MEASURE = 3
"""The scores needed for each luck measure, beyond every participant's first, before any adjustment."""
_EM_ITERATIONS = 5
"""The steps of expectation maximisation. Stopping early prevents overfitting in a short stage."""
_RIDGE_PENALTIES = np.logspace(-9, 3, 49)
_TOLERANCE = 1e-9


def adjust_for_luck(
    scores: Floats, groups: Groups, played: NDArray[np.bool_], luck: Floats
) -> tuple[Floats, Floats]:
    """Return each group's mean of `scores` at average luck, and the variance of that mean.

    `luck` has a row for each score where `played` is true, and a column for each measure. The slopes are
    estimated only from variation within groups, so a participant's skill is not attributed to its luck.
    """
    played_groups = groups.select_values(played)
    luck = _normalize_columns(luck)
    centered_luck = played_groups.remove_means(luck)
    centered_scores = played_groups.remove_means(scores[played])
    degrees_of_freedom = len(centered_scores) - int(np.count_nonzero(played_groups.sizes))
    # Principal components are uncorrelated. Those of collinear or constant measures are dropped.
    eigenvalues, eigenvectors = np.linalg.eigh(centered_luck.T @ centered_luck)
    is_nonzero = eigenvalues > _TOLERANCE * len(centered_scores)
    eigenvalues, eigenvectors = eigenvalues[is_nonzero], eigenvectors[:, is_nonzero]
    rounding_error = played_groups.sum_values(scores[played] ** 2) * _TOLERANCE**2
    has_variance = played_groups.sum_values(centered_scores**2) > rounding_error
    if not 0 < MIN_SCORES_PER_MEASURE * len(eigenvalues) <= degrees_of_freedom or not has_variance.any():
        return groups.compute_means(scores), groups.compute_variance_of_means(scores)

    common_slopes, common_covariance, noise_variance, common_parameter_count = _fit_common_slopes(
        centered_luck, centered_scores, eigenvalues, eigenvectors, degrees_of_freedom
    )
    slopes, covariances, parameter_counts = _fit_group_slopes(
        centered_luck, centered_scores, played_groups, common_slopes, noise_variance
    )
    covariances += common_covariance
    is_constant = ~has_variance & (played_groups.sizes > 1)  # such as an agent that never bids
    slopes[is_constant], covariances[is_constant] = 0, 0
    adjusted_scores = scores.copy()
    adjusted_scores[played] -= (luck * slopes[played_groups.index]).sum(axis=1)
    # The residuals of a fit underestimate the variance, by the share of degrees of freedom that it uses.
    variance_correction = (1 - common_parameter_count / degrees_of_freedom) * (
        1 - parameter_counts / np.maximum(groups.sizes - 1, 1)
    )
    residual_variances = compute_ratio(groups.compute_variance_of_means(adjusted_scores), variance_correction)
    # An error in a slope matters in proportion to how far the group's luck was from average.
    mean_luck = played_groups.sum_values(luck) / np.maximum(groups.sizes, 1)[:, None]
    slope_variances = np.einsum("ei,eij,ej->e", mean_luck, covariances, mean_luck).clip(0)
    return groups.compute_means(adjusted_scores), residual_variances + slope_variances


def _fit_common_slopes(
    luck: Floats, scores: Floats, eigenvalues: Floats, eigenvectors: Floats, degrees_of_freedom: int
) -> tuple[Floats, Floats, float, float]:
    """Fit a ridge regression of the centered `scores` on `luck`, with the penalty of maximum likelihood.

    Return the slopes, their covariance, the residual variance and the effective number of parameters.
    """
    projections, total_squares = scores @ luck @ eigenvectors, scores @ scores
    penalties = degrees_of_freedom * _RIDGE_PENALTIES[:, None]
    explained_squares = (projections**2 / (eigenvalues + penalties)).sum(axis=1)
    residual_squares = np.maximum(total_squares - explained_squares, total_squares * _TOLERANCE)
    deviances = degrees_of_freedom * np.log(residual_squares) + np.log1p(eigenvalues / penalties).sum(axis=1)
    best = np.argmin(deviances)
    regularized = eigenvalues + penalties[best]
    noise_variance = float(residual_squares[best] / degrees_of_freedom)
    return (
        eigenvectors @ (projections / regularized),
        eigenvectors * (noise_variance / regularized) @ eigenvectors.T,
        noise_variance,
        float((eigenvalues / regularized).sum()),
    )


def _fit_group_slopes(
    luck: Floats, scores: Floats, groups: Groups, common_slopes: Floats, noise_variance: float
) -> tuple[Floats, Floats, Floats]:
    """Fit a random-slopes model. Return each group's slopes, covariance and effective number of parameters.

    Luck affects participants differently: a high reserve costs a low bidder much more than a high bidder.
    """
    gram_matrices = groups.sum_values(luck[:, :, None] * luck[:, None, :])
    projections = groups.sum_values(luck * (scores - luck @ common_slopes)[:, None])[:, :, None]
    identity, is_informative = np.eye(len(common_slopes)), groups.sizes > 1
    # Covariances are in units of `noise_variance`. Initially, slopes vary by about half their magnitude.
    magnitudes = np.diag(common_slopes**2) + np.outer(common_slopes, common_slopes)
    prior_covariance = 0.3 * magnitudes / noise_variance + 0.01 * identity
    for _ in range(_EM_ITERATIONS):
        covariances = np.linalg.solve(identity + prior_covariance @ gram_matrices, prior_covariance)
        deviations = covariances @ projections
        second_moments = covariances + deviations * deviations.transpose(0, 2, 1) / noise_variance
        prior_covariance = second_moments[is_informative].mean(axis=0)
    parameter_counts = (covariances * gram_matrices).sum(axis=(1, 2))
    return common_slopes + deviations[:, :, 0], covariances * noise_variance, parameter_counts


def _normalize_columns(luck: Floats) -> Floats:
    """Return the non-constant columns of `luck` with mean 0 and variance 1. A missing value becomes 0."""
    is_finite = np.isfinite(luck)
    means = np.where(is_finite, luck, 0).sum(axis=0) / np.maximum(is_finite.sum(axis=0), 1)
    centered = np.where(is_finite, luck - means, 0)
    scales = np.sqrt((centered**2).sum(axis=0) / max(len(luck), 1))
    has_variance = scales > _TOLERANCE * np.abs(means)
    return np.asarray(centered[:, has_variance] / scales[has_variance])
