"""Estimators of the rivals' ads and spend limits, which assume that recent behaviour continues."""

import numpy as np

from bidhall.ad_auctions import ADS, QUERIES
from bidhall_agents.ad_auctions.estimators.base import AdEstimator, LimitEstimator
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import Floats


class CountedAds(AdEstimator):
    """Predicts each rival's most frequent ad on each query, with exponentially decaying counts."""

    decay = 0.8

    def start(self) -> None:
        self._counts = np.zeros((len(QUERIES), self.setup.seats, len(ADS)))

    def observe(self, observation: Observation) -> None:
        self._counts *= self.decay
        self._counts += observation.report.ads[..., None] == np.arange(len(ADS))

    def ads(self) -> Ints:
        return np.asarray(self._counts.argmax(axis=2))


class RecentLimits(LimitEstimator):
    """Predicts that each rival is active for as long as on one of the last ten days.

    Recent days weigh most, as do days a multiple of the capacity window ago, because rivals that plan their
    sales are periodic. If a rival was not shown on a day, its previous value is repeated.
    """

    decay = 0.75
    cycle_weight = 2.5

    def start(self) -> None:
        self._stays = np.full((10, len(QUERIES), self.setup.seats), self.priors.stay)  # the newest first
        self._observed_count = 0

    def observe(self, observation: Observation) -> None:
        observed = observation.ranking.stays
        newest = np.where(np.isnan(observed), self._stays[0], observed)
        self._stays = np.concatenate(
            [newest[None], self._stays[:-1] if self._observed_count else [newest] * 9]
        )
        self._observed_count += 1

    def stays(self, day: int) -> Floats:
        return np.tensordot(self._compute_weights(day), self._stays, 1)

    def samples(self, day: int, count: int) -> Floats:
        ages = np.searchsorted(self._compute_weights(day).cumsum(), (np.arange(count) + 0.5) / count)
        return np.asarray(self._stays[self.rng.permutation(ages)].transpose(1, 0, 2))

    def _compute_weights(self, day: int) -> Floats:
        ages = np.arange(len(self._stays)) + day + 1 - self._observed_count
        weights = self.decay**ages * np.where(ages % self.setup.rules.capacity_window, 1.0, self.cycle_weight)
        return np.asarray(weights / weights.sum())
