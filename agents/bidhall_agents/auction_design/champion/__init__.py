"""The champion: Myerson's auction for the posterior predictive distribution of each bidder's value.

Its model complexity grows with the sample size. A few samples only select among smooth shapes (`prior`,
`posterior`). More samples correct the result wherever it fits badly (`polya`). Bidders whose samples are
similar are pooled.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from bidhall import parameter
from bidhall.auction_design import Auction, Turn
from bidhall_agents.auction_design.champion.polya import update_belief
from bidhall_agents.auction_design.champion.posterior import Belief, fit_individual_beliefs, fit_pooled_belief
from bidhall_agents.auction_design.method import Method
from bidhall_theory.auction_design import Demand, myerson

MAX_SAMPLED_PRICES = 4000
MIN_SALE_PROBABILITY = 1e-6
MAX_CURVE_STEPS = 100


class DesignChampion(Method):
    """Averages a pooled model and a per-bidder model, weighted by their evidence."""

    spread = parameter(0.45, 0.1, 3.0)  # the prior standard deviation of the bidders' log scales
    caution = parameter(1.5, 0.0, 3.0)  # the bias towards low prices when there are several bidders

    def act(self, turn: Turn) -> Auction:
        samples = np.array(turn.samples)
        all_samples = np.sort(samples, axis=None)
        candidate_prices = all_samples[:: len(all_samples) // MAX_SAMPLED_PRICES + 1]
        pooled = update_belief(
            fit_pooled_belief(all_samples, self.caution if len(samples) > 1 else 1.0),
            all_samples,
            candidate_prices,
        )
        if len(samples) == 1:
            return myerson([pooled.demand.truncate_tail(MIN_SALE_PROBABILITY)], MAX_CURVE_STEPS)
        parametric = fit_individual_beliefs(samples, self.spread, self.caution)
        individual = [
            update_belief(belief, bidder_samples, candidate_prices)
            for belief, bidder_samples in zip(parametric, samples, strict=True)
        ]
        identical_probability = expit(pooled.evidence - sum(belief.evidence for belief in individual))
        return myerson(
            [_combine_beliefs(pooled, belief, identical_probability) for belief in individual],
            MAX_CURVE_STEPS,
        )

    def best(self, demands: Sequence[Demand], samples: int) -> Auction:
        return myerson(demands)


def _combine_beliefs(first: Belief, second: Belief, weight: float) -> Demand:
    """Return the demand curve that mixes `first`, with the given `weight`, and `second`."""
    prices = np.union1d(first.demand.prices, second.demand.prices)
    probabilities = weight * first.interpolate_probabilities(prices) + (
        1 - weight
    ) * second.interpolate_probabilities(prices)
    return Demand(prices, probabilities).truncate_tail(MIN_SALE_PROBABILITY)
