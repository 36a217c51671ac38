"""A local search that evens out a schedule's opponents by swapping two participants between matches.

A wave is a run of consecutive matches that can be played concurrently. Swaps preserve two invariants: no
participant appears twice in a wave, and after each wave none is two games ahead of another. The search is
limited by a number of steps, not by time, so its result does not depend on the machine's speed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall_theory.jit import compile_cached

UNMET_PAIR_PENALTY = 40
"""The cost of a pair that never meets. Every pair also costs half the square of its meeting count."""
INITIAL_TEMPERATURE = 0.45
"""The annealing temperature, which sets how often a worse swap is accepted to leave a local minimum."""
ANNEALING_STEPS_PER_SEAT = 1000
MAX_ANNEALING_STEPS = 8_000_000
MAX_REPAIR_STEPS = 20_000_000


class ScheduleState(NamedTuple):
    """The schedule that is being searched. The last participant stands for house agents, and never moves."""

    lineups: NDArray[np.int64]
    """The participant by match and seat."""
    matches: NDArray[np.int64]
    """The match by round and participant. Round 0 holds each participant's first match, and so on."""
    waves: NDArray[np.int64]
    """The wave by match."""
    meetings: NDArray[np.int32]
    """The number of shared matches by pair of participants."""


def optimize_opponents(lineups: NDArray[np.int64], participant_count: int, rng: np.random.Generator) -> None:
    """Rearrange `lineups` in place so that every pair meets, if possible, and pairs meet equally often."""
    match_count, seat_count = lineups.shape
    rows, seats = np.nonzero(lineups < participant_count)
    matches = rows[lineups[rows, seats].argsort(kind="stable")].reshape(participant_count, -1).T.copy()
    meetings = np.zeros((participant_count + 1, participant_count + 1), np.int32)
    np.add.at(meetings, (lineups[:, :, None], lineups[:, None, :]), 1)
    waves = np.arange(match_count) // (participant_count // seat_count)
    state = ScheduleState(lineups, matches, waves, meetings)
    _run_annealing(state, min(ANNEALING_STEPS_PER_SEAT * len(rows), MAX_ANNEALING_STEPS), rng)
    if len(matches) * (seat_count - 1) >= participant_count - 1:
        _repair_unmet_pairs(state, MAX_REPAIR_STEPS, rng)


@compile_cached
def _run_annealing(state: ScheduleState, step_count: int, rng: np.random.Generator) -> None:
    """Run `step_count` steps of simulated annealing over random swaps."""
    round_count, participant_count = state.matches.shape
    for step in range(step_count):
        # Consecutive steps use the same round, for cache locality.
        a_round = step // (4 * participant_count) % round_count
        a, b = divmod(int(rng.random() * participant_count**2), participant_count)
        b_round = _find_swap_round(state, a_round, a, b)
        if b_round >= 0:
            cost = _compute_swap_cost(state, a, a_round, b, b_round, 0)
            if cost <= 0 or rng.random() < math.exp(-cost / (INITIAL_TEMPERATURE * (1 - step / step_count))):
                _swap_participants(state, a, a_round, b, b_round)


@compile_cached
def _repair_unmet_pairs(state: ScheduleState, steps_left: int, rng: np.random.Generator) -> None:
    """Move `b` into a match of `a` for each pair that has not met, by the cheapest swap.

    The swap may separate another pair, which a later pass repairs.
    """
    round_count, participant_count = state.matches.shape
    while steps_left > 0:
        unmet_pairs = np.argwhere(state.meetings[:participant_count, :participant_count] == 0)
        if not len(unmet_pairs):
            return
        for a, b in unmet_pairs:
            if state.meetings[a, b] or steps_left < 0:
                continue
            best_cost, best_swap = math.inf, (0, 0, 0, 0)
            for a_round in range(round_count):
                match = state.matches[a_round, a]
                for seat in range(state.lineups.shape[1]):
                    steps_left -= 1
                    replaced = state.lineups[match, seat]
                    if replaced in (a, participant_count):
                        continue
                    replaced_round = _find_round_in_wave(state, replaced, state.waves[match], a_round)
                    b_round = _find_swap_round(state, replaced_round, replaced, b)
                    if b_round >= 0:
                        swap = (replaced, replaced_round, b, b_round)
                        cost = _compute_swap_cost(state, *swap, UNMET_PAIR_PENALTY) + rng.random()
                        if cost < best_cost:
                            best_cost, best_swap = cost, swap
            if best_cost < INITIAL_TEMPERATURE * UNMET_PAIR_PENALTY * rng.standard_exponential():
                _swap_participants(state, *best_swap)


@compile_cached
def _find_round_in_wave(state: ScheduleState, participant: int, wave: int, nearby_round: int) -> int:
    """Return the round, within 1 of `nearby_round`, in which `participant` plays in `wave`, or else -1."""
    for round_index in range(max(nearby_round - 1, 0), min(nearby_round + 2, len(state.matches))):
        if state.waves[state.matches[round_index, participant]] == wave:
            return round_index
    return -1


@compile_cached
def _find_swap_round(state: ScheduleState, a_round: int, a: int, b: int) -> int:
    """Return the round of `b` whose match can be swapped with the match of `a` in `a_round`, or else -1."""
    b_round = _find_round_in_wave(state, b, state.waves[state.matches[a_round, a]], a_round)
    if b_round >= 0:
        return b_round if state.matches[b_round, b] != state.matches[a_round, a] else -1
    b_wave = state.waves[state.matches[a_round, b]]
    return a_round if _find_round_in_wave(state, a, b_wave, a_round) < 0 else -1


@compile_cached
def _compute_swap_cost(
    state: ScheduleState, a: int, a_round: int, b: int, b_round: int, unmet_penalty: int
) -> int:
    """Return the change in cost from swapping the match of `a` in `a_round` with that of `b` in `b_round`."""
    a_match, b_match = state.matches[a_round, a], state.matches[b_round, b]
    house = state.matches.shape[1]
    may_overlap = state.waves[a_match] != state.waves[b_match]
    cost = 0
    for match, other_match, outgoing, incoming in ((a_match, b_match, a, b), (b_match, a_match, b, a)):
        for seat in range(state.lineups.shape[1]):
            opponent = state.lineups[match, seat]
            if opponent == outgoing:
                continue
            if (may_overlap or opponent == house) and _has_participant(state, other_match, opponent):
                continue
            outgoing_count = state.meetings[outgoing, opponent]
            incoming_count = state.meetings[incoming, opponent]
            unmet_change = int(outgoing_count == 1) - int(incoming_count == 0)
            penalty = 0 if opponent == house else unmet_penalty
            cost += incoming_count - outgoing_count + 1 + penalty * unmet_change
    return cost


@compile_cached
def _has_participant(state: ScheduleState, match: int, participant: int) -> bool:
    found = False
    for seat in range(state.lineups.shape[1]):
        found |= state.lineups[match, seat] == participant
    return found


@compile_cached
def _swap_participants(state: ScheduleState, a: int, a_round: int, b: int, b_round: int) -> None:
    a_match, b_match = state.matches[a_round, a], state.matches[b_round, b]
    state.matches[a_round, a], state.matches[b_round, b] = b_match, a_match
    for match, outgoing, incoming in ((a_match, a, b), (b_match, b, a)):
        for seat in range(state.lineups.shape[1]):
            opponent = state.lineups[match, seat]
            if opponent == outgoing:
                state.lineups[match, seat] = incoming
            else:
                state.meetings[outgoing, opponent] -= 1
                state.meetings[opponent, outgoing] -= 1
                state.meetings[incoming, opponent] += 1
                state.meetings[opponent, incoming] += 1
