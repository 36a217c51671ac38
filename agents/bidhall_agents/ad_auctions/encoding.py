"""The reinforcement learning encoding. docs/researchers/reinforcement-learning.md lists its entries."""

from collections import deque

from bidhall.ad_auctions import MESSAGES, QUERIES, Bid, BidBundle, Setup, Turn
from bidhall_agents.ad_auctions.value import ClickValues
from bidhall_agents.policy import Encoding

DEFAULT_BID_SHARE = 0.25
"""The share of a click's value that an all-zero action bids."""
MAX_LEVEL_FACTOR, MAX_QUERY_FACTOR = 3.0, 2.0
"""The largest factors by which the first control scales every bid, and each other control scales one bid."""


class AdEncoding(Encoding[Setup, Turn, BidBundle]):
    """Lets the policy set the overall bid level and a factor for each query. Ads come from `ClickValues`."""

    MESSAGES = MESSAGES
    observation_size = 9 + 4 * len(QUERIES)
    action_size = 1 + len(QUERIES)
    reward_scale = 0.001

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        values = ClickValues(setup)
        self._ads = values.ads
        self._values: list[float] = values.per_click().tolist()
        self._static_features = [
            setup.capacity / 500,
            setup.squashing,
            *(value / 4 for value in self._values),
        ]
        self._daily_capacity = setup.capacity / setup.rules.capacity_window
        # As in the engine, each day before day 0 counts as an even share of capacity.
        self._sales = deque([self._daily_capacity] * setup.rules.capacity_window, setup.rules.capacity_window)
        self._levels = (0.0, 0.0)

    def features(self, turn: Turn) -> list[float]:
        by_query: list[float] = []
        profit, daily_capacity = 0.0, self._daily_capacity
        if turn.report is None:
            by_query = [0.0] * (3 * len(QUERIES))
        else:
            sales = 0
            for query in turn.report.queries.values():
                if query.clicks:
                    sales += query.conversions
                    by_query += (
                        1 / (query.position or 1),
                        query.cost / query.clicks,
                        4 * query.conversions / daily_capacity,
                    )
                else:
                    by_query += (1 / query.position if query.position else 0.0, 0.0, 0.0)
            self._sales.append(sales)
            profit, self.earned = turn.report.balance - self.earned, turn.report.balance
        days_left = self.setup.days - turn.day
        return [
            days_left / self.setup.days,
            1 / days_left,  # capacity matters less near the end of the game
            sum(self._sales) / self.setup.capacity - 1,
            self._sales[-1] / daily_capacity - 1,
            profit * self.reward_scale,
            *self._levels,
            *self._static_features,
            *by_query,
        ]

    def action(self, controls: list[float]) -> BidBundle:
        level, *shares = controls
        self._levels = (level, self._levels[0])
        bid_share = DEFAULT_BID_SHARE * MAX_LEVEL_FACTOR**level
        return BidBundle(
            {
                query: Bid(bid_share * value * MAX_QUERY_FACTOR**share, ad)
                for query, value, share, ad in zip(QUERIES, self._values, shares, self._ads, strict=True)
            }
        )
