"""The late period of a connected assignment."""

from datetime import timedelta

import pytest

from harness.waiting import TIMEOUT_SECONDS
from tests.support.assignments import (
    FullMarksAgent,
    ZeroAgent,
    format_roster,
    get_time_from_now,
    save_homework,
)
from tests.support.confirmations import confirm_change

DAY_SECONDS = timedelta(days=1).total_seconds()


def open_overdue_homework(server, seconds_after_due):
    """Open an assignment that loses 10% a day, and return its settings."""
    settings = {"closes": get_time_from_now(-seconds_after_due), "late_days": 3, "late_penalty": 10}
    confirm_change(save_homework, server, **settings)
    server.post_to_stage("hw", "start")
    return settings


@pytest.mark.parametrize(("days_after_due", "expected_points"), [(0.5, 72), (1.5, 64)])
def test_each_started_day_costs_penalty(sqlite_server, days_after_due, expected_points):
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    open_overdue_homework(sqlite_server, days_after_due * DAY_SECONDS)
    future = sqlite_server.connect_agent("a", FullMarksAgent, assignment="hw")
    future.result(TIMEOUT_SECONDS)
    assert sqlite_server.get_grades("hw") == {"a": expected_points}
    assert any("past its due time" in message for message in future.messages)


def test_extension_moves_due_time_and_worse_attempt_lowers_nothing(sqlite_server):
    sqlite_server.import_roster(format_roster({"a": "Alpha", "b": "Beta"}))
    open_overdue_homework(sqlite_server, 60)
    until = get_time_from_now(DAY_SECONDS).isoformat()
    sqlite_server.post_to_stage("hw", "extensions", team="Alpha", until=until, reason="ill")
    for student in "ab":
        sqlite_server.play_attempt(student, FullMarksAgent)
    sqlite_server.play_attempt("b", ZeroAgent)
    assert sqlite_server.get_grades("hw") == {"a": 80, "b": 72}


def test_higher_penalty_needs_confirmation(sqlite_server):
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    settings = open_overdue_homework(sqlite_server, 60)
    sqlite_server.play_attempt("a", FullMarksAgent)
    confirm_change(save_homework, sqlite_server, update=True, **settings | {"late_penalty": 50})
    assert sqlite_server.get_grades("hw") == {"a": 40}
