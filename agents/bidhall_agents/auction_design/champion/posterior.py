"""The posterior over every shape of the prior at every scale.

Each hypothesis is also divided by its optimal revenue to the power `caution`. A round's score is revenue
divided by the optimum, which implies a power of 1. With several bidders the power should be higher: a reserve
binds when the rivals bid low, which is evidence that all values are low.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bidhall_agents.auction_design.champion.prior import (
    BIN_COUNT,
    BIN_WIDTH,
    MIN_PROBABILITY,
    Float32Array,
    build_shape_library,
)
from bidhall_theory.auction_design.demand import Demand, Floats

MAX_SHIFT = 80
"""The maximum number of bins between a shape's mean and the sample mean."""
FAMILY_SWITCH_PROBABILITY = 0.02
"""The probability that a bidder's family is drawn independently of the other bidders' family."""
EMPIRICAL_WEIGHT = 0.01
"""The weight of the samples' histogram in a belief, which gives every sample a positive probability."""


class Belief(NamedTuple):
    """A bidder's predictive demand curve, and the log marginal likelihood of the samples behind it."""

    demand: Demand
    evidence: float

    def interpolate_probabilities(self, prices: Floats) -> Floats:
        return np.interp(prices, *self.demand, right=0.0)


def fit_pooled_belief(samples: Floats, caution: float) -> Belief:
    """Return the belief that results if all `samples` are from one distribution."""
    fit = _ShapeLikelihood(samples)
    return Belief(fit.predict_demand(1.0, caution), fit.log_normalizer + np.log(fit.by_family.sum()))


def fit_individual_beliefs(samples: Floats, spread: float, caution: float) -> list[Belief]:
    """Return one belief per row of `samples`, assuming that each row has its own distribution.

    The rows probably share a family, and their log scales have the standard deviation `spread` around a
    common centre.
    """
    fits = [_ShapeLikelihood(bidder_samples) for bidder_samples in samples]
    stride = 4
    centres = np.arange(
        min(fit.shifts[0] for fit in fits) - 40, max(fit.shifts[-1] for fit in fits) + 41, stride
    )
    kernels = [_compute_scale_kernel((centres[:, None] - fit.shifts) * BIN_WIDTH, spread) for fit in fits]
    likelihoods = np.array(
        [_smooth_families(kernel @ fit.by_family) for kernel, fit in zip(kernels, fits, strict=True)]
    )
    log_joint = np.log(likelihoods).sum(axis=0)
    evidence = (logsumexp(log_joint) + np.log(stride) + sum(fit.log_normalizer for fit in fits)) / len(fits)
    # Each bidder contributes its fraction of the revenue, and the common centre determines the remainder.
    bidder_caution = caution / len(fits)
    log_joint -= (caution - bidder_caution) * BIN_WIDTH * centres[:, None]
    joint = np.exp(log_joint - log_joint.max())
    beliefs = []
    for fit, kernel, likelihood in zip(fits, kernels, likelihoods, strict=True):
        prior = kernel.T @ _smooth_families(joint / likelihood)
        by_shape = (prior / prior.max() + MIN_PROBABILITY).astype(np.float32)[
            :, build_shape_library().families
        ]
        beliefs.append(Belief(fit.predict_demand(by_shape, bidder_caution), evidence))
    return beliefs


class _ShapeLikelihood:
    """The likelihood of `samples` under each shift (a row) of each shape (a column)."""

    def __init__(self, samples: Floats) -> None:
        library = build_shape_library()
        bins = np.floor(np.log(np.maximum(samples, 1e-12)) / BIN_WIDTH).astype(np.intp)
        deviation = max(bins.std(), 1.2 / BIN_WIDTH if len(bins) < 20 else 0)
        max_shift = int(min(MAX_SHIFT, 4 + 4 * deviation / len(bins) ** 0.5))
        self.shifts = round(bins.mean()) + np.arange(-max_shift, max_shift + 1)
        self.first_bin = self.shifts[0] - BIN_COUNT // 2
        self.counts = np.bincount(
            np.clip(bins - self.first_bin, 2 * max_shift, BIN_COUNT - 1), minlength=BIN_COUNT + 2 * max_shift
        )
        windows = np.lib.stride_tricks.sliding_window_view(self.counts.astype(np.float32), BIN_COUNT)
        used_bins = np.flatnonzero(windows.any(axis=0))
        span = slice(used_bins[0], used_bins[-1] + 1)
        log_likelihoods = (
            np.ascontiguousarray(windows[:, span]) @ library.log_masses[span] + library.log_prior
        )
        self.log_normalizer = float(log_likelihoods.max())
        self.weights = np.exp(np.maximum(log_likelihoods - self.log_normalizer, -30))
        self.by_family = np.add.reduceat(
            self.weights, np.flatnonzero(np.diff(library.families, prepend=-1)), axis=1
        )

    def predict_demand(self, prior: Float32Array | float, caution: float) -> Demand:
        """Return the posterior mean demand curve, with the hypotheses reweighted by `prior` and `caution`."""
        library = build_shape_library()
        scales = np.exp(BIN_WIDTH * np.arange(len(self.shifts), dtype=np.float32))
        weights = self.weights * prior * scales[:, None] ** -caution * library.revenues**-caution
        weights /= weights.max()
        weights *= weights > MIN_PROBABILITY
        is_significant = weights.sum(axis=0) > 1e-5 * weights.sum()
        masses = np.zeros(len(self.counts))
        for shift, row in enumerate(weights[:, is_significant] @ library.masses[:, is_significant].T):
            masses[shift : shift + BIN_COUNT] += row
        masses = (
            1 - EMPIRICAL_WEIGHT
        ) * masses / masses.sum() + EMPIRICAL_WEIGHT * self.counts / self.counts.sum()
        prices = np.exp((self.first_bin + np.arange(len(masses))) * BIN_WIDTH)
        return Demand(prices, np.cumsum(masses[::-1])[::-1])


def _compute_scale_kernel(offsets: Floats, spread: float) -> Floats:
    """Return the probability of each log-scale bin at `offsets` from the centre: a normal with a floor."""
    probabilities: Floats = (
        BIN_WIDTH / spread * np.exp(-((offsets / spread) ** 2) / 2) / np.sqrt(2 * np.pi) + 1e-8
    )
    return probabilities


def _smooth_families(by_family: Floats) -> Floats:
    """Return `by_family` mixed with its mean over families, weighted by `FAMILY_SWITCH_PROBABILITY`."""
    mixed: Floats = (1 - FAMILY_SWITCH_PROBABILITY) * by_family + FAMILY_SWITCH_PROBABILITY * by_family.mean(
        axis=1, keepdims=True
    )
    return mixed
