"""The derivatives of the champion's objective by its bids and budgets.

The objective is the champion's profit, less each rival's profit times that rival's stake.
"""

import numpy as np

from bidhall_games.ad_auctions.simulation import COST, DEMAND, REVENUE, RIVAL_LOSS
from bidhall_lab.ad_auctions.training.capacity import Array, compute_marginal_values
from bidhall_lab.ad_auctions.training.counterfactual import CounterfactualBatch


def compute_offer_gradients(batch: CounterfactualBatch, bandwidth: float) -> Array:
    """Return the derivatives by the logarithms of the bid and the budget, by game, day and query.

    `batch` must have been played to its end. `bandwidth` is the width of the smoothing over the bid.
    """
    return np.array([_compute_game_gradients(batch, index, bandwidth) for index in range(len(batch.games))])


def _compute_game_gradients(batch: CounterfactualBatch, index: int, bandwidth: float) -> Array:
    setup = batch.setups[index]
    outcome, derivatives = batch.engine.compute_sensitivities(
        index, setup.seat, batch.games[index].marginal_values, batch.stakes[index], bandwidth
    )
    totals = outcome.sum(axis=1)
    revenue_per_sale = (totals[:, REVENUE] + 1e-3 * setup.rules.revenue) / (totals[:, DEMAND] + 1e-3)
    accounts = batch.engine.accounts[index, :, setup.seat]
    marginal_values = compute_marginal_values(accounts, revenue_per_sale, setup.capacity, setup.rules)
    gain = (derivatives[..., [DEMAND, REVENUE]] * marginal_values[:, None, None]).sum(axis=-1)
    return np.asarray(gain - derivatives[..., COST] + derivatives[..., RIVAL_LOSS])
