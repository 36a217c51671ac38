"""A compiled beam search for the ranking and dropout times that explain the reported mean positions.

The day is divided into steps. A hypothesis ranks the seats from the top down, each with its duration: the
number of steps for which it is active. The seats ranked so far determine the next seat's position at every
step, so a wrong choice is detected at once. Costs are negative log probabilities.
"""

import numpy as np

from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import Floats
from bidhall_theory.jit import compile_cached, mark_compilable

BEAM_WIDTH = 64
"""The number of partial hypotheses that are kept."""
PRUNING_MARGIN = 14.0
"""A hypothesis is pruned if its cost exceeds the lowest by this much."""
MISMATCH_COST = 12.0
"""The cost of a reported position that a hypothesis does not reproduce."""
INVERSION_COST = 1.0
"""The cost of ranking a seat above one with a better mean position."""


@compile_cached
def search_hypotheses(
    positions: Floats, duration_costs: Floats, widths: Floats, slots: int, blur: float, noise: float
) -> tuple[Floats, Ints, Ints]:
    """Return the best hypotheses for each query's `positions`, which are NaN for a seat to be ignored.

    `duration_costs` is by query, seat and duration. The tolerance of a dropout time is `blur` times its
    step's width, and that of a mean position is `noise`. The results are the costs by query and hypothesis,
    and each seat's rank and duration in each hypothesis.
    """
    query_count, seat_count = positions.shape
    costs = np.full((query_count, BEAM_WIDTH), np.inf)
    ranks = np.zeros((query_count, BEAM_WIDTH, seat_count), np.intp)
    durations = np.zeros((query_count, BEAM_WIDTH, seat_count), np.intp)
    for query in range(query_count):
        costs[query, 0] = 0.0
        rank = 0
        reported, priors = positions[query], duration_costs[query]
        for position in reported:
            if not np.isnan(position):
                best, extensions = _find_extensions(
                    reported, priors, costs[query], durations[query], widths, slots, blur, noise
                )
                _apply_extensions(extensions, rank, ranks[query], durations[query])
                for child in range(BEAM_WIDTH):
                    costs[query, child] = best[child]
                rank += 1
    return costs, ranks, durations


@mark_compilable
def _find_extensions(
    positions: Floats,
    duration_costs: Floats,
    costs: Floats,
    durations: Ints,
    widths: Floats,
    slots: int,
    blur: float,
    noise: float,
) -> tuple[Floats, Ints]:
    """Return the costs of the best ways to rank one more seat, and their parents, seats and durations."""
    step_count = len(widths)
    best, extensions = np.full(BEAM_WIDTH, np.inf), np.zeros((BEAM_WIDTH, 3), np.intp)
    above, unranked = np.zeros(step_count, np.intp), np.zeros(len(positions), np.intp)
    worst, lowest_cost = 0, np.inf
    for parent in range(BEAM_WIDTH):
        if costs[parent] >= min(best[worst], lowest_cost + PRUNING_MARGIN):
            continue
        above[:] = 0
        count, best_position = 0, np.inf
        for seat in range(len(positions)):
            for step in range(durations[parent, seat]):
                above[step] += 1
            if not durations[parent, seat] and not np.isnan(positions[seat]):
                unranked[count], best_position = seat, min(best_position, positions[seat])
                count += 1
        total = shown_share = changes = 0.0
        for duration in range(1, step_count + 1):
            width, position = widths[duration - 1], above[duration - 1] + 1
            if position <= slots:
                total, shown_share = total + width * position, shown_share + width
                changes += width * (duration > 1 and above[duration - 2] >= position)
            elif duration < step_count:
                continue
            mean = total / shown_share if shown_share else slots + 1.0
            tolerance = noise + (
                blur * (changes + width * (mean - position)) / shown_share if shown_share else 0.0
            )
            # The unranked seats must still be able to reach their reported positions.
            blocks = best_position + 3 * tolerance < above[-1] + 1 + (duration == step_count)
            for index in range(count):
                seat = unranked[index]
                error = abs(mean - positions[seat])
                cost = costs[parent] + duration_costs[seat, duration]
                cost += (positions[seat] > best_position) * (INVERSION_COST + MISMATCH_COST * blocks)
                cost += min(0.5 * (error / tolerance) ** 2, MISMATCH_COST * (1 + error))
                if cost < min(best[worst], lowest_cost + PRUNING_MARGIN):
                    best[worst], lowest_cost = cost, min(cost, lowest_cost)
                    extensions[worst, 0], extensions[worst, 1], extensions[worst, 2] = parent, seat, duration
                    for other in range(BEAM_WIDTH):
                        worst = other if best[other] > best[worst] else worst
    return best, extensions


@mark_compilable
def _apply_extensions(extensions: Ints, rank: int, ranks: Ints, durations: Ints) -> None:
    """Replace the hypotheses in `ranks` and `durations` with their `extensions`."""
    old_ranks, old_durations = ranks.copy(), durations.copy()
    for child in range(BEAM_WIDTH):
        parent, ranked_seat = extensions[child, 0], extensions[child, 1]
        for seat in range(ranks.shape[1]):
            ranks[child, seat] = rank if seat == ranked_seat else old_ranks[parent, seat]
            durations[child, seat] = (
                extensions[child, 2] if seat == ranked_seat else old_durations[parent, seat]
            )
