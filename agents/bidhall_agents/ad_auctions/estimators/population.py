"""The public model of user transitions, searches and clicks, as arrays."""

import numpy as np

from bidhall.ad_auctions import ADS, GENERIC, PRODUCTS, QUERIES, STATES, Rules, products_of
from bidhall_agents.ad_auctions.estimators.priors import Priors
from bidhall_agents.ad_auctions.value import LEVELS, Floats

NS, IS, F0, F1, F2, T = range(len(STATES))

MATCHES = np.array([[product in products_of(query) for product in PRODUCTS] for query in QUERIES])
"""By query and product: whether the product's users may search the query."""
SEARCH_SHARES = np.array([[0, 1 / 3, 1, 0, 0, 0], [0, 1 / 6, 0, 1 / 2, 0, 0], [0, 1 / 3, 0, 0, 1, 0]])[LEVELS]
"""By query and state: the share of a matching product's users who search the query."""
PRODUCT_QUERIES = np.nonzero(MATCHES.T)[1].reshape(len(PRODUCTS), -1)
"""By product, its four queries: `*:*`, its manufacturer, its component and itself."""
TARGETING_EXPONENTS = np.array(
    [[0 if ad == GENERIC else 1 if ad == product else -1 for product in PRODUCTS] for ad in ADS]
)
"""By ad and product: the exponent of the targeting bonus."""


def count_searches(users: Floats) -> Floats:
    """Return the searches by query and product, given `users` by product and state."""
    return np.asarray(MATCHES * (SEARCH_SHARES @ users.T))


def count_shopper_searches(rules: Rules, users: Floats) -> Floats:
    """Return the searches of the `users` who can buy under `rules`, by query and product."""
    return count_searches(users if rules.gatherers_buy else users * (np.arange(len(STATES)) != IS))


class Population:
    """The expected daily transitions. The last axis of an array of users is the state."""

    def __init__(self, rules: Rules, priors: Priors) -> None:
        self._rules = rules
        self._transitions = np.array(rules.transitions) / np.sum(rules.transitions, axis=1, keepdims=True)
        self._burst_change = (
            np.array(rules.burst_transitions) / sum(rules.burst_transitions) - self._transitions[NS]
        )
        self.purchase_rates = np.zeros(len(STATES))
        """By state, the share of users who buy on a typical day."""
        self.purchase_rates[F0:T] = np.multiply(priors.buying, rules.conversion)
        self.purchase_rates[IS] = rules.gatherers_buy * self.purchase_rates[F0:T].mean()
        # Iterate to the long-run burst rate, at which a recent burst raises the probability of the next.
        self.burst_rate = rules.burst_probability
        for _ in range(20):
            recent_probability = 1 - (1 - self.burst_rate) * (1 - rules.burst_probability) ** max(
                rules.burst_memory - 1, 0
            )
            extra = (rules.repeat_burst_probability - rules.burst_probability) * (rules.burst_memory > 0)
            self.burst_rate = rules.burst_probability + extra * recent_probability

    def create_initial_users(self, *shape: int) -> Floats:
        """Return the users before the warm-up, with the leading axes `shape`."""
        users = np.zeros((*shape, len(STATES)))
        users[..., NS] = self._rules.users
        return users

    def get_burst_probability(self, days_since_burst: Floats) -> Floats:
        """Return the probability of a burst `days_since_burst` days after the previous one."""
        rules = self._rules
        return np.where(
            days_since_burst <= rules.burst_memory, rules.repeat_burst_probability, rules.burst_probability
        )

    def advance_users(
        self, users: Floats, burst_probability: Floats | float, sales_factor: Floats | float = 1.0
    ) -> Floats:
        """Return the next day's `users`, given `burst_probability`. `sales_factor` scales the day's sales."""
        bought = users * np.minimum(np.multiply.outer(sales_factor, self.purchase_rates), 1.0)
        moved: Floats = (users - bought) @ self._transitions + (users[..., NS] * burst_probability)[
            ..., None
        ] * self._burst_change
        moved[..., T] += bought @ np.ones(len(STATES))
        return moved

    def simulate_mean_users(self) -> Floats:
        """Return the users of an average game, by day, product and state."""
        warm_up, daily_users = self._rules.warm_up_days, [self.create_initial_users()]
        for step in range(warm_up + self._rules.days - 1):
            daily_users.append(self.advance_users(daily_users[-1], self.burst_rate, float(step >= warm_up)))
        return np.repeat(np.array(daily_users)[warm_up:, None], len(PRODUCTS), axis=1)
