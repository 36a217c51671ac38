"""One estimator of each type, all updated from one `Observer`."""

from bidhall.ad_auctions import Report, Setup
from bidhall_agents.ad_auctions.estimators import base
from bidhall_agents.ad_auctions.estimators.ads_and_limits import CountedAds, RecentLimits
from bidhall_agents.ad_auctions.estimators.bids import AveragedBids
from bidhall_agents.ad_auctions.estimators.observer import Observation, Observer
from bidhall_agents.ad_auctions.estimators.parameters import GridParameters
from bidhall_agents.ad_auctions.estimators.priors import Priors
from bidhall_agents.ad_auctions.estimators.users import ParticleUsers


class Beliefs:
    """One seat's estimates of its market. Pass a class as a keyword argument to replace one estimator.

    Call `observer.sent(day, bundle)` with each bundle, and `read` with each report.
    """

    def __init__(
        self,
        setup: Setup,
        priors: Priors | None = None,
        *,
        users: type[base.UserEstimator] = ParticleUsers,
        bids: type[base.BidEstimator] = AveragedBids,
        limits: type[base.LimitEstimator] = RecentLimits,
        ads: type[base.AdEstimator] = CountedAds,
        parameters: type[base.ParameterEstimator] = GridParameters,
    ) -> None:
        self.setup = setup
        self.observer = Observer(setup)
        self.users = users(setup, priors)
        self.bids = bids(setup, priors)
        self.limits = limits(setup, priors)
        self.ads = ads(setup, priors)
        self.parameters = parameters(setup, priors)

    def read(self, report: Report) -> Observation:
        """Update every estimator from `report`, and return its observation."""
        observation = self.observer.read(report)
        for estimator in (self.users, self.bids, self.limits, self.ads, self.parameters):
            estimator.observe(observation)
        return observation
