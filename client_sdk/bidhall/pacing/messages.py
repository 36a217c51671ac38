"""The messages that a campaign receives, and its action."""

from msgspec import Struct

from bidhall.pacing.rules import Rules


class Setup(Struct, frozen=True):
    """The message that a seat receives before slot 0."""

    seat: int
    seats: int
    seed: int
    """A seed for the agent's own random numbers. It reveals nothing about the game's seed."""
    budget: float
    traffic: tuple[float, ...]
    """The fraction of a typical day's auctions in each slot. The actual day's traffic is hidden."""
    traffic_left: tuple[float, ...]
    """For each slot, the fraction of a typical day's auctions in that slot and the later ones."""
    rules: Rules

    @property
    def market_cost_per_click(self) -> float:
        """The cost per click on a typical day, for a campaign that buys every impression."""
        return self.rules.mean_price / self.rules.click_rate

    @property
    def budget_share(self) -> float:
        """The budget as a fraction of the total cost of a typical day's impressions."""
        return self.budget / (self.rules.auctions * self.rules.mean_price)


class Report(Struct, frozen=True, gc=False):
    """A campaign's results, for one slot or for the day so far."""

    impressions: int
    clicks: int
    expected_clicks: float
    """The sum of the predicted click rates of the impressions won."""
    spend: float

    @property
    def cost_per_click(self) -> float | None:
        """The spend per click, or None if there are no clicks."""
        return self.spend / self.clicks if self.clicks else None


class Turn(Struct, frozen=True, gc=False):
    """A request for one slot's bid."""

    slot: int
    budget_left: float
    report: Report | None
    """The previous slot's results, or None in slot 0."""
    total: Report
    """The cumulative results of all previous slots."""


class Bid(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The action for one slot."""

    amount: float
    """The bid per expected click: the offer for an impression is this times its predicted click rate."""
    rate: float = 1.0
    """The pacing rate: the probability of entering each auction."""


class Result(Struct, frozen=True):
    """The message that a seat receives when the game ends."""

    scores: tuple[float, ...]
    """Each seat's clicks minus its penalty for jumps."""
    budget_left: float
    report: Report
    """The last slot's results, which no `Turn` contains."""
    total: Report
