"""One day: open the auctions, run the searches in random order, and update the accounts."""

import numpy as np

from bidhall.ad_auctions.formulas import capacity_discount
from bidhall_games.ad_auctions.kernel.auctions import apply_limits, count_impressions, rank_seats, run_auction
from bidhall_games.ad_auctions.kernel.inlining import mark_inlined
from bidhall_games.ad_auctions.kernel.rng import RngState
from bidhall_games.ad_auctions.kernel.searches import enqueue_searches, run_searches
from bidhall_games.ad_auctions.kernel.transitions import apply_transitions
from bidhall_games.ad_auctions.market import MICROS, NO_CUTOFF, Market, StructuredArray


@mark_inlined
def play_day(
    market: Market,
    offers: StructuredArray,
    metrics: StructuredArray,
    accounts: StructuredArray,
    users: StructuredArray,
    day: int,
) -> None:
    """Fill row `day` of `metrics`, `accounts` and `users`, given that row of `offers`."""
    offers, metrics, state = offers[day], metrics[day], market.search_seeds[day]
    _advance_users(market, users[day], day)
    _open_accounts(market, accounts, day)
    state = _open_auctions(market, offers, metrics, accounts[day], state)
    state, queue_size = enqueue_searches(market, offers, metrics, accounts[day], state)
    state = run_searches(market, offers, metrics, accounts[day], queue_size, state)
    for query in range(len(market.auctions)):
        state = count_impressions(market, metrics, query, state)
    _update_balances(metrics, accounts[day])


@mark_inlined
def _advance_users(market: Market, day_users: StructuredArray, day: int) -> None:
    """Apply the transitions before `day` (on day 0, the whole warm-up), and copy the users to `day_users`."""
    step_count = market.constants[0].warm_up_days + day
    for step in range(step_count - 1 if day else 0, step_count):
        apply_transitions(market, step)
    for product, group in np.ndindex(day_users.shape):
        day_users[product, group] = market.users[product, group]


@mark_inlined
def _open_accounts(market: Market, accounts: StructuredArray, day: int) -> None:
    constants = market.constants[0]
    for seat in range(len(market.seats)):
        advertiser, account = market.seats[seat], accounts[day, seat]
        account.balance = accounts[day - 1, seat].balance if day else 0.0
        for earlier_day in range(day - constants.capacity_window + 1, day):
            assumed_sales = advertiser.capacity // constants.capacity_window
            account.window_sales += accounts[earlier_day, seat].sales if earlier_day >= 0 else assumed_sales
        advertiser.discount = capacity_discount(
            account.window_sales, advertiser.capacity, constants.discounts[1]
        )
        advertiser.spent = 0.0


@mark_inlined
def _open_auctions(
    market: Market,
    offers: StructuredArray,
    metrics: StructuredArray,
    accounts: StructuredArray,
    state: RngState,
) -> RngState:
    for query in range(len(market.auctions)):
        market.auctions[query].searches = market.auctions[query].segment_count = 0
    for seat in range(len(market.seats)):
        for query in range(len(market.auctions)):
            offer = offers[seat, query]
            offer.bid, offer.limit = _round_money(offer.bid), _round_money(offer.limit)
            metrics[seat, query].cutoff = NO_CUTOFF
        apply_limits(market, offers, metrics, seat, accounts[seat].limit)
    for query in range(len(market.auctions)):
        state = rank_seats(market, offers, query, state)
        run_auction(market, offers, metrics, query)
    return state


@mark_inlined
def _update_balances(metrics: StructuredArray, accounts: StructuredArray) -> None:
    for seat in range(len(accounts)):
        for query in range(metrics.shape[1]):
            query_metrics = metrics[seat, query]
            query_metrics.cost = _round_money(query_metrics.cost)
            accounts[seat].balance += query_metrics.revenue - query_metrics.cost


@mark_inlined
def _round_money(money: float) -> float:
    return float(np.rint(money * MICROS) / MICROS)
