"""A bidding rule whose constants come from a genetic algorithm, following Munsey and others."""

import json

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Report, Setup
from bidhall_agents.ad_auctions.feedback import FeedbackAgent
from bidhall_agents.ad_auctions.trained import WEIGHTS_DIRECTORY
from bidhall_agents.ad_auctions.value import LEVELS, Floats

GENES: dict[str, float] = json.loads((WEIGHTS_DIRECTORY / "genetic.json").read_bytes())


class Genetic(FeedbackAgent):
    """Each parameter is a gene. The defaults are the chromosome that `bidhall lab train genetic` found."""

    broad = parameter(GENES["broad"], 0.05, 0.5)
    """This gene and the next two are the shares of a click's value to bid at levels 0, 1 and 2."""
    middle = parameter(GENES["middle"], 0.05, 0.5)
    narrow = parameter(GENES["narrow"], 0.05, 0.5)
    manufacturer = parameter(GENES["manufacturer"], 0.7, 2.0)
    """This gene and the next multiply the bids on queries that name a specialty."""
    component = parameter(GENES["component"], 0.7, 2.0)
    fill = parameter(GENES["fill"], 0.8, 1.8)
    """The sales target, as a multiple of capacity."""
    step = parameter(GENES["step"], 1.0, 1.12)
    ceiling = parameter(GENES["ceiling"], 1.0, 2.0)
    finale = parameter(GENES["finale"], 1.0, 1.6)
    """A multiplier for the bids and for `ceiling` on the last two days."""

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.shares = np.take([self.broad, self.middle, self.narrow], LEVELS)
        self.shares[[query.startswith(setup.manufacturer) for query in setup.queries]] *= self.manufacturer
        self.shares[[query.endswith(setup.component) for query in setup.queries]] *= self.component

    def observe_report(self, report: Report) -> None:
        self.shares = np.minimum(
            self.shares * self.step ** (-1 if self.is_oversold(report, self.fill) else 1), 1
        )

    def compute_bids(self, day: int) -> Floats:
        return np.asarray(self.shares * self.click_value * self._get_endgame_factor(day))

    def compute_total_limit(self, day: int) -> float:
        return self.window.limit(day, self.ceiling * self._get_endgame_factor(day))

    def _get_endgame_factor(self, day: int) -> float:
        return self.finale if day >= self.setup.days - 2 else 1.0
