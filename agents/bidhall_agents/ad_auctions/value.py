"""The value of a click to one seat."""

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import GENERIC, QUERIES, Rules, Setup, get_query_level, products_of
from bidhall.ad_auctions.formulas import click_probability, odds

Floats = NDArray[np.float64]

LEVELS = np.array([get_query_level(query) for query in QUERIES])
SHOPPER_SHARES = (0.86, 0.82, 0.89)
"""The share of searches at each level that come from users in F0, F1 or F2, in a typical game."""


def compute_base_click_values(rules: Rules) -> Floats:
    """Return the expected revenue of a shopper's click to a seat without specialties, by query."""
    return np.asarray(np.maximum(np.take(rules.conversion, LEVELS) * rules.revenue, 0.01))


class ClickValues:
    """Each query's best ad and the value of a click on it. Arrays are by query.

    With `targeted`, a query's ad is the product with the highest value to this seat, unless several products
    match the query and all have the same value.
    """

    def __init__(self, setup: Setup, targeted: bool = True) -> None:
        rules = setup.rules
        self.effect: Floats = np.mean(rules.effect_ranges, axis=1)[LEVELS]
        """The mean of the hidden effect."""
        self.shoppers: Floats = (
            np.ones(len(QUERIES)) if rules.gatherers_buy else np.take(SHOPPER_SHARES, LEVELS)
        )
        """The share of clicks that may end in a sale."""
        self.ads = [_choose_ad(setup, query) if targeted else GENERIC for query in QUERIES]

        matches = np.array([[p in products_of(query) for p in setup.products] for query in QUERIES])
        targeting = np.array(
            [
                [get_targeting_factor(ad, product, rules.targeting_bonus) for product in setup.products]
                for ad in self.ads
            ]
        )
        clicks = matches * click_probability(self.effect[:, None], targeting)
        self.click_rate: Floats = clicks.sum(axis=1) / matches.sum(axis=1)
        """The probability that a user who reads the ad clicks it."""

        product_shares = clicks / clicks.sum(axis=1, keepdims=True)
        is_specialty = np.array([product.endswith(setup.component) for product in setup.products])
        sales = product_shares * [
            [setup.conversion_rate(query, p) for p in setup.products] for query in QUERIES
        ]
        revenues = [setup.revenue_per_sale(product) for product in setup.products]
        self.revenue: Floats = sales @ revenues / np.maximum(sales.sum(axis=1), 1e-12)
        """The mean revenue of a sale."""
        self._specialty_share = product_shares @ is_specialty
        self._base = np.take(rules.conversion, LEVELS)
        self._bonus = rules.component_bonus
        self.base_conversion = self.compute_conversion()
        """The probability that a click converts, without the capacity discount."""

    def compute_conversion(self, discount: float | Floats = 1.0) -> Floats:
        """Return the probability that a click converts under the capacity discount `discount`."""
        discounted = self._base * discount
        probability: Floats = self.shoppers * (
            discounted + self._specialty_share * (odds(discounted, self._bonus) - discounted)
        )
        return probability

    def per_click(self, discount: float | Floats = 1.0) -> Floats:
        """Return the expected revenue of a click under the capacity discount `discount`."""
        return self.compute_conversion(discount) * self.revenue


def _choose_ad(setup: Setup, query: str) -> str:
    values = {p: setup.conversion_rate(query, p) * setup.revenue_per_sale(p) for p in products_of(query)}
    return (
        max(values, key=values.__getitem__) if len(values) == 1 or len(set(values.values())) > 1 else GENERIC
    )


def get_targeting_factor(ad: str, product: str, bonus: float) -> float:
    """Return the factor by which `ad` multiplies the click odds of a user of `product`."""
    if ad == GENERIC:
        return 1.0
    return bonus if ad == product else 1 / bonus
