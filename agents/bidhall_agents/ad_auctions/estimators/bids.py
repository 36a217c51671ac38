"""Estimators of the rivals' bids, from the seats' ranking and this seat's price."""

from functools import cache

import numpy as np

from bidhall.ad_auctions import QUERIES, Setup
from bidhall_agents.ad_auctions.estimators.base import BidEstimator
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.priors import GRID
from bidhall_agents.ad_auctions.estimators.users import resample_particles
from bidhall_agents.ad_auctions.value import LEVELS, Floats, compute_base_click_values

_STEP = GRID[1] - GRID[0]
_ROWS = np.arange(len(QUERIES))


def compute_bid_bounds(setup: Setup, observation: Observation, estimates: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds on each bid, by query and seat, on the scale of `GRID`.

    This seat's price is the bid of the next rival below it. If that rival was not shown, it is taken to be
    the one with the highest of `estimates`.
    """
    report_arrays, ranking, own_seat = observation.report, observation.ranking, setup.seat
    ranks = ranking.ranks
    shown = report_arrays.shown
    bid = report_arrays.bid[:, None]
    price = report_arrays.price
    reserve = observation.reserves[:, None]
    above, below = ranks < ranks[:, own_seat, None], ranks > ranks[:, own_seat, None]
    low = np.maximum(shown * reserve * 0.95, above * bid)
    high = np.where(below, bid, np.inf)
    high = np.where(~shown & ranking.vacant[:, None], np.minimum(high, reserve), high)

    next_rival = np.where(below, np.where(shown, ranks, 1000 - estimates), np.inf).argmin(axis=1)
    paid = below.any(axis=1) & (price > 0)
    # If that rival dropped out first, some clicks were cheaper. A promoted slot's price may be its reserve.
    stayed = ~(ranking.stays[_ROWS, next_rival] < ranking.stays[:, own_seat] - 0.15)
    high = np.where(below & (paid & stayed)[:, None], np.minimum(high, price[:, None]), high)
    is_rival_price = paid & (price > 1.01 * observation.reserves) & (report_arrays.promoted_impressions == 0)
    low[is_rival_price, next_rival[is_rival_price]] = price[is_rival_price]
    low[:, own_seat] = high[:, own_seat] = report_arrays.bid
    scaled = np.array([np.minimum(low, high), high]) / compute_base_click_values(setup.rules)[:, None]
    low, high = np.log(scaled.clip(*np.exp(GRID[[0, -1]])))
    return low, high


@cache
def _build_drift_matrix(width: float, day_count: int) -> Floats:
    """Return the `day_count`-day transition matrix on `GRID`: mostly steps of `width`, rarely longer ones."""
    gaps = (GRID[:, None] - GRID) / width
    daily_matrix = np.exp(-0.5 * gaps**2) + 0.04 * np.exp(-0.5 * (gaps / 5) ** 2)
    return np.linalg.matrix_power(daily_matrix / daily_matrix.sum(axis=1, keepdims=True), day_count)


class GridBids(BidEstimator):
    """Keeps a distribution for each rival and query, over a geometric grid of bids.

    A day's prior is a mixture of a new random bid, a small change to yesterday's bid, and a small change to
    the bid of one capacity window ago. The likelihood is the probability of the observed ranking.
    """

    reset_probability = 0.02
    cycle_weight = 0.15
    drift = 0.04

    def start(self) -> None:
        prior = np.array(self.priors.bids)[LEVELS, None]
        self._prior = np.repeat(prior / prior.sum(axis=2, keepdims=True), self.setup.seats, axis=1)
        self._click_value = compute_base_click_values(self.setup.rules)[:, None]
        self._days: list[Floats] = []  # entries after the observed days are forecasts
        self._observed_count = 0

    def observe(self, observation: Observation) -> None:
        prior = self.get_distribution(self._observed_count)
        low, high = compute_bid_bounds(self.setup, observation, prior @ GRID)
        inside = (low[..., None] - _STEP / 2 <= GRID) & (high[..., None] + _STEP / 2 >= GRID)
        probabilities = prior * (inside + 1e-4)
        cdf = (probabilities @ _CDF_MATRIX) / probabilities.sum(axis=2, keepdims=True)

        ranks = observation.ranking.ranks.copy()
        ranks[:, self.setup.seat] = np.nan  # the bounds already account for this seat's rank
        beats = (ranks[:, :, None] < ranks[:, None, :]).astype(float)
        # Only adjacent ranks count, because they imply the other pairs.
        beats *= beats @ beats == 0
        log_likelihood = beats @ np.log(cdf + 0.01) + beats.transpose(0, 2, 1) @ np.log(1.01 - cdf)
        probabilities *= np.exp(log_likelihood)
        self._days[self._observed_count :] = [probabilities / probabilities.sum(axis=2, keepdims=True)]
        self._observed_count += 1
        if (stale := self._observed_count - self.setup.rules.capacity_window - 1) >= 0:
            self._days[stale] = self._prior

    def get_distribution(self, day: int) -> Floats:
        """Return the probabilities for `day`, by query, seat and bid on `GRID`."""
        days, window = self._days, self.setup.rules.capacity_window
        while len(days) <= day:
            if days:
                previous_cycle = days[-window] if len(days) >= window else days[-1]
                past = (1 - self.cycle_weight) * days[-1] + self.cycle_weight * previous_cycle
                days.append(
                    self.reset_probability * self._prior
                    + (1 - self.reset_probability) * past @ _build_drift_matrix(self.drift, 1)
                )
            else:
                days.append(self._prior)
        return days[day]

    def bids(self, day: int) -> Floats:
        medians = (self.get_distribution(day) @ _CDF_MATRIX < 0.5).sum(axis=2).clip(max=len(GRID) - 1)
        return np.asarray(self._click_value * np.exp(GRID[medians]))

    def samples(self, day: int, count: int) -> Floats:
        probabilities = self.get_distribution(day)
        rows = probabilities.size // len(GRID)
        # Stratified sampling, shuffled so that the rivals are independent.
        strata = (np.arange(count) + self.rng.uniform(0.01, 0.99, (rows, count))) / count
        indices = np.searchsorted(probabilities.cumsum(), np.arange(rows)[:, None] + strata) % len(GRID)
        log_bids = GRID[self.rng.permuted(indices, axis=1)] + self.rng.uniform(
            -_STEP / 2, _STEP / 2, indices.shape
        )
        drawn = np.exp(log_bids).reshape(len(QUERIES), -1, count).transpose(0, 2, 1)
        return np.asarray(self._click_value[..., None] * drawn)


_CDF_MATRIX = (GRID[:, None] < GRID) + np.eye(len(GRID)) / 2
"""The matrix that converts a distribution to its probability of being below each bid."""


class ParticleBids(BidEstimator):
    """A particle filter for each query. A particle holds every rival's bid, so it preserves their order.

    A random particle would almost never match a day's ranks and price. Each particle is therefore corrected
    to match them, and is weighted by how small the correction was.
    """

    particle_count = 48
    drift = 0.05
    reset_probability = 0.02

    def start(self) -> None:
        shares = np.cumsum(self.priors.bids, axis=1)
        points = np.linspace(0.002, 0.998, 256)
        self._prior = np.array([np.interp(points, row / row[-1], GRID) for row in shares])[LEVELS]
        self._click_value = compute_base_click_values(self.setup.rules)[:, None]
        shape = (len(QUERIES), self.particle_count, self.setup.seats)
        self._log_bids = self._prior[_ROWS[:, None, None], self.rng.integers(len(points), size=shape)]
        self._observed_count = 0

    def observe(self, observation: Observation) -> None:
        propagated = self._propagate_particles(self._log_bids, 1)
        low, high = compute_bid_bounds(self.setup, observation, propagated.mean(axis=1))
        # A bid outside its bounds is reflected, so that particles do not accumulate at the bounds.
        low, high = low[:, None], high[:, None]
        clipped = propagated.clip(low, high)
        fitted = (clipped + (clipped - propagated).clip(-0.3, 0.3) * self.rng.random(propagated.shape)).clip(
            low, high
        )

        # Reassign the ranked seats' bids in the observed order, and cap the other bids below them.
        ranks = observation.ranking.ranks
        ranked = np.isfinite(ranks)
        ranked[:, self.setup.seat] = False
        rank_indices = np.where(ranked, ranks, np.inf).argsort(axis=1).argsort(axis=1)
        descending = -np.sort(np.where(ranked[:, None], -fitted, np.inf), axis=2)
        reordered = descending[_ROWS[:, None], :, rank_indices].transpose(0, 2, 1)
        lowest = descending[_ROWS, :, ranked.sum(axis=1) - 1]
        ceiling = np.where(
            np.isinf(ranks)[:, None] & np.isfinite(lowest)[..., None], lowest[..., None], np.inf
        )
        fitted = np.where(ranked[:, None], reordered, np.minimum(fitted, ceiling)).clip(low, high)

        correction_cost = np.log1p(((fitted - propagated) / (3 * self.drift)) ** 2)
        weights = np.exp(-0.5 * correction_cost @ (np.arange(self.setup.seats) != self.setup.seat))
        self._log_bids = fitted.reshape(weights.size, -1)[resample_particles(weights, self.rng)]
        self._observed_count += 1

    def bids(self, day: int) -> Floats:
        return np.asarray(self._click_value * np.exp(self._log_bids.mean(axis=1)))

    def samples(self, day: int, count: int) -> Floats:
        chosen = self._log_bids[:, np.arange(count) * self.particle_count // count]
        return np.asarray(
            self._click_value[..., None]
            * np.exp(self._propagate_particles(chosen, day + 1 - self._observed_count))
        )

    def _propagate_particles(self, log_bids: Floats, day_count: int) -> Floats:
        propagated = log_bids + self.drift * day_count**0.5 * self.rng.standard_normal(
            log_bids.shape, np.float32
        )
        jumps = np.nonzero(self.rng.random(log_bids.shape, np.float32) < self.reset_probability * day_count)
        propagated[jumps] = self._prior[jumps[0], self.rng.integers(self._prior.shape[1], size=len(jumps[0]))]
        return np.asarray(propagated)


class AveragedBids(BidEstimator):
    """Averages `GridBids` and `ParticleBids`, whose errors differ. Each provides half of the samples."""

    def start(self) -> None:
        self.estimators = (GridBids(self.setup, self.priors), ParticleBids(self.setup, self.priors))

    def observe(self, observation: Observation) -> None:
        for estimator in self.estimators:
            estimator.observe(observation)

    def bids(self, day: int) -> Floats:
        grid, particles = self.estimators
        return (grid.bids(day) + particles.bids(day)) / 2

    def samples(self, day: int, count: int) -> Floats:
        grid, particles = self.estimators
        return np.hstack([grid.samples(day, count - count // 2), particles.samples(day, count // 2)])
