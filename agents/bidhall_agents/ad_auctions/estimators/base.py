"""The estimators' base classes. `bidhall lab predictions` can score any subclass."""

from abc import ABC, abstractmethod

import numpy as np

from bidhall.ad_auctions import Setup
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.priors import Priors, load_priors
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import Floats


class Estimator:
    """Estimates a hidden quantity for one seat. `priors` defaults to the bundled priors of the preset."""

    def __init__(self, setup: Setup, priors: Priors | None = None) -> None:
        self.setup = setup
        self.priors = priors or load_priors(setup.rules.preset)
        self.rng = np.random.default_rng([setup.seed, *type(self).__name__.encode()])
        self.start()

    def start(self) -> None:
        """Initialise the estimator. This is called once, after `setup`, `priors` and `rng` are set."""

    def observe(self, observation: Observation) -> None:
        """Update the estimate from the next day's `observation`. Days arrive in order, from day 0."""


class PositionEstimator(Estimator):
    """Returns the `Observer`'s analysis of the last day. Override its methods to score your own."""

    def observe(self, observation: Observation) -> None:
        self.observation = observation

    def ranks(self) -> Floats:
        """Return the ranking at the start of the day, by query and seat. A lower value is a higher slot."""
        return self.observation.ranking.ranks

    def drop_outs(self) -> Floats:
        """Return the share of the day's searches before a limit removed each seat, by query and seat."""
        return self.observation.ranking.stays

    def reserves(self) -> Floats:
        """Return this seat's minimum bid that is shown, by query."""
        return self.observation.reserves


class UserEstimator(Estimator, ABC):
    @abstractmethod
    def users(self, day: int) -> Floats:
        """Return the user counts at the start of `day`, which is not yet observed, by product and state."""


class BurstEstimator(Estimator, ABC):
    @abstractmethod
    def bursts(self) -> Floats:
        """Return the probability that a burst's users arrived, by observed day and product."""


class BidEstimator(Estimator, ABC):
    """Expresses a rival's bid as this seat's bid that would tie with it, so no hidden weight is needed."""

    @abstractmethod
    def bids(self, day: int) -> Floats:
        """Return the bids on `day`, the last observed or later, by query and seat.

        Ignore this seat's column.
        """

    def samples(self, day: int, count: int) -> Floats:
        """Return `count` samples of the bids on `day`, by query, sample and seat."""
        return np.repeat(self.bids(day)[:, None], count, axis=1)


class LimitEstimator(Estimator, ABC):
    @abstractmethod
    def stays(self, day: int) -> Floats:
        """Return the share of the searches on `day` before a limit removes each seat, by query and seat."""

    def samples(self, day: int, count: int) -> Floats:
        """Return `count` samples of `stays(day)`, by query, sample and seat."""
        return np.repeat(self.stays(day)[:, None], count, axis=1)


class AdEstimator(Estimator, ABC):
    @abstractmethod
    def ads(self) -> Ints:
        """Return each seat's next ad as an index into `ADS`, by query and seat."""


class ParameterEstimator(Estimator, ABC):
    @abstractmethod
    def parameters(self) -> tuple[Floats, Floats]:
        """Return this seat's effect and the continuation probability, each by query."""


class PricePredictor(Estimator, ABC):
    @abstractmethod
    def prices(self, day: int) -> Floats:
        """Return the minimum bid that starts `day` in each slot or a higher one, by query and slot."""
