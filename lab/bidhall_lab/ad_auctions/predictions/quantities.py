"""The quantities that can be estimated, each with its estimator base class and its error measure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.estimators.population import IS, T
from bidhall_agents.ad_auctions.value import Floats
from bidhall_lab.ad_auctions.predictions.truth import EstimationTruth
from bidhall_lab.errors import LabError


@dataclass(frozen=True)
class Quantity:
    """A hidden quantity. `compute_errors(estimator, truth, seat, day)` returns one estimate's errors."""

    name: str
    unit: str
    base_class: type[estimators.Estimator]
    naive_class: type[estimators.Estimator]
    timing: Literal["report day", "bid day", "game end"]
    """Whether the estimate is for the newest report's day, the day to bid for, or the whole game."""
    compute_errors: Callable[[Any, EstimationTruth, int, int], Floats]


def _compute_absolute_errors(estimate: Any, expected: Any, mask: Any = True) -> Floats:
    """Return the absolute errors of `estimate` where `mask` is true. Raise `LabError` if it is invalid."""
    estimate = np.asarray(estimate, float)
    if estimate.shape != expected.shape:
        raise LabError(f"the estimate has the shape {estimate.shape}; expected {expected.shape}")
    errors = np.abs(estimate - expected)[np.broadcast_to(mask, expected.shape)]
    if not np.isfinite(errors).all():
        raise LabError("the estimate contains NaN or infinity")
    return np.asarray(errors)


def _get_rival_mask(truth: EstimationTruth, seat: int) -> Any:
    return np.arange(len(truth.setups)) != seat


def _score_order(
    estimator: estimators.PositionEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    ranks, scores, sampled = np.asarray(estimator.ranks()), truth.scores[day], truth.sampled[day]
    pairs = sampled[:, :, None] & sampled[:, None] & (scores[:, :, None] > scores[:, None])
    estimated_order = (ranks[:, :, None] < ranks[:, None]) + (ranks[:, :, None] == ranks[:, None]) / 2
    return 100 * _compute_absolute_errors(estimated_order, np.ones(pairs.shape), pairs)


def _score_drop_outs(
    estimator: estimators.PositionEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return (
        _compute_absolute_errors(
            estimator.drop_outs(), truth.stays[day], truth.shown[day] & _get_rival_mask(truth, seat)
        )
        ** 2
    )


def _score_reserves(
    estimator: estimators.PositionEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return _compute_absolute_errors(estimator.reserves(), truth.get_reserves(seat))


def _score_users(estimator: estimators.UserEstimator, truth: EstimationTruth, seat: int, day: int) -> Floats:
    return _compute_absolute_errors(
        estimator.users(day), truth.users[day], np.isin(range(T + 1), range(IS, T))
    )


def _score_bursts(
    estimator: estimators.BurstEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    # A burst's users arrive on the next day. Day 0 is excluded, because records omit the warm-up's bursts.
    arrivals = np.roll(truth.bursts, 1, axis=0)
    return _compute_absolute_errors(estimator.bursts(), arrivals, np.arange(len(arrivals))[:, None] > 0) ** 2


def _score_bids(estimator: estimators.BidEstimator, truth: EstimationTruth, seat: int, day: int) -> Floats:
    # All bids below the reserve are equivalent.
    reserves = truth.get_reserves(seat)[:, None]
    estimate = np.maximum(estimator.bids(day), reserves)
    bids = np.maximum(truth.get_bids(seat, day), reserves)
    return _compute_absolute_errors(estimate, bids, _get_rival_mask(truth, seat))


def _score_limits(
    estimator: estimators.LimitEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return (
        _compute_absolute_errors(
            estimator.stays(day), truth.stays[day], truth.shown[day] & _get_rival_mask(truth, seat)
        )
        ** 2
    )


def _score_ads(estimator: estimators.AdEstimator, truth: EstimationTruth, seat: int, day: int) -> Floats:
    errors = _compute_absolute_errors(
        estimator.ads(), truth.ads[day], truth.shown[day] & _get_rival_mask(truth, seat)
    )
    return np.where(errors > 0, 100.0, 0.0)


def _score_prices(
    estimator: estimators.PricePredictor, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return _compute_absolute_errors(estimator.prices(day), truth.get_prices(seat, day))


def _score_effects(
    estimator: estimators.ParameterEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return _compute_absolute_errors(estimator.parameters()[0], truth.effects[:, seat])


def _score_continuations(
    estimator: estimators.ParameterEstimator, truth: EstimationTruth, seat: int, day: int
) -> Floats:
    return _compute_absolute_errors(estimator.parameters()[1], truth.continuations)


QUANTITIES = (
    Quantity(
        "order",
        "% of pairs",
        estimators.PositionEstimator,
        estimators.NaivePositions,
        "report day",
        _score_order,
    ),
    Quantity(
        "drop-outs",
        "squared",
        estimators.PositionEstimator,
        estimators.NaivePositions,
        "report day",
        _score_drop_outs,
    ),
    Quantity(
        "reserves",
        "money",
        estimators.PositionEstimator,
        estimators.NaivePositions,
        "report day",
        _score_reserves,
    ),
    Quantity("users", "users", estimators.UserEstimator, estimators.NaiveUsers, "bid day", _score_users),
    Quantity(
        "bursts", "squared", estimators.BurstEstimator, estimators.NaiveUsers, "game end", _score_bursts
    ),
    Quantity("bids", "money", estimators.BidEstimator, estimators.NaiveBids, "bid day", _score_bids),
    Quantity(
        "limits", "squared", estimators.LimitEstimator, estimators.NaiveAdsAndLimits, "bid day", _score_limits
    ),
    Quantity("ads", "% wrong", estimators.AdEstimator, estimators.NaiveAdsAndLimits, "bid day", _score_ads),
    Quantity("prices", "money", estimators.PricePredictor, estimators.NaiveBids, "bid day", _score_prices),
    Quantity(
        "effect",
        "probability",
        estimators.ParameterEstimator,
        estimators.NaiveParameters,
        "bid day",
        _score_effects,
    ),
    Quantity(
        "continuation",
        "probability",
        estimators.ParameterEstimator,
        estimators.NaiveParameters,
        "bid day",
        _score_continuations,
    ),
)
