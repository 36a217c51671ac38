"""Replacing, resuming and expiring the agents in the registry."""

import pytest

from bidhall.protocol import MAX_AT_ONCE, Aborted, Attempt, End, Goodbye, Start, Welcome
from bidhall_server.live.agent_registry import RETENTION_SECONDS
from tests.server.live.fakes import PAYLOAD, FakeConnection, connect_agent, start_game


def get_frame_types(connection):
    return [type(frame) for frame in connection.frames]


def test_connection_receives_welcome_and_then_progress(registry):
    progress = Attempt("ads", "hw", attempt=1, attempts=3, games=2, games_left=2)
    agent = connect_agent(registry, assignment_id=7, progress=progress)
    assert agent.connection.frames == [Welcome("T1", []), progress]
    assert (registry.find_agent(agent.key), agent.progress) == (agent, progress)


def test_other_team_assignment_or_practice_process_is_separate_agent(registry):
    agents = [
        connect_agent(registry),
        connect_agent(registry, team_id=2),
        connect_agent(registry, assignment_id=7),
        connect_agent(registry, practice=True, process="a"),
        connect_agent(registry, practice=True, process="b"),
    ]
    assert list(registry) == agents
    assert [get_frame_types(agent.connection) for agent in agents] == [[Welcome]] * 5


def test_new_connection_replaces_old_one_and_resets_its_state(registry):
    agent = connect_agent(registry, request_count=2, process="old")
    old_connection, agent.is_silent = agent.connection, True
    assert connect_agent(registry, request_count=0, process="new") is agent
    assert old_connection.frames[-1].cause == "replaced"
    assert (agent.hello.process, agent.requested_game_count, agent.is_silent) == ("new", 0, False)


def test_closing_replaced_connection_does_not_detach_new_one(registry):
    old_connection = connect_agent(registry, process="old").connection
    agent = connect_agent(registry, process="new")
    agent.detach_connection(old_connection)
    assert (agent.connection.hello.process, agent.requested_game_count) == ("new", 1)


def test_replaced_process_is_rejected_only_while_its_successor_is_connected(registry):
    connect_agent(registry, process="old")
    agent = connect_agent(registry, process="new")
    registry.register_connection(agent.key, rejected := FakeConnection(process="old"))
    assert (get_frame_types(rejected), agent.hello.process) == ([Goodbye], "new")
    agent.detach_connection(agent.connection)
    registry.register_connection(agent.key, accepted := FakeConnection(process="old"))
    assert agent.connection is accepted


def test_same_process_can_reconnect_repeatedly(registry):
    agent = connect_agent(registry, process="same")
    for _ in range(2):
        registry.register_connection(agent.key, connection := FakeConnection(process="same"))
        assert agent.connection is connection


@pytest.mark.parametrize(("is_ranked", "frame_types"), [(True, [Goodbye]), (False, [Welcome, Start])])
def test_builtin_agent_takes_over_only_unranked_games(registry, is_ranked, frame_types):
    agent = connect_agent(registry)
    start_game(agent, is_ranked=is_ranked)
    registry.register_connection(agent.key, connection := FakeConnection(builtin=True))
    assert get_frame_types(connection) == frame_types
    assert (agent.connection is connection) != is_ranked


def test_reconnection_resumes_running_ended_and_unknown_games(registry):
    agent = connect_agent(registry, request_count=2)
    start_game(agent, 1).release_agent(End(1, PAYLOAD))
    start_game(agent, 2)
    registry.register_connection(agent.key, connection := FakeConnection(resume={1: -1, 2: -1, 3: 5}))
    assert connection.frames == [
        Welcome("T1", [2]),
        End(1, PAYLOAD),
        Aborted(3, "the server is no longer running it"),
    ]


def test_request_acknowledges_oldest_ended_game(registry):
    agent = connect_agent(registry, request_count=2)
    for game_id in (1, 2):
        start_game(agent, game_id).release_agent(End(game_id, PAYLOAD))
    agent.request_game()
    assert list(agent.ended_seats) == [2]


def test_requests_plus_running_games_are_limited(registry):
    agent = connect_agent(registry)
    start_game(agent)
    for _ in range(2 * MAX_AT_ONCE):
        agent.request_game()
    assert agent.requested_game_count == MAX_AT_ONCE - 1


def test_close_connection_sends_reason_and_cancels_requests(registry):
    agent = connect_agent(registry)
    connection = agent.connection
    agent.close_connection("token", "revoked")
    assert connection.frames[-1] == Goodbye("token", "revoked")
    assert (agent.connection, agent.requested_game_count) == (None, 0)


def test_only_disconnected_agent_without_game_expires(registry, fake_time):
    connected, playing, idle = (connect_agent(registry, team_id) for team_id in (1, 2, 3))
    start_game(playing)
    fake_time.seconds += 100
    for agent in (playing, idle):
        agent.detach_connection(agent.connection)
    fake_time.seconds += RETENTION_SECONDS - 1
    registry.remove_expired_agents()
    assert list(registry) == [connected, playing, idle]
    fake_time.seconds += 2
    registry.remove_expired_agents()
    assert list(registry) == [connected, playing]


def test_practice_agent_expires_immediately_unless_result_is_unacknowledged(registry):
    idle, finished = (connect_agent(registry, practice=True, process=process) for process in "ab")
    start_game(finished).release_agent(End(1, PAYLOAD))
    for agent in (idle, finished):
        agent.detach_connection(agent.connection)
    registry.remove_expired_agents()
    assert list(registry) == [finished]
