"""The measures that standings use besides the score: each seat's luck covariates and summary statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import PRODUCTS, QUERIES, STATES, Rules, products_of
from bidhall.ad_auctions.formulas import odds, weight
from bidhall_games.ad_auctions.history import History
from bidhall_games.ad_auctions.instance import LEVELS
from bidhall_games.ad_auctions.users import build_transition_matrices
from bidhall_games.base import split_by_seat

_PRODUCT_MATCHES_QUERY = np.array(
    [[product in products_of(query) for query in QUERIES] for product in PRODUCTS]
)
_TYPICAL_BID_SHARE = 0.24
"""A typical bid, as a share of a click's value."""
_RANK_SHARPNESS = 12
"""The slope of the logistic ranking model: a score that is 10% higher wins with probability 0.75."""


def compute_luck(
    rules: Rules, instance: Mapping[str, Any], bursts: NDArray[np.bool_]
) -> list[dict[str, float]]:
    """Return each seat's covariates: the functions of `instance` and `bursts` that best predict its score.

    There are few, so that a short stage can estimate their coefficients.
    """
    seats = instance["advertisers"]
    manufacturers, components = (
        np.array([seat[key] for seat in seats]) for key in ("manufacturer", "component")
    )
    rival_counts = (manufacturers[:, None] == manufacturers).sum(axis=1) - 1
    specialties = np.array([QUERIES.index(f"{seat['manufacturer']}:{seat['component']}") for seat in seats])
    capacities = np.array([seat["capacity"] for seat in seats])
    effects = np.array([[seat["effect"][query] for query in QUERIES] for seat in seats])
    minimum_bids = np.take(instance["regular_reserve"], LEVELS) / weight(effects, instance["squashing"])
    values = _compute_click_values(rules, manufacturers, components)
    continuations = np.array([instance["continuation"][query] for query in QUERIES])
    # The expected rank of each seat's ads if all seats bid the same share of a click's value.
    scores = values * weight(effects, instance["squashing"])
    ranks = _estimate_win_probability(scores[None], scores[:, None]).sum(axis=1) - 0.5
    exposure = (
        effects * continuations**ranks * _estimate_win_probability(_TYPICAL_BID_SHARE * values, minimum_bids)
    )
    shoppers = _estimate_shopper_searches(rules, bursts)
    specialty_minimum_bid = minimum_bids[np.arange(len(seats)), specialties]
    # Traffic is logarithmic, because low traffic loses more profit than high traffic gains.
    return split_by_seat(
        {
            "capacity": capacities,
            "rivals_with_manufacturer": rival_counts,
            "rivals_with_both": (specialties[:, None] == specialties).sum(axis=1) - 1,
            "crowded_capacity": capacities * rival_counts,
            "traffic": np.log1p(shoppers[:, LEVELS == 2]).mean(),
            "opening_traffic": np.log1p(shoppers[:5].sum()),
            "valuable_traffic": np.log1p(shoppers @ values.T**4).mean(axis=0),
            "reach": np.log(10 + shoppers @ (exposure * values).T).mean(axis=0),
            "least_bid": specialty_minimum_bid,
            "least_bid_squared": minimum_bids[:, LEVELS == 2].mean(axis=1) ** 2,
            "promotion": instance["promoted_slots"] * instance["promoted_reserve"][2],
        }
    )


def _estimate_win_probability(
    amounts: NDArray[np.float64], rival_amounts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the probability that `amounts` exceed `rival_amounts`, given the variation in agents' bids."""
    return np.asarray(
        0.5 + 0.5 * np.tanh(_RANK_SHARPNESS / 2 * np.log((amounts + 1e-9) / (rival_amounts + 1e-9)))
    )


def _compute_click_values(
    rules: Rules, manufacturers: NDArray[np.str_], components: NDArray[np.str_]
) -> NDArray[np.float64]:
    """Return the expected revenue of a shopper's click, by seat and query."""
    product_manufacturers, product_components = np.array([product.split(":") for product in PRODUCTS]).T
    product_shares = _PRODUCT_MATCHES_QUERY / _PRODUCT_MATCHES_QUERY.sum(axis=0)
    base = np.take(rules.conversion, LEVELS)
    sales = base + (components[:, None] == product_components) @ product_shares * (
        odds(base, rules.component_bonus) - base
    )
    revenues = np.where(
        manufacturers[:, None] == product_manufacturers, rules.specialty_revenue, rules.revenue
    )
    return np.asarray(sales * (revenues @ product_shares))


def _estimate_shopper_searches(rules: Rules, bursts: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the expected searches by users in F0 to F2, by day and query, given `bursts` and no sales."""
    users = np.zeros((len(PRODUCTS), 1, len(STATES)))
    users[:, :, STATES.index("NS")] = rules.users
    daily_users = []
    for transitions in build_transition_matrices(rules)[bursts.astype(int)]:
        daily_users.append(users)
        users = users @ transitions
    by_query = np.array(daily_users[rules.warm_up_days :])[:, :, 0, STATES.index("F0") + LEVELS]
    return np.asarray((by_query * _PRODUCT_MATCHES_QUERY).sum(axis=1) / np.where(LEVELS == 1, 2, 1))


def compute_seat_statistics(instance: Mapping[str, Any], history: History) -> list[dict[str, float]]:
    """Return each seat's totals in `history`, and the mean share of its capacity that it used."""
    capacities = np.array([seat["capacity"] for seat in instance["advertisers"]])
    totals = {
        name: history.metrics[name].sum(axis=(0, 2)) for name in ("revenue", "cost", "clicks", "conversions")
    }
    return split_by_seat(
        totals | {"capacity_used": history.accounts["window_sales"].mean(axis=0) / capacities}
    )
