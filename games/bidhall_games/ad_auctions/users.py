"""The user population, as counts by product and group."""

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import PRODUCTS, STATES, Rules

# A group is a state combined with the day's choice of query, so that one draw a day determines both.
# Each entry has the state, a template for the query, and the group's share of the state.
GROUPS = (
    ("IS", "*:*", 1 / 3),
    ("IS", "{manufacturer}:*", 1 / 6),
    ("IS", "*:{component}", 1 / 6),
    ("IS", "{manufacturer}:{component}", 1 / 3),
    ("F0", "*:*", 1.0),
    ("F1", "{manufacturer}:*", 1 / 2),
    ("F1", "*:{component}", 1 / 2),
    ("F2", "{manufacturer}:{component}", 1.0),
    ("T", None, 1.0),
    ("NS", None, 1.0),
)
SEARCHING_GROUP_COUNT = 8
GROUP_STATES = np.array([STATES.index(state) for state, _, _ in GROUPS])
GROUP_TO_STATE = (GROUP_STATES[:, None] == np.arange(len(STATES))).astype(np.int64)
"""The matrix that converts counts by group to counts by state."""
TRANSACTED_GROUP, NON_SEARCHING_GROUP = 8, 9


def draw_bursts(rules: Rules, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return whether a burst occurs, by day (from the start of the warm-up) and product."""
    draws = rng.random((rules.warm_up_days + rules.days, len(PRODUCTS)))
    bursts = np.zeros(draws.shape, np.bool_)
    last_burst_days = [-rules.burst_memory - 1] * len(PRODUCTS)
    possible = draws < max(rules.burst_probability, rules.repeat_burst_probability)
    for day, product in np.argwhere(possible).tolist():
        is_recent = day - last_burst_days[product] <= rules.burst_memory
        if draws[day, product] < (rules.repeat_burst_probability if is_recent else rules.burst_probability):
            bursts[day, product] = True
            last_burst_days[product] = day
    return bursts


def build_transition_matrices(rules: Rules) -> NDArray[np.float64]:
    """Return the state transition matrices of `rules`, without and with a burst."""
    matrices = np.array([rules.transitions, (rules.burst_transitions, *rules.transitions[1:])])
    normalized: NDArray[np.float64] = matrices / matrices.sum(axis=2, keepdims=True)
    return normalized


def compute_group_transitions(rules: Rules) -> NDArray[np.float64]:
    """Return the probability of entering each group given no earlier group, by burst, state and group."""
    probabilities = build_transition_matrices(rules)[:, :, GROUP_STATES] * [share for _, _, share in GROUPS]
    remaining = probabilities[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
    shares: NDArray[np.float64] = probabilities / np.where(remaining > 0, remaining, 1)
    return shares
