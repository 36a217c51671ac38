"""Which of a tournament's games start: grace periods, ordering, outages and cancelled games."""

from collections import Counter
from datetime import timedelta

import pytest

from bidhall_server.course.scores import Cancellation
from bidhall_server.live.tournament_planner import TournamentPlanner
from tests.server.live.courses import DEADLINE_SECONDS, GRACE_SECONDS, NOW, build_tournament, create_course
from tests.server.live.fakes import connect_agent, start_game

POINTS = [(0, 0), (1, 10)]


@pytest.fixture
def plan_games(registry):
    """Return a function that plans one round of stage 1, keeping grace periods between its calls."""
    last_seen = {}

    def plan_round(course, *, has_running_games=False, now=NOW):
        planner = TournamentPlanner(course, course.stages[1], registry, last_seen, now)
        return list(planner.plan_games(Counter(), has_running_games=has_running_games))

    return plan_round


def get_slots(specs):
    return [spec.slot for spec in specs]


def connect_teams(registry, *team_ids):
    return [connect_agent(registry, team_id) for team_id in team_ids]


def test_game_seats_teams_and_house_agents_as_scheduled(registry, plan_games):
    first, second = connect_teams(registry, 1, 2)
    (spec,) = plan_games(create_course(build_tournament([2, None, 1], first_seed=2**100), seats=3))
    assert [seat.agent for seat in spec.seats] == [second, None, first]
    assert (spec.team_ids, spec.slot, spec.seed) == ([2, 1], "0", 2**100)


def test_agent_gets_only_requested_number_of_unplayed_games(registry, plan_games):
    connect_agent(registry, request_count=2)
    course = create_course(build_tournament(*[[1, None]] * 4))
    course.stages[1].occupied_slots.add("0")
    first, second = plan_games(course)
    assert (first.slot, second.slot) == ("1", "2")
    assert first.seed != second.seed


def test_missing_team_becomes_absent_after_grace(registry, plan_games, fake_time):
    connect_agent(registry, 1)
    course = create_course(build_tournament([1, 2]))
    assert plan_games(course) == []
    fake_time.seconds += GRACE_SECONDS - 1
    assert plan_games(course) == []
    fake_time.seconds += 1
    (spec,) = plan_games(course)
    assert [player.stands_in_for for player in spec.create_players()] == [None, "T2"]


def test_grace_runs_from_last_round_in_which_team_was_available(registry, plan_games, fake_time):
    connect_agent(registry, 1)
    course = create_course(build_tournament([1, 2]))
    plan_games(course)
    fake_time.seconds += GRACE_SECONDS
    agent = connect_agent(registry, 2)
    plan_games(course)
    agent.detach_connection(agent.connection)
    fake_time.seconds += GRACE_SECONDS - 1
    assert plan_games(course) == []


def test_connected_agent_without_request_gets_one_deadline_when_grace_is_zero(
    registry, plan_games, fake_time
):
    connect_agent(registry, 1)
    connect_agent(registry, 2, request_count=0)
    course = create_course(build_tournament([1, 2]), grace=0)
    assert plan_games(course) == []
    fake_time.seconds += DEADLINE_SECONDS
    assert get_slots(plan_games(course)) == ["0"]


def test_team_in_another_game_is_awaited_beyond_grace(registry, plan_games, fake_time):
    start_game(connect_teams(registry, 1, 2)[1])
    course = create_course(build_tournament([1, 2]))
    plan_games(course)
    fake_time.seconds += 10 * GRACE_SECONDS
    assert plan_games(course) == []


def test_blocked_game_delays_only_later_games_of_its_teams(registry, plan_games):
    start_game(connect_teams(registry, 1, 2, 3, 4, 5)[1])
    assert get_slots(plan_games(create_course(build_tournament([1, 2], [1, 3], [4, 5])))) == ["2"]


@pytest.mark.parametrize(
    ("kind", "hello_fields", "is_seated"),
    [
        ("qualifying", {"builtin": True}, False),
        ("scrimmage", {"builtin": True}, True),
        ("qualifying", {"competition": "other"}, False),
        ("qualifying", {"competition": "ads"}, True),
        ("qualifying", {"practice": True}, False),
    ],
)
def test_only_eligible_agent_is_seated(registry, plan_games, kind, hello_fields, is_seated):
    connect_agent(registry, 1)
    agent = connect_agent(registry, 2, **hello_fields)
    (spec,) = plan_games(create_course(build_tournament([1, 2], kind=kind), grace=0))
    assert spec.seats[1].agent is (agent if is_seated else None)


def test_withdrawn_team_is_replaced_without_grace_or_absence(registry, plan_games):
    connect_agent(registry, 1)
    (spec,) = plan_games(create_course(build_tournament([1, 2]), withdrawn_team_ids=[2]))
    assert spec.team_ids == [1]


def test_unattended_game_starts_last_and_only_while_some_team_is_available(registry, plan_games):
    course = create_course(build_tournament([2, 3], [1, None]), grace=0)
    assert plan_games(course) == []
    connect_agent(registry, 1)
    assert get_slots(plan_games(course)) == ["1"]
    course.stages[1].occupied_slots.add("1")
    assert plan_games(course, has_running_games=True) == []
    assert get_slots(plan_games(course)) == ["0"]


@pytest.mark.parametrize(
    ("points", "connected_team_ids", "grace", "is_outage"),
    [(POINTS, [1], 0, True), (POINTS, [1], 60, False), (POINTS, [1, 2], 0, False), (None, [1], 0, False)],
    ids=["majority missing", "within grace", "half missing", "not graded"],
)
def test_outage_needs_majority_missing_from_graded_stage(
    registry, points, connected_team_ids, grace, is_outage
):
    connect_teams(registry, *connected_team_ids)
    settings = {"points": points} if points else {}
    course = create_course(build_tournament([1, 2], [3, 4], **settings), grace=grace)
    assert (TournamentPlanner(course, course.stages[1], registry, {}, NOW).outage is not None) == is_outage


def test_team_without_remaining_game_is_not_part_of_outage(registry):
    connect_agent(registry, 1)
    course = create_course(build_tournament([1, 2], [3, 4], points=POINTS), grace=0)
    course.stages[1].occupied_slots.add("1")
    assert TournamentPlanner(course, course.stages[1], registry, {}, NOW).outage is None


def test_no_team_becomes_absent_while_outage_is_possible(registry, fake_time):
    connect_agent(registry, 1)
    course = create_course(build_tournament([1, 2], [3, 4], points=POINTS))
    last_seen = {2: fake_time.seconds - GRACE_SECONDS}  # teams 3 and 4 are still within their grace period
    planner = TournamentPlanner(course, course.stages[1], registry, last_seen, NOW)
    assert (planner.outage, list(planner.plan_games(Counter(), has_running_games=False))) == (None, [])


def test_cancelled_graded_game_waits_for_its_teams_and_then_excuses_them(registry, plan_games):
    connect_agent(registry, 1)
    course = create_course(build_tournament([1, 2], points=POINTS), grace=0)
    replay_deadline = NOW + timedelta(hours=1)
    course.stages[1].cancellations["0"] = Cancellation(NOW, replay_deadline, {1, 2})
    assert plan_games(course) == []
    (spec,) = plan_games(course, now=replay_deadline)
    assert [seat.is_excused for seat in spec.seats] == [False, True]


def test_only_cancelled_game_starts_after_closes(registry, plan_games):
    connect_agent(registry, request_count=2)
    course = create_course(build_tournament([1, None], [1, None], closes=NOW))
    course.stages[1].cancellations["1"] = Cancellation(NOW, NOW + timedelta(hours=1), {1})
    assert get_slots(plan_games(course)) == ["1"]


@pytest.mark.parametrize(("ranked_state", "uses_secret_rules"), [("waiting", False), ("closed", True)])
def test_scrimmage_omits_secret_rules_of_unfinished_ranked_stage(
    registry, plan_games, ranked_state, uses_secret_rules
):
    connect_agent(registry)
    stages = [
        build_tournament([1, None], name="s", kind="scrimmage"),
        build_tournament([1, 2], state=ranked_state),
    ]
    (spec,) = plan_games(create_course(*stages, rules={"instance": {"squashing": 0.5}}))
    assert ("instance" in spec.rules) == uses_secret_rules
