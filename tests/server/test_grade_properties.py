"""Random sequences of play and staff actions, against a model of the grading rules."""

import random
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from bidhall.errors import ApiError, ConnectError
from harness.servers import ThreadServer
from harness.waiting import wait_until
from tests.support.assignments import (
    HOMEWORK,
    FullMarksAgent,
    ZeroAgent,
    format_roster,
    open_homework,
    save_homework,
)

STEP_COUNT = 120
GAME_COUNT = HOMEWORK["games"]
ATTEMPT_LIMIT = 3


@dataclass
class ModelAttempt:
    games: list = field(default_factory=lambda: [None] * GAME_COUNT)
    """For each slot, None or the id and percentage of its game."""
    voided_slots: set = field(default_factory=set)
    can_replay: bool = False
    members_at_completion: set | None = None
    members_at_expiry: set = field(default_factory=set)

    @property
    def is_complete(self):
        return all(self.games)

    def compute_points(self):
        counted = [
            game[1] if game else 0
            for slot, game in enumerate(self.games)
            if game or slot not in self.voided_slots
        ]
        return round(0.8 * sum(counted) / len(counted), 2) if counted else None


@dataclass(eq=False)
class ModelTeam:
    name: str
    inherited_count: int = 0
    attempts: list = field(default_factory=list)

    def count_used_attempts(self):
        return self.inherited_count + sum(attempt.is_complete for attempt in self.attempts)


class CourseMachine:
    """Applies each action both to a real server and to a model that shares no code with it."""

    def __init__(self, data_directory, database, rng):
        self.server_arguments, self.rng = (data_directory, database), rng
        self.server = ThreadServer(*self.server_arguments)
        self.teams = [ModelTeam(f"T{number}") for number in range(3)]
        self.teams_by_student = {student: self.teams[index % 3] for index, student in enumerate("abcdef")}
        self.teams_at_close = None
        self.is_window_open, self.is_closed = True, False
        self.listed_losses, self.loss_count, self.name_count = {}, 0, 3
        self.server.import_roster(self.format_roster())
        open_homework(self.server, closes="2098-01-01")

    def close(self):
        self.server.close()

    def format_roster(self):
        return format_roster({student: team.name for student, team in self.teams_by_student.items()})

    def get_members(self, team):
        return {student for student, own_team in self.teams_by_student.items() if own_team is team}

    def create_name(self):
        self.name_count += 1
        return f"T{self.name_count}"

    def send_confirmed(self, send_request, *arguments, **body):
        """Send a change, confirming it if asked, and record the losses that the server listed."""
        try:
            send_request(*arguments, **body)
        except ApiError as error:
            assert error.confirmation, error
            self.listed_losses |= {loss["student_id"]: loss["after"] for loss in error.confirmation["losses"]}
            send_request(*arguments, **body, confirm=error.confirmation["code"])

    def play_games(self):
        student = self.rng.choice(sorted(self.teams_by_student))
        team = self.teams_by_student[student]
        playable = [
            each
            for each in team.attempts
            if not each.is_complete and (self.is_window_open or each.can_replay)
        ]
        if not playable and self.is_window_open and team.inherited_count + len(team.attempts) < ATTEMPT_LIMIT:
            playable = [ModelAttempt()]
        agent, percentage = self.rng.choice([(FullMarksAgent, 100), (ZeroAgent, 0)])
        if self.is_closed or not playable:
            with pytest.raises(ConnectError):
                self.server.play_attempt(student, agent)
            return
        attempt = playable[0]
        if not any(each is attempt for each in team.attempts):
            team.attempts.append(attempt)
        for result in self.server.play_attempt(student, agent, games=self.rng.randint(1, GAME_COUNT)):
            attempt.games[attempt.games.index(None)] = (result.game_id, percentage)
        was_played = all(game or slot in attempt.voided_slots for slot, game in enumerate(attempt.games))
        if was_played and attempt.members_at_completion is None:
            attempt.members_at_completion = self.get_members(team)

    def move_student(self):
        student = self.rng.choice("abcdef")
        old_team = self.teams_by_student.get(student)
        team = self.rng.choice([*self.teams, None])
        if team is None and old_team and self.get_members(old_team) == {student}:
            old_team.name = self.create_name()  # the same members under a new name
        else:
            if team is None:
                self.teams.append(team := ModelTeam(self.create_name()))
            if old_team and not self.get_members(team):
                team.inherited_count += max(0, old_team.count_used_attempts() - team.count_used_attempts())
            self.teams_by_student[student] = team
        self.send_confirmed(self.server.import_roster, self.format_roster())

    def drop_student(self):
        if len(self.teams_by_student) > 3:
            del self.teams_by_student[self.rng.choice(sorted(self.teams_by_student))]
            self.send_confirmed(self.server.import_roster, self.format_roster(), drop_missing=True)

    def rename_team(self):
        team = self.rng.choice(list(self.teams_by_student.values()))
        old_name, team.name = team.name, self.create_name()
        if self.rng.random() < 0.5:
            self.server.admin.post("/teams/rename", team=old_name, name=team.name)
        else:
            self.server.import_roster(self.format_roster())

    def void_game(self):
        slots = [
            (each, slot)
            for team in self.teams
            for each in team.attempts
            for slot in range(GAME_COUNT)
            if each.games[slot]
        ]
        if not slots:
            return
        attempt, slot = self.rng.choice(slots)
        if self.is_closed:
            self.send_confirmed(self.server.post_to_stage, "hw", "reopen", reason="an appeal")
        self.send_confirmed(
            self.server.admin.post, f"/games/{attempt.games[slot][0]}/void", reason="an appeal"
        )
        if self.is_closed:
            self.send_confirmed(self.server.post_to_stage, "hw", "resume")
        attempt.games[slot], attempt.can_replay, self.is_closed = None, True, False
        attempt.voided_slots.add(slot)

    def update_closes(self):
        if self.is_closed and self.is_window_open:
            self.send_confirmed(self.server.post_to_stage, "hw", "reopen", reason="closed too early")
            self.send_confirmed(self.server.post_to_stage, "hw", "resume")
        else:
            self.is_window_open = not self.is_window_open
            closes = "2098-01-01" if self.is_window_open else "2020-01-01"
            self.send_confirmed(save_homework, self.server, update=True, closes=closes)
            self.teams_at_close = None if self.is_closed else self.teams_at_close
        self.is_closed = False

    def close_stage(self):
        if not self.is_closed:
            self.send_confirmed(self.server.post_to_stage, "hw", "close")
            self.freeze_model()

    def restart_server(self):
        old_server = self.server
        old_server.stop_serving()
        old_server.cleanup.close()
        self.server = ThreadServer(*self.server_arguments, token=old_server.token)
        self.server.tokens = old_server.tokens

    def freeze_model(self):
        self.is_closed, self.teams_at_close = True, self.teams_at_close or dict(self.teams_by_student)
        for team in self.teams:
            for attempt in team.attempts:
                if attempt.can_replay:
                    attempt.members_at_expiry = self.get_members(team)
                attempt.can_replay = False
        self.members_at_close = {team: self.get_members(team) for team in self.teams}

    def wait_until_settled(self):
        is_replay_pending = any(
            each.can_replay and not each.is_complete for team in self.teams for each in team.attempts
        )
        if not self.is_closed and not self.is_window_open and not is_replay_pending:
            self.freeze_model()
        expected_state = "closed" if self.is_closed else "running"
        wait_until(lambda: self.server.get_stage("hw")["state"] == expected_state)

    def compute_expected_points(self, student):
        own_team = (self.teams_at_close or self.teams_by_student).get(student)
        points = []
        for team in self.teams:
            is_entered = team.attempts or (
                self.members_at_close.get(team) if self.is_closed else self.get_members(team)
            )
            for attempt in team.attempts or ([ModelAttempt()] if is_entered else []):
                is_final = (
                    attempt.is_complete or self.is_closed or not (self.is_window_open or attempt.can_replay)
                )
                credited = attempt.members_at_completion
                if credited is None:
                    closed_early = self.is_closed and self.is_window_open
                    credited = self.members_at_close[team] if closed_early else attempt.members_at_expiry
                if is_final and (team is own_team or student in credited):
                    points.append(attempt.compute_points())
        return max((value for value in points if value is not None), default=None)

    def run_step(self):
        grades_before, self.listed_losses = self.server.get_grades("hw"), {}
        weights = {
            self.play_games: 12,
            self.move_student: 6,
            self.void_game: 4,
            self.update_closes: 2 if self.is_window_open and not self.is_closed else 10,
            self.rename_team: 2,
            self.drop_student: 1,
            self.close_stage: 1,
            self.restart_server: 0.5,
        }
        (action,) = self.rng.choices(list(weights), list(weights.values()))
        action()
        self.wait_until_settled()
        grades_after = self.server.get_grades("hw")
        assert grades_after == {
            student: self.compute_expected_points(student) for student in self.teams_by_student
        }, action.__name__
        for student, points in grades_before.items():
            if (grades_after.get(student) or 0) < (points or 0):
                self.loss_count += 1
                assert student in self.listed_losses, action.__name__
                assert (grades_after.get(student) or 0) >= (self.listed_losses[student] or 0), action.__name__


@pytest.mark.parametrize("seed", range(3))
def test_points_equal_recount_and_fall_only_when_listed_and_confirmed(tmp_path, database, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(f"{seed} {database is None}")
    with closing(CourseMachine(tmp_path, database, rng)) as machine:
        for _ in range(STEP_COUNT):
            machine.run_step()
        assert machine.loss_count > 0
