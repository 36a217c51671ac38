"""The first stage of estimation, which converts each report to an `Observation`."""

from dataclasses import dataclass

from bidhall.ad_auctions import QUERIES, Bid, BidBundle, Report, Setup
from bidhall_agents.ad_auctions.estimators.population import Population, count_searches
from bidhall_agents.ad_auctions.estimators.positions import Ranking, analyse_positions
from bidhall_agents.ad_auctions.estimators.priors import load_priors
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.estimators.reserves import Reserves
from bidhall_agents.ad_auctions.value import Floats


@dataclass(frozen=True)
class Observation:
    """The information that one seat can derive about one day."""

    report: ReportArrays
    ranking: Ranking
    reserves: Floats
    """By query, the current estimate of this seat's minimum bid that is shown."""


class Observer:
    """Converts reports to observations. Call `sent` with each bundle, and `read` with each report."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._active_bundle = BidBundle(dict.fromkeys(QUERIES, Bid(0.0)))
        self._sent: dict[int, BidBundle] = {}
        self._mean_users = Population(setup.rules, load_priors(setup.rules.preset)).simulate_mean_users()
        self.reserves = Reserves(setup)

    def sent(self, day: int, bundle: BidBundle) -> None:
        """Record `bundle` as this seat's action on `day`."""
        self._sent[day] = bundle

    def read(self, report: Report) -> Observation:
        """Return the observation of `report`. Pass the reports in order of day.

        If no bundle was recorded for the report's day, the previous one is taken to have stayed in force.
        """
        if bundle := self._sent.pop(report.day, None):
            self._active_bundle = BidBundle(self._active_bundle.bids | bundle.bids, bundle.limit)
        report_arrays = ReportArrays.from_report(report, self._active_bundle.bids, self._active_bundle.limit)
        ranking = analyse_positions(
            self._setup, report_arrays, count_searches(self._mean_users[report.day]).sum(axis=1)
        )
        self.reserves.observe(report_arrays, ranking)
        return Observation(report_arrays, ranking, self.reserves.estimate_bids()[0])
