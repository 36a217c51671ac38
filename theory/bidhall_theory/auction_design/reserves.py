"""Optimal reserve prices for second-price auctions."""

from collections.abc import Sequence

import numpy as np

from bidhall_theory.auction_design.demand import Demand, Floats


def compute_reserve_revenues(prices: Floats, probabilities: Sequence[Floats], cost: float = 0.0) -> Floats:
    """Return a second-price auction's revenue with each of `prices` as its reserve, minus `cost` per sale.

    `probabilities` has each bidder's sale probabilities at `prices`, which must include all of its possible
    values. Two-dimensional probabilities give one row of revenues per row.
    """
    none_meet, one_meets = np.ones(len(prices)), np.zeros(len(prices))
    for probability in probabilities:
        none_meet, one_meets = (
            none_meet * (1 - probability),
            one_meets * (1 - probability) + none_meet * probability,
        )
    # The price increases above the reserve while at least two bidders remain.
    increments = np.diff(prices, prepend=prices[0]) * (1 - none_meet - one_meets)
    revenues: Floats = (
        (prices - cost) * (1 - none_meet) + np.cumsum(increments[..., ::-1], axis=-1)[..., ::-1] - increments
    )
    return revenues


def find_best_reserve(demands: Sequence[Demand], guard: float = 0.0) -> float:
    """Return the best common reserve for `demands`, among those that the fraction `guard` of values meet."""
    prices = np.unique(np.concatenate([demand.prices for demand in demands]))
    probabilities = [demand.get_probabilities(prices) for demand in demands]
    allowed_count = max(1, np.count_nonzero(np.mean(probabilities, axis=0) >= guard))
    return float(prices[np.argmax(compute_reserve_revenues(prices, probabilities)[:allowed_count])])
