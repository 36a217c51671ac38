"""A whole course, from the roster to the grades, run once for each database through the admin commands."""

import subprocess
import time
from collections import defaultdict
from contextlib import chdir, closing, nullcontext
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from bidhall import load_agent
from bidhall.errors import ApiError
from bidhall_games import play, verify
from harness.agents import FixedBidAgent
from harness.servers import ProcessServer, build_command, parse_csv
from harness.tcp_proxy import TcpProxy
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.conftest import new_postgresql

COMPETITION = """
name = "ads"
deadline = 3
time_bank = 2
grace = 8
[rules]
days = 4
[[stages]]
name = "homework"
kind = "assignment"
games = 2
reference = "starter"
points = [[0, 0], [200, 100]]
[[stages]]
name = "qualifying"
kind = "qualifying"
games = 4
[[stages]]
name = "final"
kind = "final"
top = 8
games = 4
points = [[0, 1], [100000, 10]]
"""
STAGES = ("homework", "qualifying", "final")
TEAMS = ["Absent", "Crashes", "Slow", "Reconnects", "=1+1", "Ünïcode 队", *(f"Team {n}" for n in range(17))]


class RaisingAgent(FixedBidAgent):
    def act(self, turn):
        return super().act(turn) if turn.day == 0 else 1 / 0


class SlowAgent(FixedBidAgent):
    def act(self, turn):
        if turn.day == 1:
            time.sleep(2.6)
        return super().act(turn)


def create_agents(proxy):
    """Return the agent of every team except "Absent"."""

    class DisconnectingAgent(FixedBidAgent):
        def act(self, turn):
            if turn.day == 2:
                proxy.close_connections()
            return super().act(turn)

    agents = {"Crashes": RaisingAgent, "Slow": SlowAgent, "Reconnects": DisconnectingAgent}
    for index, team in enumerate(TEAMS[4:]):
        agents[team] = load_agent(None, FixedBidAgent).copy_with_values({"amount": 0.5 + index / 40})
    return agents


class CourseRun:
    """Runs the steps of a course on `server`, and keeps their outcomes as attributes for the tests."""

    def __init__(self, server):
        self.server, self._proxy = server, TcpProxy(server)
        self._agents = create_agents(self._proxy)

    def import_roster(self):
        rows = [
            f"{team},00{team_index}{index},Student {letter},s{team_index}.{index}@example.edu"
            for team_index, team in enumerate(TEAMS)
            for index, letter in enumerate("ab")
        ]
        Path("roster.csv").write_text("\n".join(["Group,Student ID,Name,Email", *rows]), encoding="utf-8")
        self._run_admin("roster", "roster.csv", "--yes")
        self.connect_lines = parse_csv(Path("connect-lines.csv").read_bytes())
        self.server.tokens = {line["Team"].lstrip("'"): line["Token"] for line in self.connect_lines}

    def create_competition(self):
        Path("ads.toml").write_text(COMPETITION)
        self._run_admin("create", "ads.toml")
        self.practice_results = self.server.connect_agent("Team 0", practice=True).result(TIMEOUT_SECONDS)
        for team in self._agents:
            self._connect_team(team)

    def play_homework(self):
        self._run_admin("start", "ads", "homework")
        attempts = {team: self._connect_team(team, assignment="homework") for team in self._agents}
        self.agent_error = attempts["Crashes"].exception(TIMEOUT_SECONDS)
        self._connect_team("Crashes", assignment="homework")
        wait_until(lambda: sum(row["games"] for row in self.server.admin.standings("ads", "homework")) == 44)
        with pytest.raises(ApiError) as error_info:
            self.server.post_to_stage("homework", "close")
        self.close_error = error_info.value
        self._run_admin("close", "ads", "homework", "--confirm", self.close_error.confirmation["code"])

    def play_qualifying_with_kill(self):
        admin = self.server.admin
        self._run_admin("start", "ads", "qualifying")
        wait_until(lambda: len(list(admin.games("ads", stage="qualifying", status="finished"))) >= 2)
        wait_until(self._is_slow_agent_thinking)  # so that the kill interrupts a game
        self.game_ids_before_kill = {game["id"] for game in admin.games(status="finished")}
        self.server.kill_process()
        self.server.start_process()
        self.server.wait_until_closed("qualifying")
        self.game_ids_after_qualifying = {game["id"] for game in admin.games(status="finished")}

    def play_final(self):
        self._run_admin("start", "ads", "final")
        self.standings = {stage: self.server.wait_until_closed(stage) for stage in STAGES}

    def export_grades(self):
        self._run_admin("grades", "ads", "--out", "grades.csv")
        self.grades = {row["Student ID"]: row for row in parse_csv(Path("grades.csv").read_bytes())}

    def _run_admin(self, *arguments):
        command = build_command(
            "admin", *arguments, "--server", self.server.url, "--token", self.server.token
        )
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT_SECONDS)

    def _connect_team(self, team, **options):
        url = self._proxy.url if team == "Reconnects" else self.server.url
        return self.server.connect_agent(team, self._agents[team], server=url, **options)

    def _is_slow_agent_thinking(self):
        return any(
            not seat["absent"] and seat["name"] == "Slow" and game["turn"] == 1
            for game in self.server.admin.games(status="running")
            for seat in game["seats"]
        )


@pytest.fixture(scope="module", params=[nullcontext, new_postgresql], ids=["sqlite", "postgresql"])
def course(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    with chdir(directory), request.param() as database, closing(ProcessServer(directory, database)) as server:
        run = CourseRun(server)
        run.import_roster()
        run.create_competition()
        run.play_homework()
        run.play_qualifying_with_kill()
        run.play_final()
        run.export_grades()
        yield run


def compute_percentage(record, seat):
    """Return the score of `seat` as a percentage of what the starter scores there."""
    agents = [player.name if player.house else "starter" for player in record.players]
    reference = play("ad-auctions", agents, record.seed, record.rules, roles=record.roles).scores[seat]
    score = record.scores[seat]
    if reference <= 0:
        return 200 if score > 0 else 100
    return 100 * min(2, max(0, score) / reference)


def compute_means(server, stage):
    """Return each team's mean counted score, computed from the verified records alone."""
    counted_scores = defaultdict(list)
    for game in server.admin.games("ads", stage=stage, status="finished"):
        record = server.get_record(game["id"])
        assert verify(record) == []
        for seat, player in enumerate(record.players):
            if player.stands_in_for:
                counted_scores[player.stands_in_for].append(0)
            elif not player.house and stage == "homework":
                counted_scores[player.name].append(compute_percentage(record, seat))
            elif not player.house:
                counted_scores[player.name].append(max(0, record.scores[seat]))
    return {team: fmean(scores) for team, scores in counted_scores.items()}


def test_roster_import_writes_working_connect_lines(course):
    line = course.connect_lines[0]
    assert (
        line["Command"] == f"bidhall connect my_agent.py --server {course.server.url} --token {line['Token']}"
    )
    assert len(course.practice_results) == 1


def test_agent_that_raises_stops_its_attempt(course):
    assert "act raised ZeroDivisionError" in str(course.agent_error)


def test_closing_homework_early_warns_about_absent_team(course):
    assert "would count 0: Absent" in str(course.close_error)


def test_kill_keeps_finished_games_and_replays_running_ones(course):
    assert course.game_ids_before_kill < course.game_ids_after_qualifying
    assert next(course.server.admin.games(status="aborted"))["reason"] == "the server stopped"
    game_counts = {team: row["games"] for team, row in course.standings["qualifying"].items()}
    assert game_counts == dict.fromkeys(TEAMS, 4) | {"Absent": 0}


def test_standings_show_absences_and_missed_turns(course):
    standings = course.standings["qualifying"]
    assert list(standings)[-1] == "Absent"
    assert standings["Crashes"]["missed_turns"] == 12
    assert standings["Slow"]["missed_turns"] >= 4


def test_final_takes_top_teams_of_qualifying(course):
    assert set(course.standings["final"]) == set(list(course.standings["qualifying"])[:8])


@pytest.mark.parametrize("stage", STAGES)
def test_standings_match_records(course, stage):
    expected = compute_means(course.server, stage)
    if stage == "homework":
        expected = {"Absent": 0} | expected
    assert {team: row["mean"] for team, row in course.standings[stage].items()} == pytest.approx(expected)


def test_grades_follow_points_curves(course):
    homework, final = course.standings["homework"], course.standings["final"]
    assert len(course.grades) == 46
    for team_index, team in enumerate(TEAMS):
        row = course.grades[f"00{team_index}1"]
        assert float(row["ads homework"]) == pytest.approx(homework[team]["mean"] / 2, abs=0.006)
        final_points = np.interp(final[team]["mean"], [0, 100_000], [1, 10]) if team in final else 0
        assert float(row["ads final"] or 0) == pytest.approx(final_points, abs=0.006)
