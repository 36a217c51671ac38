"""An agent that uses an equilibrium strategy until its models are accurate, and then optimises."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import BidBundle, Report, Setup, Turn
from bidhall_agents.ad_auctions.shade import Shade
from bidhall_agents.ad_auctions.tactex import QueryAnalyser, TacTex
from bidhall_agents.ad_auctions.value import Floats


class Hybrid(TacTex):
    """Plays `Shade` until its models forecast that strategy's clicks accurately, and then plays `TacTex`."""

    tolerance = parameter(0.4, 0.0, 1.0)
    """The forecast error below which it switches: the absolute error in clicks, as a share of all clicks."""

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.shade = Shade()
        self.shade.start(setup)
        self.has_switched = False
        self._unlimited_analyser = QueryAnalyser(self.beliefs, slack=1e3)
        self._forecasts: dict[int, Floats] = {}
        self._error = 1.0

    def act(self, turn: Turn) -> BidBundle:
        if not self.has_switched and turn.report is not None:
            self._update_forecast_error(turn.report)
        if self.has_switched:
            return super().act(turn)
        self.observe_report(turn.report)
        bundle = self.shade.act(turn)
        self.beliefs.observer.sent(turn.day, bundle)
        bids = np.array([[bundle.bids[query].amount] for query in self.setup.queries])
        self._forecasts[turn.day] = self._unlimited_analyser.compute_options(turn.day, bids).clicks[:, -1]
        return bundle

    def _update_forecast_error(self, report: Report) -> None:
        forecast = self._forecasts.pop(report.day)
        clicks = np.array([report.queries[query].clicks for query in self.setup.queries])
        error = np.abs(forecast - clicks).sum() / (np.maximum(forecast, clicks).sum() + 1)
        self._error += 0.5 * (error - self._error)
        self.has_switched = self._error < self.tolerance
