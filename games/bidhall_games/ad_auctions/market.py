"""The kernel's arrays. They are structured arrays, so that compiled code can read `offer.bid`.

Records store the field names of `OFFER`, `METRICS` and `ACCOUNT`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from bidhall.ad_auctions import COMPONENTS, MANUFACTURERS, PRODUCTS, QUERIES, STATES, Rules
from bidhall.ad_auctions.formulas import conversion_probability, weight
from bidhall.ad_auctions.rules import MAX_SLOTS
from bidhall_games.ad_auctions.instance import LEVELS
from bidhall_games.ad_auctions.users import (
    GROUPS,
    NON_SEARCHING_GROUP,
    SEARCHING_GROUP_COUNT,
    compute_group_transitions,
    draw_bursts,
)
from bidhall_games.base import Seating

StructuredArray = NDArray[Any]
NO_CUTOFF = -1
MICROS = 1e6
"""Bids, query limits and daily costs are rounded to millionths, which a record stores exactly."""


def _create_dtype(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


OFFER = _create_dtype(bid="f8", limit="f8", ad="u1", sent="?")
"""A seat's bid, limit and ad on a query.

`limit` is infinity for no limit, and `ad` is an index into `ADS`.
"""

METRICS = _create_dtype(
    impressions="i4",
    promoted_impressions="i4",
    clicks="i4",
    conversions="i4",
    cost="f8",
    revenue="f8",
    position_sum="i4",
    sampled="i4",  # impressions among the sampled searches
    sampled_position_sum="i4",
    cutoff="i4",  # the query's searches before a limit removed the seat, or NO_CUTOFF
)
"""The results of one offer on one day."""

ACCOUNT = _create_dtype(
    answered="?",
    limit="f8",
    sales="i4",
    window_sales="i4",  # sales in the capacity window that ends today
    missed_revenue="f8",  # revenue lost to the capacity discount
    balance="f8",
)
"""A seat's totals over all queries for one day."""

CONSTANTS = _create_dtype(
    users="i8",
    warm_up_days="i8",
    slots="i8",
    promoted_slots="i8",
    position_sample="i8",
    capacity_window="i8",
    targeting=("f8", 3),  # for a generic ad, another product's ad, and the user's product's ad
    promotion_bonus="f8",
    bonuses=("f8", 2),  # without and with the specialty component
    revenues=("f8", 2),  # without and with the specialty manufacturer
    discounts=("f8", 2),  # for a sale within capacity and above it
)
SEAT = _create_dtype(
    capacity="i8",
    manufacturer="u1",
    component="u1",
    effect=("f8", len(QUERIES)),
    weight=("f8", len(QUERIES)),
    discount="f8",
    spent="f8",
    highest_bid="f8",  # over the auctions in which the seat is still active
)
AUCTION = _create_dtype(
    regular_reserve="f8",
    promoted_reserve="f8",
    continuation="f8",
    searches="i8",  # so far today
    segment_count="i8",
    is_aggregated="?",  # no seat has a limit today, so searches can be counted in aggregate
    stale="?",  # a seat has dropped out since the auction last ran
    shown="i8",
    seat=("u1", MAX_SLOTS),
    price=("f8", MAX_SLOTS),
)
SEGMENT = _create_dtype(start="i8", shown="i8", promoted="i8", seat=("u1", MAX_SLOTS))
"""Consecutive searches of one query that showed the same ads."""

SEARCHER = _create_dtype(
    query="u1",
    product="u1",
    group="u1",
    manufacturer="u1",
    component="u1",
    conversion="f8",  # before any bonus or discount
    best_conversion="f8",  # the maximum over all seats
    any_click="f8",
    click=("f8", MAX_SLOTS),  # the probability of clicking this slot after reading it
    # the probability that the first click is on this slot or above
    first_click=("f8", MAX_SLOTS),
    # the probability of reading this slot with no click on it or above
    unclicked=("f8", MAX_SLOTS),
)
"""The users of one product and group. The click probabilities belong to their query's current auction."""


class Market(NamedTuple):
    """A game's constants, and the kernel's mutable state and buffers."""

    constants: StructuredArray  # a single element
    seats: StructuredArray
    auctions: StructuredArray  # by query
    searchers: StructuredArray  # sorted by query
    first_searcher: NDArray[np.int64]  # by query: the index of its first searcher
    transitions: NDArray[np.float64]  # see `compute_group_transitions`
    bursts: NDArray[np.bool_]  # by day, including the warm-up, and product
    transition_seeds: NDArray[np.uint64]  # by day, including the warm-up, and product
    search_seeds: NDArray[np.uint64]  # by day
    users: NDArray[np.int64]  # by product and group; buyers are removed during the day
    state_counts: NDArray[np.int64]  # by state: a buffer for `apply_transitions`
    rankings: NDArray[np.uint8]  # by query and rank: the seat
    segments: StructuredArray  # by query, in order
    search_queue: NDArray[np.uint8]  # the day's searches, as indices into `searchers`
    click_draws: NDArray[np.float64]  # for each queued search, the draw that selects its first click


def _build_searchers() -> StructuredArray:
    searchers = np.zeros((len(PRODUCTS), SEARCHING_GROUP_COUNT), SEARCHER)
    for product, group in np.ndindex(searchers.shape):
        manufacturer, component = PRODUCTS[product].split(":")
        searcher = searchers[product, group]
        searcher["query"] = QUERIES.index(
            str(GROUPS[group][1]).format(manufacturer=manufacturer, component=component)
        )
        searcher["product"], searcher["group"] = product, group
        searcher["manufacturer"] = MANUFACTURERS.index(manufacturer)
        searcher["component"] = COMPONENTS.index(component)
    return searchers.ravel()[np.argsort(searchers["query"].ravel(), kind="stable")]


SEARCHERS = _build_searchers()
IS_INFORMATIONAL = np.array([GROUPS[group][0] == "IS" for group in SEARCHERS["group"]])
SEARCHER_TO_QUERY = SEARCHERS["query"][:, None] == np.arange(len(QUERIES))
"""The matrix that converts counts by searcher to counts by query."""


def count_searches(users: NDArray[np.int64], matrix: NDArray[Any] = SEARCHER_TO_QUERY) -> NDArray[Any]:
    """Return the searches by query of `users`, whose last two axes are the product and the group.

    To count only some searchers, pass a `matrix` in which the other searchers' rows are 0.
    """
    return np.asarray(users[..., SEARCHERS["product"], SEARCHERS["group"]] @ matrix)


def build_market(rules: Rules, instance: Mapping[str, Any], seating: Seating) -> Market:
    """Return the initial `Market` for `rules` and a complete `instance`, seeded from `seating`."""
    values = asdict(rules) | {
        "promoted_slots": instance["promoted_slots"],
        "targeting": (1, 1 / rules.targeting_bonus, rules.targeting_bonus),
        "bonuses": (1, rules.component_bonus),
        "revenues": (rules.revenue, rules.specialty_revenue),
        "discounts": (1, rules.discount_rate),
    }
    constants = np.array([tuple(values[name] for name in CONSTANTS.names or ())], CONSTANTS)

    advertisers = instance["advertisers"]
    seats = np.zeros(len(advertisers), SEAT)
    seats["capacity"] = [seat["capacity"] for seat in advertisers]
    seats["manufacturer"] = [MANUFACTURERS.index(seat["manufacturer"]) for seat in advertisers]
    seats["component"] = [COMPONENTS.index(seat["component"]) for seat in advertisers]
    seats["effect"] = [[seat["effect"][query] for query in QUERIES] for seat in advertisers]
    seats["weight"] = weight(seats["effect"], instance["squashing"])

    auctions = np.zeros(len(QUERIES), AUCTION)
    auctions["regular_reserve"] = np.take(instance["regular_reserve"], LEVELS)
    auctions["promoted_reserve"] = np.take(instance["promoted_reserve"], LEVELS)
    auctions["continuation"] = [instance["continuation"][query] for query in QUERIES]

    searchers = SEARCHERS.copy()
    can_buy = rules.gatherers_buy | ~IS_INFORMATIONAL
    searchers["conversion"] = can_buy * np.take(rules.conversion, LEVELS[searchers["query"]])
    searchers["best_conversion"] = conversion_probability(
        searchers["conversion"], 1, max(1, rules.component_bonus)
    )

    users = np.zeros((len(PRODUCTS), len(GROUPS)), np.int64)
    users[:, NON_SEARCHING_GROUP] = rules.users
    bursts = draw_bursts(rules, seating.stream("bursts"))

    return Market(
        constants=constants,
        seats=seats,
        auctions=auctions,
        searchers=searchers,
        first_searcher=np.searchsorted(searchers["query"], np.arange(len(QUERIES) + 1)),
        transitions=np.ascontiguousarray(compute_group_transitions(rules)),
        bursts=bursts,
        transition_seeds=seating.stream("moves").integers(2**64, size=bursts.shape, dtype=np.uint64),
        search_seeds=seating.stream("searches").integers(2**64, size=rules.days, dtype=np.uint64),
        users=users,
        state_counts=np.zeros(len(STATES), np.int64),
        rankings=np.zeros((len(QUERIES), len(seats)), np.uint8),
        segments=np.zeros((len(QUERIES), len(seats) + 2), SEGMENT),
        search_queue=np.zeros(users.sum(), np.uint8),
        click_draws=np.empty(users.sum(), np.float64),
    )
