"""The offline optimum: the most expected clicks for a campaign with no rivals that knows the whole day."""

from typing import NamedTuple

import numpy as np

from bidhall_games.pacing.days import Floats

MIN_CLICK_RATE = 1e-100
"""The click rate below which the cost per click could overflow."""


class OfflineOptimum(NamedTuple):
    bound: float
    """The maximum number of expected clicks."""
    bid: float
    """The constant bid that buys the optimal set of impressions."""


def compute_offline_optimum(prices: Floats, click_rates: Floats, budget: float) -> OfflineOptimum:
    """Return the optimum for `budget`, on auctions with `prices` and `click_rates`.

    This is a fractional knapsack: impressions are bought in ascending order of cost per expected click.
    """
    if not (is_clickable := click_rates > MIN_CLICK_RATE).all():
        prices, click_rates = prices[is_clickable], click_rates[is_clickable]
    costs = np.abs(prices / click_rates)  # a log may hold -0
    # Positive floats have the same order as their leading bits. These buckets are therefore sorted by cost,
    # and only the bucket that exhausts the budget needs sorting.
    buckets = costs.view(np.int64) >> 48
    cumulative_spend = np.bincount(buckets, prices).cumsum()
    marginal_bucket = int(np.searchsorted(cumulative_spend, budget, side="right"))
    if marginal_bucket == len(cumulative_spend):
        return OfflineOptimum(float(click_rates.sum()), float(costs.max(initial=0)))
    marginal_indices = np.flatnonzero(buckets == marginal_bucket)
    marginal_indices = marginal_indices[costs[marginal_indices].argsort()]
    budget_left = (
        budget
        - (cumulative_spend[marginal_bucket - 1] if marginal_bucket else 0)
        - (prices[marginal_indices].cumsum() - prices[marginal_indices])
    )
    bound = click_rates @ (buckets < marginal_bucket) + click_rates[marginal_indices] @ (
        budget_left / prices[marginal_indices]
    ).clip(0, 1)
    return OfflineOptimum(float(bound), float(costs[marginal_indices][budget_left >= 0][-1]))
