"""Choosing one option for each query: a knapsack with a soft capacity (Berg, Greenwald and others, 2010).

A planner takes a `Menu` and the day's `Penalty`, and returns the index of each query's chosen option.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall_agents.ad_auctions.pacing import SalesWindow
from bidhall_agents.ad_auctions.value import Floats
from bidhall_theory.jit import compile_cached


class Menu(NamedTuple):
    """Each option's forecast without the capacity discount, by query and option. Option 0 is all zeros."""

    demand: Floats
    revenue: Floats
    cost: Floats


class Upgrade(NamedTuple):
    """A step from one option of a query to the next on its concave hull, with the increments."""

    profit_per_sale: float
    query: int
    option: int
    demand: float
    revenue: float
    cost: float


@dataclass(frozen=True)
class Penalty:
    """The effect of capacity on a day's profit."""

    window: SalesWindow
    used: float
    sale_price: float = 0.0
    """The cost of each sale to the following days, whose capacity windows include it."""

    @property
    def free_capacity(self) -> float:
        """Return the number of sales that are possible before the discount applies."""
        return max(self.window.capacity - self.used, 0.0)

    def compute_profit(self, demand: Floats | float, revenue: Floats | float, cost: Floats | float) -> Floats:
        """Return the day's profit from total `demand`, `revenue` and `cost`, less `sale_price` per sale."""
        sales = self.window.compute_sales(demand, self.used)
        profit: Floats = sales * (revenue / np.maximum(demand, 1e-9) - self.sale_price) - cost
        return profit


Planner = Callable[[Menu, Penalty], list[int]]


def list_upgrades(menu: Menu, discount: float = 1.0) -> list[Upgrade]:
    """Return the steps along each query's upper concave hull of profit against demand, best first.

    Revenue in `menu` is multiplied by `discount`.
    """
    profit = discount * menu.revenue - menu.cost
    on_hull = _compute_hulls(menu.demand, profit, np.argsort(menu.demand, axis=1))
    queries, hull_indices = on_hull.nonzero()
    options, values = on_hull[queries, hull_indices], np.array([profit, *menu])
    gain, *increments = values[:, queries, options] - values[:, queries, on_hull[queries, hull_indices - 1]]
    columns = (column.tolist() for column in (gain / increments[0], queries, options, *increments))
    return sorted(map(Upgrade, *columns), reverse=True)


@compile_cached
def _compute_hulls(demands: Floats, profits: Floats, orders: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return, by query, option 0, then the other options on the hull, and then zeros."""
    hulls = np.zeros(orders.shape, np.intp)
    for query in range(len(orders)):
        demand, profit, hull, last = demands[query], profits[query], hulls[query], 0
        for new in orders[query]:
            if profit[new] <= profit[hull[last]] or demand[new] <= 0:
                continue
            while last:
                a, b = hull[last - 1], hull[last]
                before = (profit[b] - profit[a]) * (demand[new] - demand[b])
                if before > (profit[new] - profit[b]) * (demand[b] - demand[a]):
                    break
                hull[last], last = 0, last - 1
            last += 1
            hull[last] = new
    return hulls


def solve_greedy(menu: Menu, demand: float, discount: float = 1.0) -> list[int]:
    """Solve the ordinary knapsack problem greedily: take the best upgrades while they fit in `demand`."""
    steps = list_upgrades(menu, discount)
    return _to_choices(menu, steps[: np.searchsorted(_accumulate_totals(steps)[0, 1:], demand, side="right")])


def exhaustive(menu: Menu, penalty: Penalty, overshoots: int = 12) -> list[int]:
    """Solve for `overshoots` targets above capacity, each at its own discount, and return the best plan."""
    targets = penalty.free_capacity + np.linspace(1, penalty.window.capacity, overshoots)
    discounts = penalty.window.compute_sales(targets, penalty.used) / targets
    plans = [[0] * len(menu.demand), *map(solve_greedy, [menu] * overshoots, targets, discounts)]
    return max(plans, key=lambda choices: float(penalty.compute_profit(*compute_totals(menu, choices))))


def dynamic(menu: Menu, penalty: Penalty) -> list[int]:
    """Recompute the penalty and the best upgrade after each choice, until no upgrade raises the profit."""
    options, queries = np.array(menu), np.arange(len(menu.demand))
    choices = [0] * len(queries)
    while True:
        chosen = options[:, queries, choices]
        total, increments = chosen.sum(axis=1), options - chosen[:, :, None]
        gains = penalty.compute_profit(*(total[:, None, None] + increments)) - penalty.compute_profit(*total)
        rates = np.where(increments[0] > 1e-9, gains / np.maximum(increments[0], 1e-9), 0)
        query, option = np.unravel_index(rates.argmax(), rates.shape)
        if rates[query, option] <= 0:
            return choices
        choices[query] = int(option)


def hybrid(menu: Menu, penalty: Penalty) -> list[int]:
    """Sort the upgrades once, and take them while they raise the profit under `penalty`."""
    steps = list_upgrades(menu, penalty.window.compute_discount(penalty.used))
    is_improvement = np.diff(penalty.compute_profit(*_accumulate_totals(steps))) > 0
    return _to_choices(menu, steps[: np.append(is_improvement, False).argmin()])


PLANNERS: dict[str, Planner] = {"exhaustive": exhaustive, "dynamic": dynamic, "hybrid": hybrid}


def compute_totals(menu: Menu, choices: list[int]) -> tuple[float, float, float]:
    """Return the total demand, revenue and cost of the options `choices` in `menu`."""
    demand, revenue, cost = np.array(menu)[:, np.arange(len(choices)), choices].sum(axis=1).tolist()
    return demand, revenue, cost


def _accumulate_totals(steps: list[Upgrade]) -> Floats:
    """Return the cumulative demand, revenue and cost of `steps`, starting from zero."""
    return np.cumsum([(0.0, 0.0, 0.0), *((step.demand, step.revenue, step.cost) for step in steps)], axis=0).T


def _to_choices(menu: Menu, steps: list[Upgrade]) -> list[int]:
    latest = {step.query: step.option for step in steps}
    return [latest.get(query, 0) for query in range(len(menu.demand))]
