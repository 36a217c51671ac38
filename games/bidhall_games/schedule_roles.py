"""Balanced assignment of roles and seat numbers to the participants of a schedule.

`lineups` holds the participant by match and slot. A label is a role's index or a seat number. A block is a
run of one participant's games that is just long enough to hold the labels in exact proportion.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MAX_ASSIGNMENT_ATTEMPTS = 12

Ints = NDArray[np.int64]


def assign_roles(
    lineups: Ints, participant_count: int, roles: Sequence[str], block_size: int, rng: np.random.Generator
) -> Ints:
    """Return the role of each slot in `lineups`, as an index into the sorted, distinct `roles`."""
    labels = np.sort(np.unique(roles, return_inverse=True)[1])
    assignment = assign_labels(lineups, labels, rng)
    leftover_count = len(lineups) % block_size
    if participant_count < len(roles) and leftover_count:
        _assign_partial_block(assignment[-leftover_count:], participant_count, labels)
    return assignment


def assign_labels(lineups: Ints, labels: Ints, rng: np.random.Generator) -> Ints:
    """Return a permutation of `labels` for each row of `lineups`, balanced for every participant.

    Each label is assigned in turn, by a maximum flow that gives every block its share, rounded up or down.
    """
    label_counts = np.bincount(labels)
    block_size = len(labels) // math.gcd(*label_counts.tolist())
    participants = lineups.ravel()
    order = participants.argsort(kind="stable")
    game_numbers = np.empty_like(participants)
    game_numbers[order] = np.arange(len(order)) - np.searchsorted(participants[order], participants[order])
    blocks = np.unique(participants * len(order) + game_numbers // block_size, return_inverse=True)[1]
    label_order = np.argsort(-label_counts, kind="stable")
    for _ in range(_MAX_ASSIGNMENT_ATTEMPTS):
        shuffled_blocks = rng.permutation(blocks.max() + 1)[blocks]  # the flow is biased towards low indices
        assignment, is_balanced = _assign_in_order(
            shuffled_blocks.reshape(lineups.shape), label_counts, label_order
        )
        if is_balanced:
            break
        label_order = rng.permutation(label_order)
    return assignment


def _assign_partial_block(assignment: Ints, participant_count: int, labels: Ints) -> None:
    """Overwrite `assignment` to give all participants the same roles, if house seats can take the rest."""
    game_count, seat_count = assignment.shape
    supply = np.bincount(labels) * game_count
    quotas, remainders = np.divmod(supply, seat_count)
    spare_roles = [
        role
        for role in np.argsort(-remainders)
        if remainders[role] and (quotas[role] + 1) * participant_count <= supply[role]
    ]
    quotas[spare_roles[: game_count - quotas.sum()]] += 1
    if quotas.sum() < game_count:
        return
    # Participants follow one cycle of roles from evenly spaced offsets, so no game overuses a role.
    cycle = np.repeat(np.arange(len(quotas)), quotas)
    offsets = np.arange(participant_count) * game_count // participant_count
    for game in range(game_count):
        participant_roles = cycle[(offsets + game) % game_count].tolist()
        house_roles = (Counter(labels.tolist()) - Counter(participant_roles)).elements()
        assignment[game] = [*participant_roles, *house_roles]


def _assign_in_order(blocks: Ints, label_counts: Ints, label_order: Ints) -> tuple[Ints, bool]:
    """Return one assignment, and whether every block is within 1 of its share of every label."""
    match_count, seat_count = blocks.shape
    blocks = blocks.ravel()
    block_sizes = np.bincount(blocks)
    assignment, free_slots, is_balanced = np.empty_like(blocks), np.arange(len(blocks)), True
    for label in label_order:
        count, free_width = label_counts[label], len(free_slots) // match_count
        free_counts = np.bincount(blocks[free_slots], minlength=len(block_sizes))
        # A share of the free slots is always feasible. Also bounding it by the share of all slots, for this
        # label and for the later ones, keeps rounding errors from accumulating over the labels.
        free_bounds = _compute_floor_and_ceiling(free_counts * count, free_width)
        total_bounds = _compute_floor_and_ceiling(block_sizes * count, seat_count)
        later_bounds = _compute_floor_and_ceiling(block_sizes * (free_width - count), seat_count)
        bounds = free_bounds.clip(*(free_counts - later_bounds[::-1])).clip(*total_bounds)
        free_blocks = blocks[free_slots].reshape(match_count, free_width)
        selected = _select_slots(free_blocks, count, *bounds)
        if selected.sum() < count * match_count:
            selected, is_balanced = _select_slots(free_blocks, count, *free_bounds), False
        assignment[free_slots[selected]] = label
        free_slots = free_slots[~selected]
    return assignment.reshape(match_count, seat_count), is_balanced


def _compute_floor_and_ceiling(numerators: Ints, denominator: int) -> Ints:
    """Return two rows: the quotients rounded down, and rounded up."""
    return np.array([numerators // denominator, -(-numerators // denominator)])


def _select_slots(blocks: Ints, count: int, minimums: Ints, maximums: Ints) -> NDArray[np.bool_]:
    """Return a flat mask with `count` slots in each match, and `minimums` to `maximums` in each block.

    If that is infeasible, the mask has fewer slots.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    match_count, width = blocks.shape
    if minimums.sum() > count * match_count:
        return np.zeros(blocks.size, bool)
    source, slack, sink = 0, 1, 2
    node_count = 3 + len(minimums) + match_count + blocks.size
    block_nodes, match_nodes, slot_nodes = np.split(np.arange(3, node_count), [len(minimums), -blocks.size])
    edges: list[tuple[ArrayLike, ArrayLike, ArrayLike]] = [
        (source, block_nodes, minimums),
        (source, [slack], count * match_count - minimums.sum()),
        (slack, block_nodes, maximums - minimums),
        (block_nodes[blocks.ravel()], slot_nodes, 1),
        (slot_nodes, match_nodes.repeat(width), 1),
        (match_nodes, sink, count),
    ]
    tails, heads, capacities = np.hstack([np.broadcast_arrays(*edge) for edge in edges]).astype(np.int32)
    graph = csr_array((capacities, (tails, heads)), shape=(node_count, node_count))
    flow = maximum_flow(graph, source, sink).flow
    return np.asarray(flow[slot_nodes, match_nodes.repeat(width)] > 0)
