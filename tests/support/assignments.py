"""A fast assignment whose scores a test can choose: one round of winner determination."""

from datetime import UTC, datetime, timedelta

from bidhall.winner_determination import Allocation
from bidhall.winner_determination.starter import Starter

GAME = "winner-determination"
SETTINGS = {"game": GAME, "seats": 1, "time_zone": "UTC", "rules": {"rounds": 1, "goods": 8, "bids": 10}}
HOMEWORK = {
    "name": "hw",
    "kind": "assignment",
    "games": 2,
    "reference": "starter",
    "points": [[0, 0], [100, 80]],
}


class FullMarksAgent(Starter):
    """Plays as the reference does, so each game counts 100%."""


class ZeroAgent(Starter):
    """Accepts no bid, so each game counts 0%."""

    def act(self, turn):
        return Allocation([])


def get_time_from_now(seconds):
    return datetime.now(UTC) + timedelta(seconds=seconds)


def save_homework(server, *, update=False, confirm="", **stage_settings):
    """Create or update the competition "ads", whose one stage is `HOMEWORK` with `stage_settings`."""
    return server.create_competition(
        update=update, confirm=confirm, stages=[HOMEWORK | stage_settings], **SETTINGS
    )


def open_homework(server, **stage_settings):
    save_homework(server, **stage_settings)
    server.post_to_stage("hw", "start")


def format_roster(teams_by_student):
    rows = (f"{student},Name {student.upper()},{team}" for student, team in teams_by_student.items())
    return "\n".join(["Student ID,Name,Team", *rows])
