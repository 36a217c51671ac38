"""The single-day optimiser, which allocates sales to queries, and the multi-day optimiser that uses it."""

from functools import cache

import numpy as np

from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.pacing import SalesWindow
from bidhall_agents.ad_auctions.planners import Menu, list_upgrades
from bidhall_agents.ad_auctions.value import Floats


class SingleDay:
    """Takes the most profitable sales in `menu` first, ranking them at the capacity discount `discount`."""

    def __init__(self, menu: Menu, discount: float) -> None:
        self._query_count = len(menu.demand)
        self._steps = list_upgrades(menu, discount)
        added = [(0.0, 0.0, 0.0), *((step.demand, step.revenue, step.cost) for step in self._steps)]
        self._demand, self._revenue, self._cost = np.cumsum(added, axis=0).T
        self.max_demand = float(self._demand[-1])
        """The demand above which profit stops increasing."""

    def compute_profit(self, demand: Floats, sales: Floats) -> Floats:
        """Return the profit of buying `demand`, if it produces `sales` sales."""
        revenue, cost = (np.interp(demand, self._demand, total) for total in (self._revenue, self._cost))
        return revenue * sales / np.maximum(demand, 1e-9) - cost

    def allocate_demand(self, demand: float) -> tuple[Ints, Floats]:
        """Return each query's option and the portion of it to buy, so that the total equals `demand`."""
        choices, portions = np.zeros(self._query_count, np.intp), np.ones(self._query_count)
        taken = np.zeros(self._query_count)
        for step in self._steps:
            if demand <= 0:
                break
            fraction = min(demand / step.demand, 1.0)
            if fraction > 0.5 or not choices[step.query]:
                choices[step.query] = step.option
                portions[step.query] = 1 - (1 - fraction) * step.demand / (taken[step.query] + step.demand)
            taken[step.query] += step.demand
            demand -= step.demand
        return choices, portions


class MultiDay:
    """Hill-climbs the sales targets of the next `horizon` days, starting from yesterday's plan.

    A sale also uses the capacity of the following days. The best plan therefore often alternates high and low
    sales, and oversells at the end of the game.
    """

    max_iterations = 30

    def __init__(self, window: SalesWindow, days: int, horizon: int) -> None:
        self._window, self._days, self._horizon = window, days, horizon
        self._plan = np.full(days, window.capacity / window.days)

    def get_affected_days(self, day: int) -> range:
        """Return the days planned from `day`, and the later days whose capacity windows include them."""
        return range(day, min(day + self._horizon + self._window.days - 1, self._days))

    def compute_target(self, day: int, single_day: SingleDay, growth: Floats) -> float:
        """Return the sales target for `day`. Each affected day is modelled as `single_day` times `growth`."""
        window, plan = self._window, self._plan[day : self.get_affected_days(day).stop]
        search_steps = _build_search_steps(len(plan), self._horizon)
        day_offsets = np.arange(len(plan))[:, None] - np.arange(len(plan))
        window_matrix = ((day_offsets < 0) & (day_offsets > -window.days)).astype(float)
        earlier_sales = np.append(np.cumsum(window.get_recent_sales(day)[::-1])[::-1], np.zeros(len(plan)))[
            : len(plan)
        ]

        def compute_profits(plans: Floats) -> Floats:
            demand = window.compute_demand(plans, earlier_sales + plans @ window_matrix) / growth
            excess_demand = np.maximum(demand - single_day.max_demand, 0)
            return np.asarray(
                (single_day.compute_profit(demand, plans / growth) - np.sqrt(excess_demand)) @ growth
            )

        step = window.capacity / 20
        for _ in range(self.max_iterations):
            plans = np.maximum(plan + step * search_steps, 0)
            best = compute_profits(plans).argmax()
            plan[:] = plans[best]
            if not best and (step := step / 2) < window.capacity / 100:
                break
        if (last := day + len(plan)) < self._days:
            self._plan[last] = self._plan[last - window.days]
        return float(plan[0])


@cache
def _build_search_steps(days: int, horizon: int) -> Floats:
    """Return the hill climb's steps: no change, a change to one day, or a transfer between adjacent days."""
    ones = np.eye(days)[:horizon]
    changes = np.vstack([ones, ones[:-1] - ones[1:]])
    return np.vstack([np.zeros(days), changes, -changes])
