import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall_games.schedule import (
    Match,
    count_rounds,
    create_schedule,
    create_solo_match,
    games_to_meet,
    get_balanced_game_count,
)

CAPACITIES = ["low"] * 2 + ["medium"] * 4 + ["high"] * 2
SIDES = ["buyer", "seller"]


def to_lineups(matches, participant_count):
    """Return the participant by match and seat, with `participant_count` for a house agent."""
    return np.array(
        [
            [participant_count if participant is None else participant for participant in match.entrants]
            for match in matches
        ]
    )


def count_meetings(matches, participant_count):
    """Return the number of shared matches for each pair of participants."""
    lineups = to_lineups(matches, participant_count)
    counts = np.zeros((participant_count + 1, participant_count + 1), int)
    np.add.at(counts, (lineups[:, :, None], lineups[:, None, :]), 1)
    return counts[np.triu_indices(participant_count, 1)]


def list_role_histories(matches, participant_count):
    """Return each participant's roles in the order of its games."""
    role_histories = [[] for _ in range(participant_count)]
    for match in matches:
        for participant, role in zip(match.entrants, match.roles, strict=False):
            if participant is not None:
                role_histories[participant].append(role)
    return role_histories


def assert_schedule_is_fair(matches, participant_count, seats, games, roles):
    lineups = to_lineups(matches, participant_count)
    assert lineups.shape == (max(games, math.ceil(participant_count * games / seats)), seats)
    assert np.ptp((lineups == participant_count).sum(axis=1)) <= 1
    by_seat = np.array(
        [np.bincount(column, minlength=participant_count + 1)[:participant_count] for column in lineups.T]
    )
    assert (by_seat.sum(axis=0) == games).all()
    assert np.ptp(by_seat) <= 1

    played, wave_size = np.zeros(participant_count, int), max(participant_count // seats, 1)
    for start in range(0, len(lineups), wave_size):
        playing = np.bincount(lineups[start : start + wave_size].ravel(), minlength=participant_count + 1)[
            :participant_count
        ]
        played += playing
        assert playing.max() == 1
        assert np.ptp(played) <= 1
    assert count_rounds(matches) <= math.ceil(len(matches) / wave_size)

    assert {tuple(sorted(match.roles)) for match in matches} == {tuple(sorted(roles))}
    role_histories, block_size = (
        list_role_histories(matches, participant_count),
        get_balanced_game_count(roles, seats),
    )
    for role, count in Counter(roles).items():
        cumulative_counts = (np.array(role_histories) == role).cumsum(axis=1)
        assert np.ptp(cumulative_counts[:, -1]) <= 1
        assert (
            cumulative_counts[:, block_size - 1 :: block_size] * seats
            == np.arange(block_size, games + 1, block_size) * count
        ).all()


@settings(max_examples=20)
@given(participant_count=st.integers(2, 400), games=st.integers(1, 12), seed=st.integers(0, 2**128 - 1))
@example(participant_count=2, games=4, seed=0)
@example(participant_count=400, games=8, seed=0)
def test_any_class_size_gets_equal_games_and_balanced_capacities(participant_count, games, seed):
    assert_schedule_is_fair(
        create_schedule(participant_count, 8, games, CAPACITIES, seed),
        participant_count,
        8,
        games,
        CAPACITIES,
    )


@settings(max_examples=80)
@given(
    participant_count=st.integers(1, 40),
    roles=st.lists(st.sampled_from("abcd"), min_size=1, max_size=16),
    games=st.integers(1, 12),
    has_roles=st.booleans(),
)
def test_any_seats_and_roles_are_balanced(participant_count, roles, games, has_roles):
    seats, roles = len(roles), roles if has_roles else []
    assert_schedule_is_fair(
        create_schedule(participant_count, seats, games, roles, 1), participant_count, seats, games, roles
    )


@settings(max_examples=10)
@given(participant_count=st.integers(2, 400), seats=st.integers(3, 16), seed=st.integers(0, 1000))
@example(participant_count=400, seats=8, seed=0)
@example(participant_count=23, seats=8, seed=0)
def test_every_pair_meets_given_enough_games(participant_count, seats, seed):
    matches = create_schedule(participant_count, seats, games_to_meet(participant_count, seats), (), seed)
    assert count_meetings(matches, participant_count).min() >= 1


@pytest.mark.parametrize("participant_count", [2, 3, 4, 5, 12, 23, 101])
def test_two_seats_give_exact_round_robin(participant_count):
    assert games_to_meet(participant_count, 2) == participant_count - 1
    for games in (
        participant_count // 2,
        participant_count - 1,
        participant_count,
        2 * (participant_count - 1),
    ):
        matches = create_schedule(participant_count, 2, games, SIDES, 1)
        assert_schedule_is_fair(matches, participant_count, 2, games, SIDES)
        assert np.ptp(count_meetings(matches, participant_count)) == bool(games % (participant_count - 1))


def test_eleven_teams_for_eight_seats():
    matches = create_schedule(11, 8, 8, CAPACITIES, 1)
    assert len(matches) == 11
    assert all(sorted(history) == sorted(CAPACITIES) for history in list_role_histories(matches, 11))
    assert set(count_meetings(matches, 11)) <= {5, 6, 7}


def test_opponents_are_distributed_more_evenly_than_at_random():
    counts = count_meetings(create_schedule(100, 8, 40, CAPACITIES, 1), 100)
    assert counts.var() < 0.5  # random waves give about 2.6


@pytest.mark.parametrize(("participant_count", "games"), [(2, 1), (4, 5), (3, 2), (4, 10), (5, 7)])
def test_house_seats_take_leftover_roles(participant_count, games):
    matches = create_schedule(participant_count, 8, games, CAPACITIES, 1)
    assert_schedule_is_fair(matches, participant_count, 8, games, CAPACITIES)
    assert len({tuple(sorted(history)) for history in list_role_histories(matches, participant_count)}) == 1


def test_seed_determines_schedule():
    assert create_schedule(23, 8, 8, CAPACITIES, 1) == create_schedule(23, 8, 8, CAPACITIES, 1)
    assert create_schedule(23, 8, 8, CAPACITIES, 1) != create_schedule(23, 8, 8, CAPACITIES, 2)


def test_balanced_game_count():
    assert get_balanced_game_count(CAPACITIES, 8) == 4
    assert get_balanced_game_count(SIDES, 2) == 2
    assert get_balanced_game_count("aabbb", 5) == 5
    assert get_balanced_game_count((), 8) == 1


@pytest.mark.parametrize("roles", [CAPACITIES, SIDES, list("aabbbc")])
def test_solo_games_have_same_roles_for_every_seed(roles):
    seats, block_size = len(roles), get_balanced_game_count(roles, len(roles))
    runs = [
        [create_solo_match(index, seats, roles, seed) for index in range(3 * seats)] for seed in (1, 2**127)
    ]
    assert runs[0] != runs[1]
    assert list_role_histories(runs[0], 1) == list_role_histories(runs[1], 1)
    assert_schedule_is_fair(runs[0], 1, seats, 3 * seats, roles)
    assert sorted(list_role_histories(runs[0], 1)[0][:block_size] * (seats // block_size)) == sorted(roles)
    assert create_solo_match(5, 1, (), 1) == Match((0,), ())


def test_count_rounds_waits_only_for_shared_participants():
    assert count_rounds([]) == 0
    assert (
        count_rounds([Match((0, None)), Match((1, None)), Match((0, 1)), Match((2, 3)), Match((1, 3))]) == 3
    )


def test_schedule_is_empty_without_participants_or_games():
    assert create_schedule(0, 8, 4, CAPACITIES, 1) == create_schedule(4, 8, 0, CAPACITIES, 1) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((4, 0, 1, ()), "at least one seat"),
        ((4, 3, 1, SIDES), "2 roles do not fit 3 seats"),
        ((4, 2, -1, ()), "cannot schedule -1 games"),
        ((400, 8, 10**9, ()), "schedule fewer"),
    ],
)
def test_invalid_schedule_is_rejected(arguments, cause):
    with pytest.raises(RulesError, match=cause):
        create_schedule(*arguments, 1)
