"""Auctions that learn each bidder's virtual values, and so handle asymmetric and irregular bidders."""

import math
from collections.abc import Sequence

from bidhall import parameter
from bidhall.auction_design import Auction, Curve
from bidhall_agents.auction_design.method import Method
from bidhall_theory.auction_design import Demand, myerson
from bidhall_theory.auction_design.levels import optimize_levels


class EmpiricalMyerson(Method):
    """Uses Myerson's auction for the ironed samples, after truncating each bidder's highest samples."""

    guard = parameter(0.8, 0.0, 4.0)  # of m samples, the highest guard × √m are capped at their minimum

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        auction = myerson([demand.truncate_tail(self.guard / samples**0.5) for demand in demands])
        # Above the truncation, a value is its own virtual value.
        return Auction([Curve(curve.points, slope=1.0) for curve in auction.curves])


class Discretised(Method):
    """Uses the best auction on the samples among those whose scores take only a few levels."""

    levels = parameter(3.0, 0.1, 8.0, log=True)  # with m samples there are levels × ∛m, rounded up
    guard = parameter(0.8, 0.0, 4.0)  # truncates as in EmpiricalMyerson; the theory needs bounded values

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        bounded = [demand.truncate_tail(self.guard / samples**0.5) for demand in demands]
        return optimize_levels(bounded, math.ceil(self.levels * samples ** (1 / 3)))
