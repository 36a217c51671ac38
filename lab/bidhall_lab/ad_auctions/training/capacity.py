"""The marginal value of demand on each day, including its effect on the following days' capacity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import Rules
from bidhall.ad_auctions.formulas import capacity_discount

Array = NDArray[Any]


def compute_marginal_values(accounts: Array, revenue_per_sale: Array, capacity: Any, rules: Rules) -> Array:
    """Return the marginal values of demand and of revenue, both before the discount, by day.

    A click's value is the first times its demand, plus the second times its revenue. `accounts` has each
    day's `sales` and `window_sales`, and `revenue_per_sale` is each day's mean.
    """
    after = accounts["window_sales"]
    before = after - accounts["sales"]
    start_discount, middle_discount, end_discount = (
        capacity_discount(used, capacity, rules.discount_rate)
        for used in (before, (before + after) / 2, after)
    )
    # A sale's marginal value is its revenue, less the sales that it displaces later in the window.
    displacement, sale_value = end_discount / start_discount - 1, revenue_per_sale.copy()
    for day in reversed(range(len(sale_value))):
        later = slice(day + 1, day + rules.capacity_window)
        sale_value[day] += (sale_value[later] * displacement[later]).sum(axis=0)
    mean_discount = (start_discount + 4 * middle_discount + end_discount) / 6
    return np.stack([end_discount * sale_value - mean_discount * revenue_per_sale, mean_discount], axis=-1)
