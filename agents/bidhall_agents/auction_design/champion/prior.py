"""The champion's prior: a library of distribution shapes, each a histogram of log value around its mean."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.auction_design import Distribution, LogNormal, Mixture, Pareto, Uniform, Weibull
from bidhall_theory.auction_design.distributions import SimpleDistribution

BIN_WIDTH = 0.025
"""The width of a histogram bin, in log value."""
BIN_COUNT = 800
MIXTURE_COUNT = 2048
MIN_PROBABILITY = 1e-12
"""Smaller probabilities count as 0, because their products are subnormal, which makes arithmetic slow."""
Float32Array = NDArray[np.float32]


class ShapeLibrary(NamedTuple):
    """The shapes of the prior, along the last axis of each array and grouped by family."""

    masses: Float32Array
    log_masses: Float32Array
    log_prior: Float32Array
    """The log probability of each shape within its family. The families are equally likely."""
    revenues: Float32Array
    """The revenue of each shape from a single bidder at the monopoly price."""
    families: NDArray[np.intp]


@cache
def build_shape_library() -> ShapeLibrary:
    """Return the library of light-tailed, mixture and heavy-tailed shapes."""
    by_family = [
        list(_iter_light_tailed_shapes()),
        list(_iter_mixture_shapes()),
        list(_iter_heavy_tailed_shapes()),
    ]
    masses = np.array(
        [_build_histogram(shape) for family in by_family for shape in family], np.float32
    ).T.copy()
    log_values = (np.arange(BIN_COUNT, dtype=np.float32)[:, None] - BIN_COUNT // 2) * BIN_WIDTH
    revenues = (np.cumsum(masses[::-1], axis=0)[::-1] * np.exp(log_values)).max(axis=0)
    families = np.repeat(np.arange(len(by_family)), list(map(len, by_family)))
    log_prior = -np.log(np.bincount(families), dtype=np.float32)[families]
    outlier_masses = 1e-9 * np.exp(-np.abs(log_values))  # so that no sample is impossible
    return ShapeLibrary(masses, np.log(masses + outlier_masses), log_prior, revenues, families)


_EDGES = np.exp((np.arange(1.5 * BIN_COUNT + 1) - 0.75 * BIN_COUNT) * BIN_WIDTH)


def _build_histogram(shape: Distribution) -> NDArray[np.float64]:
    survival = shape.compute_survival(_EDGES)
    start = round(survival[1:].sum()) - BIN_COUNT // 2  # a survival function sums to the mean
    masses = -np.diff(survival[start + 1 : start + BIN_COUNT], prepend=1.0, append=0.0)
    return np.where(masses > MIN_PROBABILITY, masses, 0)


def _iter_light_tailed_shapes() -> Iterator[Distribution]:
    yield from (Uniform(max(0.0, low), 1) for low in np.linspace(-0.45, 0.85, 32))
    yield from (Weibull(max(1.0, shape), 1) for shape in np.geomspace(0.25, 7, 56))
    yield from (LogNormal(1, sigma) for sigma in np.geomspace(0.15, 1, 32))


def _iter_heavy_tailed_shapes() -> Iterator[Distribution]:
    yield from (Pareto(1 + excess, 1, low) for excess in np.geomspace(0.07, 1.5, 32) for low in (0, 1))
    yield from (Pareto(1 + excess, 1, 0.3) for excess in np.geomspace(0.07, 1.5, 8))
    yield from (LogNormal(1, sigma) for sigma in np.geomspace(0.9, 1.7, 32))


def _iter_mixture_shapes() -> Iterator[Distribution]:
    rng = np.random.default_rng(0)
    for index in range(MIXTURE_COUNT):
        part_count = 2 + index % 2
        scale_ratios = np.exp(rng.uniform(np.log(2.2), np.log(7), part_count - 1))
        tail_ratios = np.minimum(0.9, 2.3 ** rng.uniform(-1, 1, part_count - 1) / scale_ratios)
        parts: list[SimpleDistribution] = [
            Uniform(centre * (1 - width), centre * (1 + width))
            if is_uniform
            else LogNormal(centre, width / 2)
            for centre, width, is_uniform in zip(
                np.cumprod([1, *scale_ratios]).tolist(),
                rng.uniform(0.08, 0.55, part_count).tolist(),
                rng.random(part_count) < 0.5,
                strict=True,
            )
        ]
        yield Mixture(tuple(parts), tuple((-np.diff(np.cumprod([1, *tail_ratios, 0]))).tolist()))
