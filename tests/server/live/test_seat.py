"""A remote seat's deadlines, missed turns and resent frames."""

import math

import pytest

from bidhall.protocol import Aborted, End, Pass, Refused, Start, Turn
from bidhall.timing import FREE_SECONDS
from bidhall_server.live.seat import (
    DEADLINE_SLACK_SECONDS,
    MAX_RECORDED_AGENT_FILES,
    MAX_SILENT_TURNS,
    RECONNECT_SECONDS,
)
from tests.server.live.fakes import PAYLOAD, FakeGame, connect_agent, create_seat, start_game


@pytest.fixture
def agent(registry):
    return connect_agent(registry, agent="first.py")


def forfeit_turns(seat, fake_time, turn_count):
    """Let `turn_count` turns time out, and return the last `MissedTurn`."""
    for turn in range(turn_count):
        seat.start_turn(turn, PAYLOAD)
        fake_time.seconds = seat.get_wait_deadline()
        missed_turn = seat.forfeit_turn()
    return missed_turn


def test_seat_consumes_one_request(agent):
    seat = create_seat(agent, game_id=4)
    assert (agent.requested_game_count, agent.seats) == (0, {4: seat})


def test_answer_is_accepted_once_and_only_for_open_turn(agent, fake_time):
    seat = start_game(agent)
    seat.start_turn(3, PAYLOAD)
    assert (agent.connection.frames[-1], seat.state) == (Turn(1, 3, 10.0, PAYLOAD), "thinking")
    fake_time.seconds += 2
    assert [seat.accept_answer(turn) for turn in (2, 4, 3, 3)] == [None, None, 2, None]
    assert (seat.state, seat.answered_turn) == ("answered", 3)


@pytest.mark.parametrize(("slack_fraction", "is_accepted"), [(0.9, True), (1.1, False)])
def test_answer_is_accepted_until_deadline_plus_slack(agent, fake_time, slack_fraction, is_accepted):
    seat = start_game(agent)
    seat.start_turn(0, PAYLOAD)
    fake_time.seconds += 10 + slack_fraction * DEADLINE_SLACK_SECONDS
    assert (seat.accept_answer(0) is not None) == is_accepted


def test_time_bank_pays_for_thinking_beyond_free_seconds(agent, fake_time):
    seat = start_game(agent, bank=3)
    seat.start_turn(0, PAYLOAD)
    fake_time.seconds += FREE_SECONDS + 2
    seat.accept_answer(0)
    seat.start_turn(1, PAYLOAD)
    assert [frame.seconds for frame in agent.connection.frames[-2:]] == [FREE_SECONDS + 3, FREE_SECONDS + 1]


@pytest.mark.parametrize(
    ("bank", "allowed_seconds", "cause"),
    [(100, 10, "within 10 s"), (1, 1 + FREE_SECONDS, "all that its time bank allowed")],
)
def test_late_turn_reports_its_limit(agent, fake_time, bank, allowed_seconds, cause):
    seat = start_game(agent, bank=bank)
    missed_turn = forfeit_turns(seat, fake_time, 1)
    assert (missed_turn.kind, seat.state, seat.open_turn) == ("late", "late", None)
    assert missed_turn.cause.endswith(cause)
    assert missed_turn.seconds == pytest.approx(allowed_seconds + DEADLINE_SLACK_SECONDS)


def test_silent_seat_is_not_awaited_until_it_answers(agent, fake_time):
    seat = start_game(agent)
    forfeit_turns(seat, fake_time, MAX_SILENT_TURNS - 1)
    assert not seat.is_unresponsive
    forfeit_turns(seat, fake_time, 1)
    assert seat.is_unresponsive
    seat.start_turn(5, PAYLOAD)
    assert seat.get_wait_deadline() == fake_time.seconds
    missed_turn = seat.forfeit_turn()
    assert "not waited for" in missed_turn.cause
    assert math.isnan(missed_turn.seconds)

    seat.start_turn(6, PAYLOAD)
    assert seat.accept_answer(5) is None
    assert seat.get_wait_deadline() == pytest.approx(fake_time.seconds + 10 + DEADLINE_SLACK_SECONDS)


def test_disconnected_seat_is_awaited_until_reconnect_timeout(agent, fake_time):
    seat = start_game(agent)
    agent.detach_connection(agent.connection)
    assert (seat.state, seat.is_unresponsive) == ("away", False)
    fake_time.seconds += RECONNECT_SECONDS - 1
    seat.start_turn(0, PAYLOAD)
    assert seat.get_wait_deadline() == fake_time.seconds + 1
    assert (seat.forfeit_turn().kind, seat.is_unresponsive) == ("away", True)


def test_assignment_seat_is_awaited_until_time_bank_is_empty(agent, fake_time):
    seat = start_game(agent, bank=45, waits_for_time_bank=True)
    agent.detach_connection(agent.connection)
    start_time = fake_time.seconds
    forfeit_turns(seat, fake_time, 5)
    assert fake_time.seconds - start_time == pytest.approx(45 + 5 * (FREE_SECONDS + DEADLINE_SLACK_SECONDS))
    seat.start_turn(5, PAYLOAD)
    assert seat.get_wait_deadline() == fake_time.seconds


def test_reconnection_makes_silent_seat_awaited_again(registry, agent, fake_time):
    seat = start_game(agent)
    forfeit_turns(seat, fake_time, MAX_SILENT_TURNS)
    seat.start_turn(MAX_SILENT_TURNS, PAYLOAD)
    connect_agent(registry)
    assert (seat.state, seat.get_wait_deadline() > fake_time.seconds + 10) == ("thinking", True)


def test_game_receives_answers_and_connection_changes(registry, agent):
    seat = start_game(agent, game=(game := FakeGame()))
    seat.handle_answer(Pass(1, 0))
    agent.detach_connection(agent.connection)
    connect_agent(registry)
    assert (game.answers, game.timer_update_count) == ([(seat, Pass(1, 0))], 2)


def test_agent_files_are_recorded_in_order_up_to_limit(registry, agent):
    seat = start_game(agent)
    names = ["first.py", *(f"{index}.py" for index in range(MAX_RECORDED_AGENT_FILES))]
    for name in names:
        connect_agent(registry, agent=name)
    assert [name for name, _ in seat.agent_files] == names[:MAX_RECORDED_AGENT_FILES]


START, REFUSAL = Start(1, "ads", None, "practice", PAYLOAD), Refused(1, 0, "late")
CLOSED_TURNS, OPEN_TURN = [Turn(1, turn, 0.0, PAYLOAD) for turn in (0, 1)], Turn(1, 2, 6.0, PAYLOAD)


@pytest.mark.parametrize(
    ("resume", "expected"),
    [
        ({}, [START, CLOSED_TURNS[0], REFUSAL, CLOSED_TURNS[1], OPEN_TURN]),
        ({1: -1}, [CLOSED_TURNS[0], REFUSAL, CLOSED_TURNS[1], OPEN_TURN]),
        ({1: 0}, [REFUSAL, CLOSED_TURNS[1], OPEN_TURN]),
        ({1: 1}, [OPEN_TURN]),
        ({1: 2}, [OPEN_TURN]),
    ],
)
def test_reconnection_receives_missed_frames_and_remaining_time(registry, agent, fake_time, resume, expected):
    seat = start_game(agent)
    forfeit_turns(seat, fake_time, 1)
    seat.send_frame(REFUSAL)
    seat.start_turn(1, PAYLOAD)
    seat.accept_answer(1)
    seat.start_turn(2, PAYLOAD)
    fake_time.seconds += 4
    assert connect_agent(registry, resume=resume).connection.frames[1:] == expected


def test_release_sends_last_frame_and_keeps_seat_for_resumption(agent):
    seat = start_game(agent)
    seat.release_agent(End(1, PAYLOAD))
    assert agent.connection.frames[-1] == End(1, PAYLOAD)
    assert (agent.seats, agent.ended_seats, agent.requested_game_count) == ({}, {1: seat}, 0)


@pytest.mark.parametrize(("is_connected", "request_count"), [(True, 1), (False, 0)])
def test_abort_before_start_frame_restores_request_of_connected_agent(agent, is_connected, request_count):
    seat, connection = create_seat(agent), agent.connection
    if not is_connected:
        agent.detach_connection(connection)
    seat.release_agent(Aborted(1, "the staff aborted it"))
    assert (len(connection.frames), agent.ended_seats, agent.requested_game_count) == (1, {}, request_count)
