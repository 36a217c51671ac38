"""The counterfactual profit of a reserve, from a sample of values or from past auctions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.auction_design.demand import Demand, Floats
from bidhall_theory.auction_design.reserves import compute_reserve_revenues

BIN_COUNT = 200
DRAW_COUNT = 4000
Rng = np.random.Generator


@dataclass(frozen=True)
class ValueSample:
    """A sample of buyers' values, of which each auction draws `bidders`.

    Each sale costs the seller `cost`.
    """

    highest: Floats
    bidders: int
    cost: float

    def select_rows(self, rows: NDArray[np.intp]) -> Self:
        """Return the observations at the indices `rows`."""
        return type(self)(self.highest[rows], self.bidders, self.cost)

    def compute_profits(self, reserves: Floats) -> Floats:
        """Return the mean profit per auction at each of `reserves`."""
        demand = Demand.of(self.highest)
        prices = np.union1d(demand.prices, reserves)
        profits = compute_reserve_revenues(
            prices, [demand.get_probabilities(prices)] * self.bidders, self.cost
        )
        return profits[np.searchsorted(prices, reserves)]

    def compute_sale_rate(self, reserve: float) -> float:
        """Return the fraction of auctions that end in a sale at `reserve`."""
        return float(1 - np.mean(self.highest < reserve) ** self.bidders)

    def sample_gains(self, reserve: float, current: float, rng: Rng) -> Floats:
        """Return bootstrap draws, made with `rng`, of the gain of `reserve` over the reserve `current`."""
        cap = max(reserve, current)  # values above both reserves have the same effect on the gain
        prices, weights = _draw_bootstrap_weights(np.minimum(self.highest, cap), [0, reserve, current], rng)
        probabilities = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]
        profits = compute_reserve_revenues(prices, [probabilities] * self.bidders, self.cost)
        return profits[:, np.searchsorted(prices, reserve)] - profits[:, np.searchsorted(prices, current)]


@dataclass(frozen=True)
class PastAuctions:
    """The two highest values in each past auction, with the same methods as `ValueSample`.

    `second` is 0 for an auction with a single bidder.
    """

    highest: Floats
    second: Floats
    cost: float

    def select_rows(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(self.highest[rows], self.second[rows], self.cost)

    def compute_profits(self, reserves: Floats) -> Floats:
        second_values = np.sort(self.second)
        unsold_counts = np.searchsorted(np.sort(self.highest), reserves)
        reserve_binding_counts = np.searchsorted(second_values, reserves)
        second_price_totals = np.append(np.cumsum(second_values[::-1])[::-1], 0.0)[reserve_binding_counts]
        count = len(second_values)
        totals: Floats = (
            second_price_totals
            + reserves * (reserve_binding_counts - unsold_counts)
            - self.cost * (count - unsold_counts)
        )
        return totals / count

    def compute_sale_rate(self, reserve: float) -> float:
        return float(np.mean(self.highest >= reserve))

    def sample_gains(self, reserve: float, current: float, rng: Rng) -> Floats:
        new_profits, current_profits = (
            np.where(self.highest >= price, np.maximum(self.second, price) - self.cost, 0.0)
            for price in (reserve, current)
        )
        # The extremes: a single bidder pays the higher reserve, or the higher reserve loses that sale.
        increase, lost_profit = reserve - current, max(reserve, current) - self.cost
        gains, weights = _draw_bootstrap_weights(
            new_profits - current_profits, [increase, -np.sign(increase) * lost_profit], rng
        )
        return weights @ gains


def _draw_bootstrap_weights(observed: Floats, extremes: list[float], rng: Rng) -> tuple[Floats, Floats]:
    """Return sorted points for `observed`, and a row of weights on them for each Bayesian bootstrap draw.

    `extremes` share one pseudo-observation, so that a few equal observations do not give an interval of zero
    width. Nearby observations are binned, but never across an extreme, so that the cost of the draws is
    independent of the file's size.
    """
    edges = np.union1d(np.linspace(observed.min(), observed.max(), BIN_COUNT), extremes)
    bins = np.searchsorted(edges, observed, "right") - 1
    counts = np.bincount(bins)
    used_bins = np.flatnonzero(counts)
    means = edges[used_bins] + np.bincount(bins, observed - edges[bins])[used_bins] / counts[used_bins]
    points, point_indices = np.unique([*means, *extremes], return_inverse=True)
    weights = np.bincount(point_indices, [*counts[used_bins], *[1 / len(extremes)] * len(extremes)])
    return points, rng.dirichlet(weights, DRAW_COUNT)
