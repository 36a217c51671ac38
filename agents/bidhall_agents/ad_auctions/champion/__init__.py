"""The strongest built-in agent: a recurrent network, trained on the gradient of whole games' profit."""

import math
from dataclasses import replace
from itertools import repeat

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Report, Setup, Turn
from bidhall.errors import AgentError
from bidhall_agents.ad_auctions.champion.features import FeatureExtractor, NetworkInputs
from bidhall_agents.ad_auctions.champion.network import Network, has_expected_shapes
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.trained import load_arrays


class Champion(Agent):
    """Encodes each rival and query, sets the day's spending, and outputs each query's bid and limit."""

    weights = "champion.npz"
    """The weights file: the name of a bundled file, or a path."""
    boldness = parameter(1.0, 0.85, 1.2)
    """A multiplier for every bid."""
    slack = parameter(1.0, 0.6, 1.6)
    """A multiplier for every budget."""

    # Ablation switches. `remember` is the recurrent state, and `ledger` is the recent sales input.
    limits = True
    remember = True
    ledger = True
    rivals = True

    def start(self, setup: Setup) -> None:
        weights = load_arrays(self.weights)
        if not has_expected_shapes(weights):
            raise AgentError(
                f"{self.weights} is not a champion's weights file; run `bidhall lab train champion`"
            )
        self.setup = setup
        self.features = FeatureExtractor([setup])
        self.network = Network(weights, 1, setup.seats)
        self._sent_bids: dict[int, dict[str, Bid]] = {}

    def act(self, turn: Turn) -> BidBundle:
        if turn.report is not None and turn.report.day in self._sent_bids:
            self._observe_report(turn.report)
        if not self.remember:
            self.network.reset_state()
        bid, budget, *_ = self.network.compute_decision(self._build_inputs(turn.day))
        offers = self.features.build_offers(bid + math.log(self.boldness), budget + math.log(self.slack))
        limits = offers.limits[0].tolist() if self.limits else repeat(None)
        bids = map(Bid, offers.bids[0].tolist(), self.features.ads[0], limits)
        self._sent_bids[turn.day] = dict(zip(self.setup.queries, bids, strict=True))
        return BidBundle(self._sent_bids[turn.day])

    def _observe_report(self, report: Report) -> None:
        report_arrays = ReportArrays.from_report(report, self._sent_bids.pop(report.day))
        batched_arrays = {name: values[None] for name, values in vars(report_arrays).items() if name != "day"}
        self.features.observe(replace(report_arrays, **batched_arrays))

    def _build_inputs(self, day: int) -> NetworkInputs:
        inputs = self.features.build_inputs(day)
        return inputs._replace(sales=inputs.sales * self.ledger, presence=inputs.presence * self.rivals)
