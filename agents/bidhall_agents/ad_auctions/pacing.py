"""Tracking sales against capacity, and the effect of the capacity discount."""

import math
from typing import Any

import numpy as np

from bidhall.ad_auctions import Report, Setup
from bidhall.ad_auctions.formulas import Number, capacity_discount
from bidhall.ad_auctions.validation import MAX_LIMIT


class SalesWindow:
    """One seat's sales by day: the reported sales where available, and otherwise the expected sales.

    *Demand* is the number of sales that some clicks would produce without the capacity discount. Each sale
    above capacity lowers the conversion rate, so actual sales can be lower than demand.
    """

    def __init__(self, setup: Setup) -> None:
        self.capacity = setup.capacity
        self.days = setup.rules.capacity_window
        self.rate = setup.rules.discount_rate
        self._decay = max(-math.log(self.rate), 1e-9)
        self._sales: dict[int, float] = {}
        self._demand: dict[int, float] = {}
        self._latest_sales = float(self.capacity // self.days)

    def observe(self, report: Report | None) -> None:
        """Record the sales in `report`, if it is not None."""
        if report is not None:
            self._sales[report.day] = self._latest_sales = report.conversions

    def set_expected_demand(self, day: int, demand: float) -> None:
        """Set the expected `demand` of `day`. A day without one is assumed to repeat the last report."""
        self._demand[day] = demand

    def get_sales(self, day: int) -> float:
        """Return the reported or expected sales of `day`."""
        if day < 0:
            return self.capacity // self.days
        if day in self._sales:
            return self._sales[day]
        return (
            float(self.compute_sales(self._demand[day], self.get_used_capacity(day)))
            if day in self._demand
            else self._latest_sales
        )

    def get_recent_sales(self, day: int) -> list[float]:
        """Return the sales of the earlier days in the capacity window of `day`, oldest first."""
        return [self.get_sales(earlier_day) for earlier_day in range(day - self.days + 1, day)]

    def get_used_capacity(self, day: int) -> float:
        """Return the capacity in use at the start of `day`, in sales."""
        return sum(self.get_recent_sales(day))

    def compute_target(self, day: int, fill: float = 1.0) -> float:
        """Return the sales on `day` that would bring the window to `fill` times capacity."""
        return max(fill * self.capacity - self.get_used_capacity(day), 0.0)

    def compute_discount(self, window_sales: Number) -> Number:
        """Return the capacity discount after `window_sales` sales in the window."""
        return capacity_discount(window_sales, self.capacity, self.rate)

    def compute_sales(self, demand: Number, used: Number) -> Number:
        """Return the expected sales from a day's `demand`, if `used` capacity is in use at its start."""
        undiscounted = np.minimum(demand, np.maximum(self.capacity - used, 0))
        return (
            undiscounted
            + np.log1p(self._decay * self.compute_discount(used) * (demand - undiscounted)) / self._decay
        )

    def compute_demand(self, sales: Number, used: Number) -> Any:
        """Return the demand that produces `sales`, given `used`: the inverse of `compute_sales`."""
        undiscounted = np.minimum(sales, np.maximum(self.capacity - used, 0))
        growth = np.expm1(np.minimum(self._decay * (sales - undiscounted), 50))
        return undiscounted + growth / self._decay / np.maximum(self.compute_discount(used), 1e-100)


class Budget(SalesWindow):
    """A `SalesWindow` that also estimates the cost of demand, to convert a sales target to a spend limit."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._smoothed_demand = self._latest_sales
        self._smoothed_cost = 0.25 * setup.rules.revenue * self._smoothed_demand

    def observe(self, report: Report | None) -> None:
        super().observe(report)
        if report is not None:
            demand = float(self.compute_demand(report.conversions, self.get_used_capacity(report.day)))
            self._smoothed_demand = 0.7 * self._smoothed_demand + demand
            self._smoothed_cost = 0.7 * self._smoothed_cost + sum(
                query.cost for query in report.queries.values()
            )

    def limit(self, day: int, fill: float) -> float:
        """Return the total spend limit that stops the sales of `day` at `fill` times capacity.

        The limit is never 0, because a day without clicks would give no information.
        """
        sales = max(self.compute_target(day, fill), 0.3 * self.capacity / self.days)
        demand = float(self.compute_demand(sales, self.get_used_capacity(day)))
        if sales < self._latest_sales:
            self.set_expected_demand(day, demand)
        return min(demand * (self._smoothed_cost + 1) / (self._smoothed_demand + 1), MAX_LIMIT)
