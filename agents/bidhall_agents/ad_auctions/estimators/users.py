"""An estimator of the number of users in each state, from the observed searches."""

import numpy as np

from bidhall.ad_auctions import PRODUCTS
from bidhall_agents.ad_auctions.estimators.base import BurstEstimator, UserEstimator
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.population import IS, PRODUCT_QUERIES, SEARCH_SHARES, Population, T
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import Floats

_SMOOTHING_DAYS = 6
"""The number of days for which later searches can revise the estimate of a burst."""
_DEGREES_OF_FREEDOM = 8
"""The degrees of freedom of a search count's t-distributed error, which allows for misread positions."""


def resample_particles(weights: Floats, rng: np.random.Generator) -> Ints:
    """Resample each row of `weights` systematically, and return indices into the flattened particles."""
    rows, count = weights.shape
    cumulative_weights = (weights / weights.sum(axis=1, keepdims=True)).cumsum()
    indices = np.searchsorted(cumulative_weights, (np.arange(weights.size) + rng.uniform(0.01, 0.99)) / count)
    return np.asarray(indices.reshape(rows, count))


class ParticleUsers(UserEstimator, BurstEstimator):
    """A particle filter for each product. A particle has users by state, recent bursts and a sales rate.

    Each day, the particles are weighted by the searches on the product's four queries, resampled, and
    advanced by the rules. On a shared query, other products' searches are noise around their estimates.
    """

    particle_count = 200

    def start(self) -> None:
        shape = (len(PRODUCTS), self.particle_count)
        self._population = Population(self.setup.rules, self.priors)
        self._users = self._population.create_initial_users(*shape)
        self._days_since_burst = np.full(shape, np.inf)
        self._log_sales_factor = self.rng.normal(0, 0.2, shape)
        self._recent_bursts = np.zeros(shape, np.intp)  # one bit for each day's burst
        self._bursts: list[Floats] = []
        for _ in range(self.setup.rules.warm_up_days):
            self._advance_particles(0.0)
        self._forecast: list[Floats] = [self._users.mean(axis=1)]

    def observe(self, observation: Observation) -> None:
        indices = resample_particles(self._compute_weights(observation), self.rng)
        self._users = self._users.reshape(indices.size, -1)[indices]
        self._days_since_burst = self._days_since_burst.take(indices)
        self._log_sales_factor = self._log_sales_factor.take(indices)
        self._recent_bursts = self._recent_bursts.take(indices)
        self._bursts.append(np.zeros(0))
        for age in range(min(_SMOOTHING_DAYS, len(self._bursts))):
            self._bursts[-1 - age] = (self._recent_bursts >> age & 1).sum(axis=1) / self.particle_count
        self._log_sales_factor = 0.97 * self._log_sales_factor + self.rng.normal(0, 0.06, indices.shape)
        self._advance_particles(np.exp(self._log_sales_factor))
        self._forecast = [self._users.mean(axis=1)]

    def users(self, day: int) -> Floats:
        days_ahead, population = day - len(self._bursts), self._population
        sales_factor = np.exp(self._log_sales_factor.mean(axis=1))
        while (step := len(self._forecast)) <= days_ahead:
            probability = (
                population.get_burst_probability(self._days_since_burst + step).mean(axis=1)
                if step < 3
                else None
            )
            burst = population.burst_rate if probability is None else probability
            self._forecast.append(population.advance_users(self._forecast[-1], burst, sales_factor))
        return self._forecast[days_ahead]

    def bursts(self) -> Floats:
        return np.array(self._bursts).reshape(-1, len(PRODUCTS))

    def _advance_particles(self, sales_factor: Floats | float) -> None:
        self._days_since_burst += 1
        burst = self.rng.random(self._days_since_burst.shape) < self._population.get_burst_probability(
            self._days_since_burst
        )
        self._days_since_burst[burst] = 0
        self._recent_bursts = (self._recent_bursts << 1 | burst) & (2**_SMOOTHING_DAYS - 1)
        self._users = self._population.advance_users(self._users, burst.astype(float), sales_factor)
        # The transitions are multinomial, which is approximately normal for hundreds of users.
        searching = self._users[..., IS:T]
        searching += 0.7 * np.sqrt(searching) * self.rng.standard_normal(searching.shape, np.float32)
        np.maximum(searching, 0, out=searching)

    def _compute_weights(self, observation: Observation) -> Floats:
        ranking = observation.ranking
        weights = np.full(self._days_since_burst.shape, 1 / self.particle_count)
        for queries in PRODUCT_QUERIES.T[::-1]:  # the product's own query is the most informative
            observed = ranking.searches[queries, None]
            if np.isnan(observed).all():
                continue
            own_searches = self._users @ SEARCH_SHARES[queries[0]]
            mean = (weights * own_searches).sum(axis=1)
            variance = (weights * own_searches**2).sum(axis=1) - mean**2
            shares_query = (queries[:, None] == queries) & ~np.eye(len(queries), dtype=bool)
            expected = own_searches + (shares_query @ mean + 1)[:, None]
            noise = ((shares_query @ variance)[:, None] + expected) / expected**2
            noise += ranking.search_variance[queries, None] + 0.03**2
            scaled_error = 1 + np.log((observed + 1) / expected) ** 2 / (_DEGREES_OF_FREEDOM * noise)
            weights *= np.where(
                np.isnan(observed), 1.0, scaled_error ** (-(_DEGREES_OF_FREEDOM + 1) / 2) / np.sqrt(noise)
            )
            weights /= weights.sum(axis=1, keepdims=True)
        return weights
