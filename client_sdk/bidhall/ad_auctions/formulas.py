"""The game's formulas. The engine compiles these functions, so an agent that calls them gets its results.

They use only arithmetic, without branches, so that each argument may be a number or a NumPy array.
"""

from typing import Any

Number = Any
"""A float, or an array of floats."""


def odds(probability: Number, factor: Number) -> Number:
    """Return `probability` with its odds multiplied by `factor`."""
    return probability * factor / (probability * factor + 1 - probability)


def weight(effect: Number, squashing: Number) -> Number:
    """Return the factor that converts a bid to a ranking score: `effect` to the power `squashing`."""
    return effect**squashing


def price_per_click(next_score: Number, reserve: Number, weight: Number) -> Number:
    """Return the minimum bid that, multiplied by `weight`, reaches both `next_score` and `reserve`."""
    return (next_score * (next_score > reserve) + reserve * (next_score <= reserve)) / weight


def click_probability(effect: Number, targeting: Number = 1.0, promotion: Number = 1.0) -> Number:
    """Return the probability that a user who reads an ad clicks it, given the advertiser's `effect`.

    `targeting` is `rules.targeting_bonus` for an ad for the user's product, and its reciprocal for another
    product. `promotion` is `rules.promotion_bonus` for a promoted ad.
    """
    return odds(effect, targeting * promotion)


def capacity_discount(sales: Number, capacity: Number, rate: Number) -> Number:
    """Return the conversion rate multiplier: `rate` to the power of the window's `sales` above `capacity`."""
    return rate ** ((sales - capacity) * (sales > capacity))


def conversion_probability(base: Number, discount: Number = 1.0, bonus: Number = 1.0) -> Number:
    """Return the probability that a shopper who has clicked buys, under the capacity `discount`.

    `base` is `rules.conversion` at the query's level. `bonus` is `rules.component_bonus` if the user's
    component is the seat's specialty.
    """
    return odds(base * discount, bonus)
