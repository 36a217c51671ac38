"""Second-price auctions, which learn at most one parameter: a reserve common to all bidders."""

from collections.abc import Sequence

from bidhall import parameter
from bidhall.auction_design import Auction, Turn, second_price
from bidhall_agents.auction_design.method import Method
from bidhall_theory.auction_design.demand import Demand
from bidhall_theory.auction_design.reserves import find_best_reserve


class SecondPrice(Method):
    """Uses no reserve, so it learns nothing and a single bidder pays nothing."""

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        return second_price()


class EmpiricalReserve(Method):
    """Uses the reserve with the highest revenue on the samples. It overfits on heavy tails."""

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        return second_price(find_best_reserve(demands))


class SingleSample(EmpiricalReserve):
    """Uses one sample as the reserve. It earns at least half the optimum from identical regular bidders."""

    def act(self, turn: Turn) -> Auction:
        return second_price(turn.samples[0][0])


class GuardedReserve(Method):
    """Uses the reserve with the highest revenue on the samples, among those that enough samples meet."""

    guard = parameter(1.0, 0.0, 4.0)  # of k samples in all, guard × √k must be at or above the reserve

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        return second_price(find_best_reserve(demands, self.guard / (samples * len(demands)) ** 0.5))
