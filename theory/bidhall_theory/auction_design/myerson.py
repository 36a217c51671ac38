"""Myerson's optimal auction: the highest ironed virtual value wins, unless it is negative."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bidhall.auction_design import Auction, Curve
from bidhall.auction_design.auction import MAX_POINTS
from bidhall_theory.auction_design.demand import Demand, Floats
from bidhall_theory.auction_design.distributions import Distribution, validate_market

GRID_SIZE = 8001
"""The number of prices per mixture component. Revenue on this grid is within about 1e-7 of the optimum."""
MAX_STEPS = MAX_POINTS // 2


class IronedDemand(NamedTuple):
    """The vertices of a revenue curve's concave hull, from the monopoly price upwards."""

    demand: Demand
    virtual_values: Floats
    """The hull's slope from each vertex's price to the next. They are non-negative and ascending."""

    def to_curve(self) -> Curve:
        """Return the score curve whose scores are the virtual values."""
        return Curve.steps(self.demand.prices.tolist(), self.virtual_values.tolist())

    def reduce_vertices(self, max_steps: int) -> "IronedDemand":
        """Return a hull with at most `max_steps` vertices, removing first those with the least curvature."""
        ironed = self
        while (excess_count := len(ironed.virtual_values) - max_steps) > 0:
            prices, probabilities = ironed.demand
            masses = -np.diff(probabilities, append=0.0)
            losses = np.diff(ironed.virtual_values) * masses[:-1] * masses[1:]
            # Adjacent vertices are never removed together, because each one's loss assumes that the other
            # remains.
            cheapest = np.argsort(losses[::2])[: min(excess_count, len(losses) // 4 + 1)]
            removed = 1 + 2 * cheapest
            ironed = iron_demand(Demand(np.delete(prices, removed), np.delete(probabilities, removed)))
        return ironed


def iron_demand(demand: Demand) -> IronedDemand:
    """Iron `demand`: average its virtual values wherever they decrease, and drop the negative ones."""
    from scipy.optimize import isotonic_regression  # slow to import, and a reserve needs no ironing

    # A price is dominated if a higher price has at least the same sale probability.
    is_undominated = demand.probabilities > np.append(
        np.maximum.accumulate(demand.probabilities[::-1])[-2::-1], 0.0
    )
    demand = Demand(demand.prices[is_undominated], demand.probabilities[is_undominated])
    masses = -np.diff(demand.probabilities, append=0.0)
    fit = isotonic_regression(-np.diff(demand.revenues, append=0.0) / masses, weights=masses)
    vertices = fit.blocks[:-1]
    vertices = vertices[fit.x[vertices] >= 0]
    return IronedDemand(Demand(demand.prices[vertices], demand.probabilities[vertices]), fit.x[vertices])


def myerson(demands: Sequence[Demand], max_steps: int = MAX_STEPS) -> Auction:
    """Return the optimal auction for bidders with `demands`, with at most `max_steps` steps per curve."""
    return Auction([iron_demand(demand).reduce_vertices(max_steps).to_curve() for demand in demands])


def optimal_auction(bidders: Sequence[Distribution]) -> Auction:
    """Return the optimal auction for the distributions `bidders`.

    Its step curves lose about 1e-5 of `optimal_revenue`. Raises `RulesError` unless `bidders` is a non-empty
    sequence of distributions.
    """
    validate_market(bidders)
    return myerson([bidder.build_demand(GRID_SIZE) for bidder in bidders])


def optimal_revenue(bidders: Sequence[Distribution]) -> float:
    """Return the highest expected revenue of any truthful auction among `bidders`.

    It is the expectation of the highest ironed virtual value, floored at 0. Raises `RulesError` unless
    `bidders` is a non-empty sequence of distributions.
    """
    validate_market(bidders)
    ironed = {bidder: iron_demand(bidder.build_demand(GRID_SIZE)) for bidder in dict.fromkeys(bidders)}
    levels = np.sort(np.concatenate([hull.virtual_values for hull in ironed.values()]), kind="stable")
    # Use logarithms, because a heavy tail's revenue comes from probabilities too small to subtract from 1.
    log_max_cdf = np.zeros(len(levels))
    for bidder, (demand, virtual_values) in ironed.items():
        with np.errstate(divide="ignore"):
            log_cdf = np.append(np.log1p(-np.minimum(demand.probabilities, 1)), 0.0)
        log_max_cdf += bidders.count(bidder) * log_cdf[np.searchsorted(virtual_values, levels)]
    return float(np.sum(np.diff(levels, prepend=0.0) * -np.expm1(log_max_cdf)))
