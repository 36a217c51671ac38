"""How one scheduler round divides agents and capacity among tournaments, assignments and practice."""

import pytest

from bidhall.protocol import Attempt
from bidhall_server.live.matchmaker import (
    MAX_PRACTICE_GAMES_PER_TEAM,
    STAGE_GAMES_PER_PRACTICE_GAME,
    Matchmaker,
)
from tests.server.live.courses import GRACE_SECONDS, NOW, build_assignment, build_tournament, create_course
from tests.server.live.fakes import connect_agent, start_game


def plan_games(registry, course, running=(), max_games=100):
    return Matchmaker(registry, max_games).plan_round(course, running, NOW).games


def connect_to_assignment(registry, team_id=1, request_count=1, attempt=1):
    progress = Attempt("ads", "hw", attempt, attempts=2, games=3, games_left=3)
    return connect_agent(registry, team_id, request_count, assignment_id=1, progress=progress)


def connect_to_practice(registry, team_id=1, request_count=1, process="a"):
    return connect_agent(registry, team_id, request_count, practice=True, competition="ads", process=process)


@pytest.mark.parametrize(
    ("max_games", "kinds"),
    [(1, ["qualifying", "practice"]), (2, ["qualifying", "assignment", "practice"])],
)
def test_tournament_precedes_assignment_and_practice_has_own_capacity(registry, max_games, kinds):
    connect_to_practice(registry)
    connect_to_assignment(registry)
    connect_agent(registry)
    course = create_course(build_assignment(), build_tournament([1, None]))
    assert [spec.kind for spec in plan_games(registry, course, max_games=max_games)] == kinds


def test_running_stage_games_reduce_capacity_but_practice_does_not(registry):
    connect_agent(registry, request_count=5)
    connect_to_practice(registry)
    course = create_course(build_tournament(*[[1, None]] * 5))
    *stage_games, practice_game = plan_games(registry, course, max_games=3)
    assert len(stage_games) == 3
    specs = plan_games(registry, course, [*stage_games[:2], practice_game], max_games=3)
    assert [spec.kind for spec in specs] == ["qualifying"]


@pytest.mark.parametrize(("request_count", "stage_ids"), [(1, [1]), (2, [1, 2])])
def test_request_is_used_by_only_one_tournament(registry, request_count, stage_ids):
    connect_agent(registry, request_count=request_count)
    course = create_course(build_tournament([1, None]), build_tournament([1, None], name="later"))
    assert [spec.stage_id for spec in plan_games(registry, course)] == stage_ids


def test_agent_awaiting_opponent_is_not_taken_by_later_tournament(registry):
    connect_agent(registry, 1)
    start_game(connect_agent(registry, 2))
    course = create_course(build_tournament([1, 2]), build_tournament([1, None], name="later"))
    assert plan_games(registry, course) == []


@pytest.mark.parametrize("state", ["waiting", "paused", "closing", "closed"])
def test_stage_that_is_not_running_starts_no_game(registry, state):
    connect_to_assignment(registry)
    connect_agent(registry)
    assert (
        plan_games(registry, create_course(build_assignment(state), build_tournament([1, None], state=state)))
        == []
    )


def test_outage_is_reported_and_stops_only_its_own_stage(registry):
    connect_agent(registry, request_count=2)
    graded = build_tournament([1, None], [2, 3], points=[(0, 0), (1, 10)])
    course = create_course(graded, build_tournament([1, None], name="later"), grace=0)
    plan = Matchmaker(registry, 100).plan_round(course, [], NOW)
    assert ([spec.stage_id for spec in plan.games], list(plan.outages)) == ([2], [1])
    assert "2 of 3 teams are missing" in plan.outages[1]


@pytest.mark.parametrize(("state_between_rounds", "game_count"), [("running", 1), ("paused", 0)])
def test_grace_persists_between_rounds_and_restarts_after_pause(
    registry, fake_time, state_between_rounds, game_count
):
    connect_agent(registry)
    matchmaker = Matchmaker(registry, 100)
    for state in ("running", state_between_rounds):
        matchmaker.plan_round(create_course(build_tournament([1, 2], state=state)), [], NOW)
    fake_time.seconds += GRACE_SECONDS
    assert len(matchmaker.plan_round(create_course(build_tournament([1, 2])), [], NOW).games) == game_count


@pytest.mark.parametrize(
    ("attempt", "request_count", "slots"),
    [(1, 0, []), (1, 1, ["1:0"]), (1, 9, ["1:0", "1:2"]), (2, 9, ["1:3", "1:4", "1:5"])],
)
def test_assignment_plays_free_slots_of_requested_attempt(registry, attempt, request_count, slots):
    agent = connect_to_assignment(registry, request_count=request_count, attempt=attempt)
    course = create_course(build_assignment())
    course.stages[1].occupied_slots.add("1:1")
    specs = plan_games(registry, course)
    assert [spec.slot for spec in specs] == slots
    for spec in specs:
        assert [seat.agent for seat in spec.seats if seat.team] == [agent]
        assert (len(spec.seats), spec.uses_secret_rules) == (2, True)


def test_tournament_connection_gets_no_assignment_game(registry):
    connect_agent(registry)
    assert plan_games(registry, create_course(build_assignment())) == []


def test_assignment_starts_no_game_after_closes_or_withdrawal(registry):
    connect_to_assignment(registry)
    assert plan_games(registry, create_course(build_assignment(closes=NOW))) == []
    assert plan_games(registry, create_course(build_assignment(), withdrawn_team_ids=[1])) == []


def test_practice_seats_one_team_without_secret_rules(registry):
    agent = connect_to_practice(registry)
    (spec,) = plan_games(registry, create_course(seats=4, rules={"days": 5, "instance": {"squashing": 0.5}}))
    assert [seat.agent for seat in spec.seats if seat.team] == [agent]
    assert (len(spec.seats), spec.rules) == (4, {"days": 5})


def test_practice_limit_covers_all_processes_and_running_games_of_team(registry):
    for process in "ab":
        connect_to_practice(registry, request_count=9, process=process)
    course = create_course()
    specs = plan_games(registry, course)
    assert len(specs) == MAX_PRACTICE_GAMES_PER_TEAM
    assert len(plan_games(registry, course, running=specs[1:])) == 1


def test_practice_capacity_is_fraction_of_max_games(registry):
    for team_id in range(1, 9):
        connect_to_practice(registry, team_id)
    assert len(plan_games(registry, create_course(), max_games=3 * STAGE_GAMES_PER_PRACTICE_GAME)) == 3
