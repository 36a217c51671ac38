"""Nonparametric correction of a belief by its samples: a Pólya tree with hidden states.

The belief's probability mass is bisected recursively. Each split has a state, which sets the prior
concentration on an even division of its samples. Children tend to inherit their parent's state, so the tree
adds detail only where the belief fits badly.
"""

import numpy as np
from scipy.special import betaln

from bidhall_agents.auction_design.champion.posterior import Belief
from bidhall_theory.auction_design.demand import Demand, Floats

MAX_DEPTH = 11
CONCENTRATIONS = np.array([0.5, 2, 8, 32, 128, 1e6])
"""For each state, the prior pseudo-count in each half of a split. In the last state the belief is exact."""
_PRIOR = np.array([0.05, 0.05, 0.05, 0.05, 0.05, 0.75])
_PERSISTENCE = np.array([0.6, 0.6, 0.6, 0.6, 0.6, 0.97])
_TRANSITIONS = np.diag(_PERSISTENCE) + np.outer(1 - _PERSISTENCE, _PRIOR)


def update_belief(belief: Belief, samples: Floats, prices: Floats) -> Belief:
    """Return `belief` corrected by `samples`, evaluated at its own prices and at `prices`."""
    leaf_count = 2 ** min(MAX_DEPTH, len(samples).bit_length())
    leaf_indices = np.minimum(belief.interpolate_probabilities(samples) * leaf_count, leaf_count - 1).astype(
        np.intp
    )
    masses, log_bayes_factor = _compute_posterior(np.bincount(leaf_indices, minlength=leaf_count))
    prices = np.union1d(belief.demand.prices, prices)
    probabilities = np.interp(
        belief.interpolate_probabilities(prices),
        np.linspace(0, 1, leaf_count + 1),
        np.append(0, np.cumsum(masses)),
    )
    return Belief(Demand(prices, probabilities), belief.evidence + log_bayes_factor)


def _compute_posterior(counts: np.typing.NDArray[np.intp]) -> tuple[Floats, float]:
    """Return each leaf's posterior mean mass, and the log Bayes factor of `counts` against uniformity."""
    levels, log_bayes_factor = [], 0.0
    subtree_likelihoods = np.ones((len(counts), len(CONCENTRATIONS)))
    while len(counts) > 1:
        left, right = counts[::2, None], counts[1::2, None]
        log_likelihoods = (
            betaln(CONCENTRATIONS + left, CONCENTRATIONS + right)
            - betaln(CONCENTRATIONS, CONCENTRATIONS)
            + (left + right) * np.log(2)
        )
        log_likelihoods += np.log(subtree_likelihoods[::2] * subtree_likelihoods[1::2])
        log_maxima = log_likelihoods.max(axis=1, keepdims=True)
        likelihoods = np.exp(log_likelihoods - log_maxima)
        log_bayes_factor += float(log_maxima.sum())
        subtree_likelihoods, counts = likelihoods @ _TRANSITIONS.T, (left + right)[:, 0]
        levels.append(
            (likelihoods, subtree_likelihoods, (left + CONCENTRATIONS) / (left + right + 2 * CONCENTRATIONS))
        )
    masses, states = np.ones(1), _PRIOR[None]
    for depth, (likelihoods, subtree_likelihoods, left_fractions) in enumerate(reversed(levels)):
        prior = (np.repeat(states, 2, axis=0) / subtree_likelihoods) @ _TRANSITIONS if depth else states
        states = likelihoods * prior
        states /= states.sum(axis=1, keepdims=True)
        left_fraction = (states * left_fractions).sum(axis=1)
        masses = np.column_stack([masses * left_fraction, masses * (1 - left_fraction)]).ravel()
    return masses, log_bayes_factor + float(np.log(levels[-1][0][0] @ _PRIOR))
