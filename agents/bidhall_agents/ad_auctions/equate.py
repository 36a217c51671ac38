"""Brown University's rules: give all queries one target, and adjust it until sales match capacity."""

import math

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Report, Setup
from bidhall_agents.ad_auctions.estimators import forecast_errors
from bidhall_agents.ad_auctions.feedback import FeedbackAgent
from bidhall_agents.ad_auctions.value import Floats


class EquatingAgent(FeedbackAgent):
    """Raises `target` after a day of overselling, and lowers it after any other day."""

    first: float
    most = math.inf
    step = parameter(1.015, 1.0, 1.2)
    fill = parameter(1.15, 0.8, 2.0)
    """The sales target, as a multiple of capacity."""
    markup = parameter(1.1, 0.8, 2.0)
    """The bid, as a multiple of the target price. A second-price auction charges less than the bid."""

    noise = 0.0
    """The standard deviation of the log errors in conversion rates, for `bidhall lab predictions --noise`."""

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.rng = np.random.default_rng(setup.seed)
        self.target = self.first

    def observe_report(self, report: Report) -> None:
        step = self.step if self.is_oversold(report, self.fill) else 1 / self.step
        self.target = min(self.target * step, self.most)

    def compute_bids(self, day: int) -> Floats:
        errors = forecast_errors(self.rng, self.noise)[2, :, 0] if self.noise else 1.0
        return self.markup * self.compute_target_prices(self.click_value * errors)

    def compute_target_prices(self, click_value: Floats) -> Floats:
        """Return the target price of a click, given each query's `click_value`."""
        raise NotImplementedError


class EquateRoi(EquatingAgent):
    """Targets the same return on investment on every query."""

    first = parameter(2.7, 0.5, 8.0)

    def compute_target_prices(self, click_value: Floats) -> Floats:
        return click_value / (1 + self.target)


class EquateMargin(EquatingAgent):
    """Targets the same profit margin on every query."""

    first = parameter(0.72, 0.4, 0.95)
    step = parameter(1.005, 1.0, 1.05)
    most = 0.98

    def compute_target_prices(self, click_value: Floats) -> Floats:
        return click_value * (1 - self.target)
