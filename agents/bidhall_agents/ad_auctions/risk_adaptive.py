"""He and Jennings's strategy: be risk-seeking with little competition, and risk-averse with much."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Report, Setup
from bidhall_agents.ad_auctions.feedback import FeedbackAgent
from bidhall_agents.ad_auctions.value import Floats


class RiskAdaptive(FeedbackAgent):
    """Bids more on queries with few rivals, and allows more overselling when all queries have few."""

    first = parameter(0.3, 0.1, 0.6)
    """The initial share of a click's value to bid on a query with half of its slots taken."""
    step = parameter(1.017, 1.0, 1.2)
    fill = parameter(1.15, 0.8, 2.0)
    boldness = parameter(0.43, 0.05, 1.0)
    """The logarithm of the ratio between its bids on an empty query and on a full one."""
    daring = parameter(0.15, 0.05, 1.0)
    """The difference in `ceiling` between an empty market and a full one."""

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.share = self.first
        self.vacancy = np.zeros(len(setup.queries))
        """By query, from 0.5 if no rival is shown to -0.5 if rivals fill all slots."""

    def observe_report(self, report: Report) -> None:
        rival_counts = [len(q.ads) - q.ads.count(None) - (q.impressions > 0) for q in report.queries.values()]
        occupancy = np.minimum(np.divide(rival_counts, self.setup.rules.slots), 1)
        self.vacancy += 0.3 * (0.5 - occupancy - self.vacancy)
        self.share = min(
            self.share * (1 / self.step if self.is_oversold(report, self.fill) else self.step), 1
        )

    def compute_bids(self, day: int) -> Floats:
        return self.share * self.click_value * np.exp(self.boldness * self.vacancy)

    def compute_total_limit(self, day: int) -> float:
        return self.window.limit(day, self.ceiling + self.daring * float(self.vacancy.mean()))
