"""Sampling the specifications of a study's auctions."""

from collections.abc import Sequence

import numpy as np

from bidhall_theory.winner_determination.families import FAMILIES
from bidhall_theory.winner_determination.generation import AuctionSpec

MIN_GOODS, MAX_GOODS = 16, 512
MAX_BIDS = 5000
SIZE_LIMITS = {
    **dict.fromkeys(("L3", "L5", "L7", "arbitrary"), (50, 56_000)),
    **dict.fromkeys(("L1", "L2", "L6", "regions"), (50, 160_000)),
    **dict.fromkeys(("L4", "paths", "matching", "scheduling"), (200, 800_000)),
}
"""The minimum of bids and the maximum of goods × bids. Easy families need more to take measurable time."""


def sample_spec(
    family: str, rng: np.random.Generator, good_count: int | None, bid_count: int | None
) -> AuctionSpec:
    """Return a spec of `family`, with each parameter uniform on its range.

    If `good_count` or `bid_count` is None, it is sampled on a log scale. Small bid counts are more likely,
    because a censored run is the most expensive and the least informative.
    """
    good_count = good_count or round(MIN_GOODS * (MAX_GOODS / MIN_GOODS) ** rng.random())
    min_bids, max_matrix_size = SIZE_LIMITS[family]
    max_bids = min(MAX_BIDS, max_matrix_size / good_count)
    bid_count = bid_count or round(min_bids * (max_bids / min_bids) ** rng.triangular(0, 0, 1))
    defaults = FAMILIES[family].get_defaults()
    parameters: dict[str, float] = {}
    for name, (low, high) in FAMILIES[family].ranges.items():
        if isinstance(defaults[name], int):
            parameters[name] = int(rng.integers(int(low), int(high) + 1))
        else:
            parameters[name] = round(rng.uniform(low, high), 3)
    return AuctionSpec(family, good_count, bid_count, int(rng.integers(2**32)), parameters)


def sample_specs(
    count: int,
    families: Sequence[str],
    seed: int,
    good_count: int | None = None,
    bid_count: int | None = None,
) -> list[AuctionSpec]:
    """Return `count` specs that cycle through `families`.

    With the same `seed`, a shorter list is a prefix of a longer one, so a larger study reuses cached runs.
    """
    rng = np.random.default_rng(seed)
    return [
        sample_spec(families[index % len(families)], rng, good_count, bid_count) for index in range(count)
    ]
