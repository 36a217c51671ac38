"""The compiled kernel that runs a slot's auctions. No other module of the game needs numba."""

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.jit import compile_cached

Floats = NDArray[np.float64]


@compile_cached
def run_auctions(
    start: int,
    stop: int,
    prices: Floats,
    click_rates: Floats,
    click_thresholds: Floats,
    entry_draws: NDArray[np.float32],
    bids: Floats,
    rates: Floats,
    budgets: Floats,
    totals: Floats,
) -> None:
    """Run the auctions from index `start` to `stop`, and subtract the prices from `budgets`.

    Each seat's impressions, clicks and expected clicks are added to its row of `totals`. A seat enters an
    auction if its entry of `entry_draws`, which is uniform on [0, 1), is below its entry of `rates`.
    """
    for auction in range(start, stop):
        winner, best_offer, best_tiebreak, price = -1, 0.0, 0.0, prices[auction]
        for seat in range(len(bids)):
            # Offers are capped at the remaining budget, so the winner can always pay, and a campaign with no
            # budget cannot raise the price.
            offer = min(bids[seat] * click_rates[seat, auction], budgets[seat])
            if offer < price or bids[seat] == 0 or entry_draws[seat, auction] >= rates[seat]:
                continue
            # Given entry, this ratio is uniform on [0, 1), so it breaks ties without bias.
            tiebreak = entry_draws[seat, auction] / rates[seat]
            if winner < 0:
                winner, best_offer, best_tiebreak = seat, offer, tiebreak
            elif offer > best_offer or (offer == best_offer and tiebreak < best_tiebreak):
                winner, best_offer, best_tiebreak, price = seat, offer, tiebreak, best_offer
            else:
                price = offer
        if winner >= 0:
            budgets[winner] -= price
            totals[winner, 0] += 1
            totals[winner, 1] += click_rates[winner, auction] > click_thresholds[auction]
            totals[winner, 2] += click_rates[winner, auction]
