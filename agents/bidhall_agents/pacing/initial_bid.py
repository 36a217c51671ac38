"""The initial bid and the bid limits that all adaptive built-in agents share."""

from bidhall.pacing import Setup

MIN_BID_RATIO, MAX_BID_RATIO = 1e-3, 100.0
"""The bid limits, as multiples of the market's cost per click. Bids beyond them have the same outcomes."""


def compute_initial_bid(setup: Setup) -> float:
    """Return the constant bid that spends `setup.budget` on a typical day, if every rival bids the same.

    The formula is fitted to generated days, on which spend grows nearly as the square of the bid.
    """
    share = setup.budget_share * max(1, setup.seats / 2) ** 0.65
    # The marginal impressions are the most expensive, unless rivals set the prices.
    scarcity = max(1 - share / setup.seats, 1e-3) ** -0.4
    return clamp_bid(1.78 * share**0.53 * scarcity * setup.market_cost_per_click, setup)


def estimate_cost_per_click(amount: float, setup: Setup) -> float:
    """Return the typical cost per click at the bid `amount`. More rivals move it closer to `amount`."""
    return (0.88 - 0.33 / setup.seats) * amount


def clamp_bid(amount: float, setup: Setup) -> float:
    """Return `amount` within the bid limits, so that an unspendable budget cannot make the bid diverge."""
    market_cost = setup.market_cost_per_click
    return min(max(amount, MIN_BID_RATIO * market_cost), MAX_BID_RATIO * market_cost)
