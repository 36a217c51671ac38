"""Estimators without a model. They are the baselines for scoring, and the replacements in ablations."""

import numpy as np

from bidhall.ad_auctions import PRODUCTS, QUERIES
from bidhall_agents.ad_auctions.estimators import base
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.population import Population
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.estimators.reserves import Reserves
from bidhall_agents.ad_auctions.value import LEVELS, Floats, compute_base_click_values


class NaivePositions(base.PositionEstimator):
    """Ranks seats by mean position, assumes no dropouts, and uses the middle of each reserve's range."""

    def ranks(self) -> Floats:
        return self.observation.report.positions

    def drop_outs(self) -> Floats:
        return np.ones((len(QUERIES), self.setup.seats))

    def reserves(self) -> Floats:
        return np.asarray(self._reserves)

    def start(self) -> None:
        self._reserves = Reserves(self.setup).estimate_bids()[0]


class NaiveUsers(base.UserEstimator, base.BurstEstimator):
    """Predicts the same day of an average game."""

    def start(self) -> None:
        population = Population(self.setup.rules, self.priors)
        self._burst_rate, self._mean_users = population.burst_rate, population.simulate_mean_users()
        self._observed_count = 0

    def observe(self, observation: Observation) -> None:
        self._observed_count += 1

    def users(self, day: int) -> Floats:
        return np.asarray(self._mean_users[day])

    def bursts(self) -> Floats:
        return np.full((self._observed_count, len(PRODUCTS)), self._burst_rate)


class NaiveBids(base.BidEstimator, base.PricePredictor):
    """Predicts that every bid and slot price equals this seat's last price per click on the query."""

    def start(self) -> None:
        self._last_price = 0.4 * compute_base_click_values(self.setup.rules)

    def observe(self, observation: Observation) -> None:
        price = observation.report.price
        self._last_price = np.where(price > 0, price, self._last_price)

    def bids(self, day: int) -> Floats:
        return np.repeat(self._last_price[:, None], self.setup.seats, axis=1)

    def prices(self, day: int) -> Floats:
        return np.repeat(self._last_price[:, None], self.setup.rules.slots, axis=1)


class NaiveAdsAndLimits(base.LimitEstimator, base.AdEstimator):
    """Predicts that no seat has a limit, and that every ad is generic."""

    def stays(self, day: int) -> Floats:
        return np.ones((len(QUERIES), self.setup.seats))

    def ads(self) -> Ints:
        return np.zeros((len(QUERIES), self.setup.seats), np.intp)


class NaiveParameters(base.ParameterEstimator):
    """Predicts the middle of each parameter's range."""

    def parameters(self) -> tuple[Floats, Floats]:
        rules = self.setup.rules
        effects = np.mean(rules.effect_ranges, axis=1)[LEVELS]
        return effects, np.mean(rules.continuation_ranges, axis=1)[LEVELS]
