"""The messages that an advertiser receives, and the action that it returns."""

from msgspec import Struct

from bidhall.ad_auctions.catalogue import GENERIC, get_query_level
from bidhall.ad_auctions.formulas import Number, conversion_probability
from bidhall.ad_auctions.rules import Rules

# Structs that hold only numbers and strings set `gc=False`, because a game creates thousands of each.


class Setup(Struct, frozen=True):
    """The information that a seat receives before day 0."""

    seat: int
    seats: int
    seed: int
    """A seed for the agent's own random numbers. It reveals nothing about the game's seed."""
    days: int
    queries: tuple[str, ...]
    products: tuple[str, ...]
    capacity: int
    """The sales that this seat can make in `rules.capacity_window` days before its conversion rates fall."""
    manufacturer: str
    """This seat's specialty manufacturer, whose products earn more revenue."""
    component: str
    """This seat's specialty component, whose users have a higher conversion rate."""
    squashing: float
    promoted_slots: int
    rules: Rules

    def revenue_per_sale(self, product: str) -> float:
        """Return this seat's revenue when a user of `product` buys."""
        is_specialty = product.startswith(f"{self.manufacturer}:")
        return self.rules.specialty_revenue if is_specialty else self.rules.revenue

    def conversion_rate(self, query: str, product: str, discount: Number = 1.0) -> Number:
        """Return the probability that a shopper for `product` buys after clicking this seat's ad on `query`.

        `discount` is the capacity discount, from 0 to 1.
        """
        bonus = self.rules.component_bonus if product.endswith(f":{self.component}") else 1.0
        return conversion_probability(self.rules.conversion[get_query_level(query)], discount, bonus)


class QueryReport(Struct, frozen=True, gc=False):
    """One seat's results for one query on one day."""

    impressions: int
    promoted_impressions: int
    clicks: int
    cost: float
    conversions: int
    revenue: float
    position: float | None
    """This seat's exact mean position, where 1 is the top; `None` if it was not shown."""
    positions: tuple[float | None, ...]
    """Each seat's mean position in a sample of the searches; `None` if it was not shown in the sample."""
    ads: tuple[str | None, ...]
    """Each seat's ad; `None` if it was not shown that day."""


class Report(Struct, frozen=True):
    """One seat's results for one day."""

    day: int
    balance: float
    """The seat's cumulative profit at the end of `day`."""
    queries: dict[str, QueryReport]

    @property
    def conversions(self) -> int:
        """Return the day's total sales over all queries."""
        return sum(query.conversions for query in self.queries.values())


class Turn(Struct, frozen=True):
    """A request for one day's bids."""

    day: int
    report: Report | None
    """The report of day `day - rules.report_delay`, or `None` if that is before day 0."""


class Bid(Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """The bid, ad and spend limit for one query. The game rounds money to six decimal places."""

    amount: float
    """The maximum price per click."""
    ad: str = GENERIC
    """`generic`, or a product. A product's ad gets more clicks from its users, and fewer from other users."""
    limit: float | None = None
    """The daily spend limit for this query; `None` for no limit."""


class BidBundle(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One day's action."""

    bids: dict[str, Bid]
    """The bids by query. An omitted query keeps its previous `Bid`."""
    limit: float | None = None
    """The daily spend limit for all queries together; `None` for no limit."""


class Result(Struct, frozen=True):
    """The outcome of the game."""

    scores: tuple[float, ...]
    """Each seat's profit."""
    reports: tuple[Report, ...]
    """This seat's reports of the last `rules.report_delay` days, which no turn included."""
