"""A fluid model of the auctions, which gives the derivatives of one seat's outcome by its offers.

The engine's outcome is noisy, and is discontinuous where a bid passes a rival's. This model runs the same
auction with the users as a continuous flow, in which each seat stays until it has spent its limit.
"""

import math
from typing import Any

import numpy as np

from bidhall.ad_auctions.formulas import click_probability, conversion_probability, price_per_click
from bidhall_games.ad_auctions.kernel.inlining import mark_inlined
from bidhall_games.ad_auctions.market import NO_CUTOFF, Market, StructuredArray
from bidhall_theory.jit import mark_compilable

DEMAND, REVENUE, COST, RIVAL_LOSS = range(4)
"""The components of an outcome.

`DEMAND` and `REVENUE` are before the capacity discount, and `RIVAL_LOSS` is the weighted sum of the rivals'
profits, negated.
"""
OUTCOME, BY_BID, BY_BUDGET = range(3)

_BIDDER = np.dtype(
    [
        ("score", "f8"),
        ("weight", "f8"),
        ("budget", "f8"),
        ("exit_time", "f8"),  # the share of the day after which the total limit removes the seat
        ("click", "f8"),
        ("promoted_click", "f8"),
        ("demand", "f8"),  # this field and the next two are per click
        ("revenue", "f8"),
        ("click_value", "f8"),
        ("rival_weight", "f8"),
        ("remaining_budget", "f8"),  # this field and the next two change during the day
        ("rate", "f8"),
        ("price", "f8"),
    ]
)
_TYPICAL_DISCOUNT = 0.8
_BID_STEPS = 0.55, 1.15, 1.9
"""Multiples of the bandwidth. The mean of their central differences approximates Gaussian smoothing."""
_BUDGET_STEP = 0.15


@mark_compilable
def compute_sensitivities(
    market: Market,
    offers: StructuredArray,
    metrics: StructuredArray,
    accounts: StructuredArray,
    users: StructuredArray,
    marginal_values: StructuredArray,
    rival_weights: StructuredArray,
    own_seat: int,
    bandwidth: float,
) -> Any:
    """Return the outcome of `own_seat`, and its derivatives by the logarithms of the bid and the budget.

    The axes are day, query, (`OUTCOME`, `BY_BID`, `BY_BUDGET`) and outcome component. The arguments are those
    of `GameBatch.compute_sensitivities`.
    """
    day_count, seat_count, query_count = offers.shape
    sensitivities, constants = np.zeros((day_count, query_count, 3, 4)), market.constants[0]
    bidders = np.zeros(seat_count, _BIDDER)
    order = np.zeros(seat_count, np.intp)
    searches = np.zeros(query_count)
    for day in range(day_count):
        searches[:] = 1e-9
        for searcher in market.searchers:
            searches[searcher.query] += users[day, searcher.product, searcher.group]
        for seat in range(seat_count):
            total_limit = accounts[day, seat].limit
            bidders[seat].exit_time = _compute_exit_time(
                offers[day, seat], metrics[day, seat], total_limit, searches
            )
            bidders[seat].rival_weight = rival_weights[seat]
        for query in range(query_count):
            auction, count = market.auctions[query], 0
            for seat in range(seat_count):
                bidder, offer = bidders[seat], offers[day, seat, query]
                bidder.weight = market.seats[seat].weight[query]
                bidder.score, bidder.budget = offer.bid * bidder.weight, offer.limit - offer.bid / 2
                # A rival whose limit allows only one or two clicks has a negligible effect.
                if seat == own_seat or (
                    bidder.score >= auction.regular_reserve and offer.limit >= 3 * offer.bid
                ):
                    _set_click_rates(bidder, market, seat, query, offer.ad, users[day])
                    bidder.click_value = (
                        marginal_values[day, seat, 0] * bidder.demand
                        + marginal_values[day, seat, 1] * bidder.revenue
                    )
                    order[count] = seat
                    count += 1
            _accumulate_differences(
                constants,
                auction,
                searches[query],
                bidders,
                order[:count],
                own_seat,
                bandwidth,
                sensitivities[day, query],
            )
    return sensitivities


@mark_inlined
def _compute_exit_time(offers: Any, metrics: Any, total_limit: float, searches: Any) -> float:
    """Return the share of the day after which `total_limit` removed the seat, or 1 if it did not."""
    spent = highest_bid = latest_cutoff = 0.0
    for query in range(len(offers)):
        spent += metrics[query].cost
        highest_bid = max(highest_bid, offers[query].bid)
        if metrics[query].cutoff != NO_CUTOFF:
            latest_cutoff = max(latest_cutoff, metrics[query].cutoff / searches[query])
    return min(latest_cutoff, 1.0) if spent + highest_bid >= total_limit else 1.0


@mark_inlined
def _set_click_rates(bidder: Any, market: Market, seat: int, query: int, ad: int, users: Any) -> None:
    """Set the click probabilities of `bidder`, and its demand and revenue per click, for `ad` on `query`."""
    constants, advertiser = market.constants[0], market.seats[seat]
    user_count = clicks = 1e-9
    promoted = demand = revenue = 0.0
    for searcher in market.searchers[market.first_searcher[query] : market.first_searcher[query + 1]]:
        count, effect = users[searcher.product, searcher.group], advertiser.effect[query]
        targeting = constants.targeting[(ad != 0) + (ad == searcher.product + 1)]
        expected_clicks = count * click_probability(effect, targeting, 1.0)
        bonus = constants.bonuses[np.uint8(searcher.component == advertiser.component)]
        expected_demand = (
            expected_clicks
            * conversion_probability(searcher.conversion, _TYPICAL_DISCOUNT, bonus)
            / _TYPICAL_DISCOUNT
        )
        user_count += count
        clicks += expected_clicks
        promoted += count * click_probability(effect, targeting, constants.promotion_bonus)
        demand += expected_demand
        revenue += (
            expected_demand * constants.revenues[np.uint8(searcher.manufacturer == advertiser.manufacturer)]
        )
    bidder.click, bidder.promoted_click = clicks / user_count, promoted / user_count
    bidder.demand, bidder.revenue = demand / clicks, revenue / clicks


@mark_inlined
def _accumulate_differences(
    constants: Any,
    auction: Any,
    searches: float,
    bidders: Any,
    order: Any,
    own_seat: int,
    bandwidth: float,
    sensitivities: Any,
) -> None:
    """Add to `sensitivities` the outcome, then the central differences by the bid and by the budget."""
    own_bidder = bidders[own_seat]
    score, budget = own_bidder.score, own_bidder.budget
    for trial in range(2 * len(_BID_STEPS) + 3):
        sign, row, coefficient = 1 if trial % 2 else -1, OUTCOME, 1.0
        own_bidder.score, own_bidder.budget = score, budget
        if trial > 2 * len(_BID_STEPS):
            row, coefficient = BY_BUDGET, sign / (2 * _BUDGET_STEP)
            own_bidder.budget *= math.exp(sign * _BUDGET_STEP)
        elif trial:
            step = bandwidth * _BID_STEPS[(trial - 1) // 2]
            row, coefficient = BY_BID, sign / (2 * step * len(_BID_STEPS))
            own_bidder.score *= math.exp(sign * step)
        clicks, cost, rival_loss = _simulate_flow(constants, auction, searches, bidders, order, own_seat)
        sensitivities[row, DEMAND] += coefficient * clicks * own_bidder.demand
        sensitivities[row, REVENUE] += coefficient * clicks * own_bidder.revenue
        sensitivities[row, COST] += coefficient * cost
        sensitivities[row, RIVAL_LOSS] += coefficient * rival_loss


@mark_inlined
def _simulate_flow(
    constants: Any, auction: Any, searches: float, bidders: Any, order: Any, own_seat: int
) -> tuple[float, float, float]:
    """Return the clicks and cost of `own_seat`, and the rivals' loss, stepping from dropout to dropout."""
    for end in range(len(order)):
        seat, index = order[end], end
        bidders[seat].remaining_budget = bidders[seat].budget
        while index and bidders[order[index - 1]].score < bidders[seat].score:
            order[index] = order[index - 1]
            index -= 1
        order[index] = seat
    time = clicks = cost = rival_loss = 0.0
    while time < 1:
        _fill_slots(constants, auction, searches, bidders, order)
        duration = 1 - time
        for seat in order:
            bidder = bidders[seat]
            if bidder.remaining_budget > 0:
                duration = min(
                    duration,
                    bidder.exit_time - time,
                    bidder.remaining_budget / (bidder.rate * bidder.price + 1e-9),
                )
        duration = max(duration, 0.0) + 1e-6
        time += duration
        for seat in order:
            bidder = bidders[seat]
            new_clicks = duration * bidder.rate
            bidder.remaining_budget = (
                bidder.remaining_budget - new_clicks * bidder.price - 1e-9 if time < bidder.exit_time else 0.0
            )
            rival_loss -= bidder.rival_weight * new_clicks * (bidder.click_value - bidder.price)
        clicks += duration * bidders[own_seat].rate
        cost += duration * bidders[own_seat].rate * bidders[own_seat].price
    return clicks, cost, rival_loss


@mark_inlined
def _fill_slots(constants: Any, auction: Any, readers: float, bidders: Any, order: Any) -> None:
    """Set the price and the clicks per day of each bidder that is still active."""
    shown, above, reserve = 0, -1, 0.0
    for seat in order:
        bidder = bidders[seat]
        bidder.rate = 0.0
        if bidder.remaining_budget <= 0:
            continue
        if above >= 0:
            bidders[above].price = price_per_click(bidder.score, reserve, bidders[above].weight)
            above = -1
        if shown < constants.slots and bidder.score >= auction.regular_reserve:
            promoted = shown < constants.promoted_slots and bidder.score >= auction.promoted_reserve
            reserve = auction.promoted_reserve if promoted else auction.regular_reserve
            click = bidder.promoted_click if promoted else bidder.click
            bidder.rate, bidder.price = readers * click, reserve / bidder.weight
            readers *= auction.continuation * (1 - click * bidder.demand * _TYPICAL_DISCOUNT)
            shown, above = shown + 1, seat
