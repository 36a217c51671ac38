"""Forecast errors: correcting a planner's bias, and adding noise for experiments."""

import numpy as np

from bidhall.ad_auctions import QUERIES, Report, Setup
from bidhall_agents.ad_auctions.pacing import SalesWindow
from bidhall_agents.ad_auctions.value import Floats


def forecast_errors(rng: np.random.Generator, noise: float) -> Floats:
    """Draw three columns of factors from `rng`: for each query's clicks, price and conversion rate.

    They are log-normal with mean 1, and `noise` is the standard deviation of their logarithms.
    """
    return np.exp(noise * rng.standard_normal((3, len(QUERIES), 1)) - noise**2 / 2)


class CalibratedWindow(SalesWindow):
    """A `SalesWindow` that estimates its planner's bias, and corrects each expected demand for it."""

    def __init__(self, setup: Setup, learning_rate: float) -> None:
        super().__init__(setup)
        self._learning_rate = learning_rate
        self._planned: dict[int, float] = {}
        self._means = np.full(2, self.capacity / self.days)  # actual and planned demand

    @property
    def ratio(self) -> float:
        """Return the actual demand per unit of planned demand."""
        actual, planned = self._means.tolist()
        return float(min(max((actual + 1) / (planned + 1), 0.25), 2.5))

    def observe(self, report: Report | None) -> None:
        super().observe(report)
        if report is not None and report.day in self._planned:
            actual = self.compute_demand(report.conversions, self.get_used_capacity(report.day))
            self._means += self._learning_rate * (
                np.array([actual, self._planned.pop(report.day)]) - self._means
            )

    def set_expected_demand(self, day: int, demand: float) -> None:
        self._planned[day] = demand
        super().set_expected_demand(day, demand * self.ratio)

    def plan_demand(self, day: int, sales: float) -> float:
        """Return the demand to plan on `day` in order to make `sales` sales."""
        return float(self.compute_demand(sales, self.get_used_capacity(day))) / self.ratio
