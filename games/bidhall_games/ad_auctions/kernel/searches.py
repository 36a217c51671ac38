"""A day's searches, which are shuffled into a queue and then processed in order.

Their order matters only through the spend limits and the capacity discount. On a query without limits, only
the potential buyers therefore enter the queue, and the other users are counted in aggregate.
"""

import math
from typing import Any

import numpy as np

from bidhall.ad_auctions.formulas import conversion_probability
from bidhall.ad_auctions.rules import MAX_SLOTS
from bidhall_games.ad_auctions.kernel.auctions import apply_limits, run_auction
from bidhall_games.ad_auctions.kernel.inlining import mark_inlined
from bidhall_games.ad_auctions.kernel.rng import RngState, draw_binomial, draw_uniform_pair
from bidhall_games.ad_auctions.market import Market, StructuredArray


@mark_inlined
def enqueue_searches(
    market: Market,
    offers: StructuredArray,
    metrics: StructuredArray,
    accounts: StructuredArray,
    state: RngState,
) -> tuple[RngState, Any]:
    """Shuffle the day's searches into the queue. Return the next `state` and the queue's size.

    Searches on a query that shows no ad all day are skipped.
    """
    queue_size = np.uint32(0)
    for query in range(len(market.auctions)):
        auction = market.auctions[query]
        auction.is_aggregated = True
        for seat in range(len(accounts)):
            auction.is_aggregated &= min(offers[seat, query].limit, accounts[seat].limit) == math.inf
        for index in range(market.first_searcher[query], market.first_searcher[query + 1]):
            searcher = market.searchers[index]
            users = market.users[searcher.product, searcher.group]
            if auction.is_aggregated:
                state, queue_size = _enqueue_potential_buyers(
                    market, metrics, index, users, queue_size, state
                )
            elif auction.shown:
                for _ in range(users):
                    state, shuffle_draw, click_draw = draw_uniform_pair(state)
                    queue_size = _insert_at_random(market, queue_size, shuffle_draw, index, click_draw)
    return state, queue_size


@mark_inlined
def _enqueue_potential_buyers(
    market: Market, metrics: StructuredArray, index: int, readers: int, queue_size: Any, state: RngState
) -> tuple[RngState, Any]:
    """Simulate `readers` users of searcher `index` in aggregate, slot by slot.

    A user enters the queue at the first click that would convert at the best rate of any seat.
    """
    searcher, click_draw = market.searchers[index], 0.0
    auction = market.auctions[searcher.query]
    auction.searches += readers
    for slot in range(auction.shown):
        state, clicks = draw_binomial(readers, searcher.click[slot], state)
        state, potential_buyers = draw_binomial(clicks, searcher.best_conversion, state)
        state, readers = draw_binomial(readers - potential_buyers, auction.continuation, state)
        query_metrics = metrics[auction.seat[slot], searcher.query]
        query_metrics.clicks += clicks - potential_buyers
        query_metrics.cost += (clicks - potential_buyers) * auction.price[slot]
        auction.searches -= potential_buyers  # `run_searches` counts them
        for _ in range(potential_buyers):
            state, shuffle_draw, _ = draw_uniform_pair(state)
            queue_size = _insert_at_random(market, queue_size, shuffle_draw, index, click_draw)
        click_draw = searcher.first_click[slot]
    return state, queue_size


@mark_inlined
def _insert_at_random(
    market: Market, queue_size: Any, shuffle_draw: float, searcher: int, click_draw: float
) -> Any:
    """Add `searcher` to the queue at a random index: one step of an inside-out Fisher-Yates shuffle."""
    index = np.uint32(shuffle_draw * (queue_size + 1))
    market.search_queue[queue_size] = market.search_queue[index]
    market.click_draws[queue_size] = market.click_draws[index]
    market.search_queue[index], market.click_draws[index] = searcher, click_draw
    return np.uint32(queue_size + 1)


@mark_inlined
def run_searches(
    market: Market,
    offers: StructuredArray,
    metrics: StructuredArray,
    accounts: StructuredArray,
    queue_size: Any,
    state: RngState,
) -> RngState:
    """Process the first `queue_size` searches of the queue, simulating each click of each user."""
    state, conversion_draw, next_click_draw = draw_uniform_pair(state)
    for queue_index in range(queue_size):
        searcher = market.searchers[market.search_queue[queue_index]]
        click_draw = market.click_draws[queue_index]
        query = searcher.query
        auction = market.auctions[query]
        auction.searches += 1
        if auction.is_aggregated:
            conversion_draw *= searcher.best_conversion
        limit_reached = False
        while click_draw < searcher.any_click:
            slot = _find_clicked_slot(searcher, click_draw)
            seat, price = auction.seat[slot], auction.price[slot]
            advertiser, account = market.seats[seat], accounts[seat]
            offer, query_metrics = offers[seat, query], metrics[seat, query]
            query_metrics.clicks += 1
            query_metrics.cost += price
            advertiser.spent += price
            if (
                offer.bid >= offer.limit - query_metrics.cost
                or advertiser.highest_bid >= account.limit - advertiser.spent
            ):
                apply_limits(market, offers, metrics, seat, account.limit)
                limit_reached = True
            # The next click is drawn from the rest of the distribution, conditional on reaching this slot.
            click_draw = searcher.first_click[slot] + next_click_draw * searcher.unclicked[slot]
            if conversion_draw < searcher.best_conversion:
                bought = _record_conversion(
                    market.constants[0], searcher, advertiser, account, query_metrics, conversion_draw
                )
                market.users[searcher.product, searcher.group] -= bought
                click_draw += bought  # after a purchase, the draw exceeds `any_click`
            state, conversion_draw, next_click_draw = draw_uniform_pair(state)
        if limit_reached:  # checked here because an auction's outcome holds for a whole search
            _refresh_stale_auctions(market, offers, metrics)
    return state


@mark_inlined
def _find_clicked_slot(searcher: Any, click_draw: float) -> Any:
    slot = 0
    for higher_slot in range(MAX_SLOTS - 1):  # counting avoids a branch that the CPU would mispredict
        slot += searcher.first_click[higher_slot] <= click_draw
    return np.uint8(slot)


@mark_inlined
def _record_conversion(
    constants: Any, searcher: Any, advertiser: Any, account: Any, query_metrics: Any, conversion_draw: float
) -> Any:
    """Return whether `conversion_draw` converts the click, and if so record the sale, without branching."""
    bonus = constants.bonuses[np.uint8(searcher.component == advertiser.component)]
    revenue = constants.revenues[np.uint8(searcher.manufacturer == advertiser.manufacturer)]
    bought = conversion_draw < conversion_probability(searcher.conversion, advertiser.discount, bonus)
    bought_undiscounted = conversion_draw < conversion_probability(searcher.conversion, 1.0, bonus)
    account.missed_revenue += revenue * (bought_undiscounted - bought)
    query_metrics.conversions += bought
    query_metrics.revenue += revenue * bought
    account.sales += bought
    account.window_sales += bought
    oversold = bought & (account.window_sales > advertiser.capacity)
    advertiser.discount *= constants.discounts[np.uint8(oversold)]
    return bought


@mark_inlined
def _refresh_stale_auctions(market: Market, offers: StructuredArray, metrics: StructuredArray) -> None:
    for query in range(len(market.auctions)):
        if market.auctions[query].stale:
            run_auction(market, offers, metrics, query)
