"""Tournament schedules: the opponents, seats, roles and order of games. See docs/instructors/fairness.md."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bidhall.errors import RulesError
from bidhall_games.schedule_roles import Ints, assign_labels, assign_roles

MAX_PARTICIPANTS = 2000
MAX_TOTAL_SEATS = 2_000_000
"""The largest number of seats, summed over all matches, in one schedule."""


@dataclass(frozen=True)
class Match:
    """One game of a schedule. Both fields are indexed by seat."""

    entrants: tuple[int | None, ...]
    """The index of each seat's participant, or None for a house agent."""
    roles: tuple[str, ...] = ()
    """Each seat's role. It is empty if the game has no roles."""


def create_schedule(
    participant_count: int, seat_count: int, games_each: int, roles: Sequence[str], seed: int
) -> list[Match]:
    """Return matches in which each participant, numbered from 0, plays exactly `games_each` games.

    House agents take as few seats as possible. Opponents are distributed evenly, and every pair meets if
    `games_each` is at least `games_to_meet`. A participant has the `roles` in exact proportion in each block
    of `get_balanced_game_count` games, and every seat once in each block of `seat_count` games. The matches
    are ordered in waves that share no participant, and after each wave no participant is two games ahead of
    another. The same arguments give the same schedule.

    Raises `RulesError` if the schedule is too large, or `roles` does not match `seat_count`.
    """
    block_size = get_balanced_game_count(roles, seat_count)
    if not 0 <= participant_count <= MAX_PARTICIPANTS or games_each < 0:
        raise RulesError(
            f"cannot schedule {games_each} games for {participant_count} participants "
            f"(at most {MAX_PARTICIPANTS})"
        )
    if max(participant_count, seat_count) * games_each > MAX_TOTAL_SEATS:
        raise RulesError(
            f"{games_each} games each would fill more than {MAX_TOTAL_SEATS:,} seats; schedule fewer"
        )
    if not participant_count or not games_each:
        return []
    rng = np.random.default_rng(seed)
    lineups = _create_lineups(participant_count, seat_count, games_each, rng)
    role_indices = np.empty((len(lineups), 0), np.int64)
    if roles:
        role_indices = assign_roles(lineups, participant_count, roles, block_size, rng)
    seat_order = assign_labels(lineups, np.arange(seat_count), rng).argsort(axis=1)
    lineups = np.take_along_axis(lineups, seat_order, axis=1)
    if roles:
        role_indices = np.take_along_axis(role_indices, seat_order, axis=1)
    participants, role_names = [*rng.permutation(participant_count).tolist(), None], sorted(set(roles))
    return [
        Match(tuple(participants[index] for index in lineup), tuple(role_names[index] for index in indices))
        for lineup, indices in zip(lineups.tolist(), role_indices.tolist(), strict=True)
    ]


def get_balanced_game_count(roles: Sequence[str], seat_count: int) -> int:
    """Return the fewest games in which a participant can have `roles` in exact proportion: 4 for 1:2:1.

    Raises `RulesError` if `seat_count` is not positive, or `roles` does not match it.
    """
    if seat_count < 1:
        raise RulesError(f"a game has at least one seat, not {seat_count}")
    if roles and len(roles) != seat_count:
        raise RulesError(f"{len(roles)} roles do not fit {seat_count} seats")
    return seat_count // math.gcd(*Counter(roles).values()) if roles else 1


def games_to_meet(entrants: int, seats: int) -> int | None:
    """Return how many games each of `entrants` participants needs for every pair of them to meet.

    `seats` is the number of seats in a game. The result is None if several participants have only one seat.
    """
    if entrants <= seats:
        return 1
    if seats == 1:
        return None
    if seats == 2:
        return entrants - 1
    # The fraction is the counting bound. The margin is empirical, and benchmarks/schedules.py checks it.
    return math.ceil((entrants - 1) / (seats - 1) * (1 + seats / 12)) + 2


def create_solo_match(index: int, seat_count: int, roles: Sequence[str], seed: int) -> Match:
    """Return game `index` of participant 0 against house agents. `seed` affects its seat, not its role."""
    block_size = get_balanced_game_count(roles, seat_count)
    cycle, step = divmod(index, seat_count)
    own_seat = int(np.random.default_rng([seed, cycle]).permutation(seat_count)[step])
    seat_roles = sorted(roles)
    if roles:
        own_role = _sort_interleaved(roles)[index % block_size]
        seat_roles.remove(own_role)
        np.random.default_rng([seed, cycle, step + 1]).shuffle(seat_roles)
        seat_roles.insert(own_seat, own_role)
    return Match(tuple(0 if seat == own_seat else None for seat in range(seat_count)), tuple(seat_roles))


def count_rounds(matches: Iterable[Match]) -> int:
    """Return the duration of `matches` in games, if each starts as soon as its participants are free."""
    busy_until: dict[int, int] = {}
    for match in matches:
        participants = [participant for participant in match.entrants if participant is not None]
        start = max((busy_until.get(participant, 0) for participant in participants), default=0)
        busy_until.update(dict.fromkeys(participants, start + 1))
    return max(busy_until.values(), default=0)


def _sort_interleaved(roles: Sequence[str]) -> list[str]:
    """Return `roles` with each role evenly spaced, so that any prefix has nearly the overall proportions."""
    positions = [((k + 0.5) / count, role) for role, count in Counter(roles).items() for k in range(count)]
    return [role for _, role in sorted(positions)]


def _create_lineups(
    participant_count: int, seat_count: int, games_each: int, rng: np.random.Generator
) -> Ints:
    """Return the participant by match and slot. The value `participant_count` denotes a house agent."""
    slot_count = participant_count * games_each
    match_count = max(games_each, math.ceil(slot_count / seat_count))
    lineups = np.full((match_count, seat_count), participant_count)
    if seat_count == 2 < participant_count:
        lineups.flat[:slot_count] = _create_round_robin(participant_count, games_each).ravel()
        return lineups
    lineup_sizes = np.diff(np.arange(match_count + 1) * slot_count // match_count)
    lineups[np.arange(seat_count) < lineup_sizes[:, None]] = np.tile(np.arange(participant_count), games_each)
    if 1 < seat_count < participant_count:
        from bidhall_games.schedule_search import optimize_opponents  # numba is slow to import

        optimize_opponents(lineups, participant_count, rng)
    return lineups


def _create_round_robin(participant_count: int, round_count: int) -> Ints:
    """Return an order of the participants for each round. Adjacent pairs repeat only once all have occurred.

    This is Walecki's construction: one participant is fixed, and the others form a zigzag path across a
    rotating circle. With an odd count, each path is used twice, which pairs the remaining neighbours on it.
    """
    steps = np.arange(1, participant_count)
    zigzag = steps // 2 * np.where(steps % 2, -1, 1)
    rotations = np.arange(round_count) // (1 + participant_count % 2)
    fixed = participant_count - 1
    return np.column_stack([np.full(round_count, fixed), (rotations[:, None] + zigzag) % fixed])
