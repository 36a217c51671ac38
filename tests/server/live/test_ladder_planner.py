"""Choosing the entrants of a ladder's games."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from bidhall_server.course.stages.ladder import LadderEntrant
from bidhall_server.live.jobs.planner import choose_ladder_entrants

NOW, INTERVAL = datetime(2030, 1, 1, tzinfo=UTC), timedelta(hours=1)


def plan_due_games(entrants, seat_count, now, rng):
    games = []
    while chosen := choose_ladder_entrants(entrants, seat_count, INTERVAL, now, rng):
        games.append([entrant.id for entrant in chosen])
    return games


@pytest.mark.parametrize("seed", range(20))
def test_every_entrant_plays_its_priority_games_and_then_waits(seed):
    rng = random.Random(seed)
    entrant_count, seat_count = rng.randint(1, 40), rng.randint(1, 8)
    entrants = [LadderEntrant(index, None, 10, None) for index in range(entrant_count)]
    games = plan_due_games(entrants, seat_count, NOW, rng)
    assert all(len(set(game)) == len(game) == min(seat_count, entrant_count) for game in games)
    game_counts = Counter(entrant_id for game in games for entrant_id in game)
    assert min(game_counts[index] for index in range(entrant_count)) >= 10
    assert plan_due_games(entrants, seat_count, NOW + INTERVAL / 2, rng) == []
    later_games = plan_due_games(entrants, seat_count, NOW + INTERVAL, rng)
    assert set().union(*later_games) == set(range(entrant_count))


def test_new_submission_plays_in_every_game_while_it_has_priority():
    entrants = [LadderEntrant(index, None, 5 if index == 7 else 0, NOW) for index in range(30)]
    games = plan_due_games(entrants, 4, NOW, random.Random(1))
    assert [7 in game for game in games] == [True] * 5
