"""A term of submissions, from the roster to the grades, with a killed server and a killed Dask worker."""

from contextlib import closing

import psutil
from distributed import LocalCluster

from bidhall_games import verify
from harness.servers import ProcessServer
from harness.waiting import wait_until
from tests.support.assignments import HOMEWORK, SETTINGS, format_roster, get_time_from_now
from tests.support.confirmations import confirm_change
from tests.support.sandbox import LOOPBACK, require_sandbox
from tests.support.submissions import FULL_MARKS_SOURCE, ZERO_SOURCE, upload_source, wait_for_validation

STUDENTS = [f"s{number:02}" for number in range(23)]
RESUBMITTING_STUDENT, LATE_STUDENT, ZERO_STUDENT = STUDENTS[:3]
STAGES = [
    HOMEWORK | {"agents": "submitted", "games": 1, "late_days": 2, "late_penalty": 10},
    {"name": "ladder", "kind": "ladder", "games": 1},
    {
        "name": "final",
        "kind": "final",
        "agents": "submitted",
        "top": 4,
        "games": 1,
        "points": [[0, 5], [1, 5]],
    },
]


def save_competition(server, closes, **options):
    stages = [STAGES[0] | {"closes": closes}, *STAGES[1:]]
    server.create_competition(stages=stages, **SETTINGS | {"seats": 4}, **options)


def list_finished_games(server, stage):
    return list(server.admin.games("ads", stage=stage, status="finished"))


def submit_agents(server):
    """Submit for every team. One resubmits, one is late, and the others leave it to the deadline."""
    upload_source(server, RESUBMITTING_STUDENT, ZERO_SOURCE, assignment="hw")
    upload_source(server, RESUBMITTING_STUDENT, FULL_MARKS_SOURCE, assignment="hw")
    upload_source(server, ZERO_STUDENT, ZERO_SOURCE)
    for student in STUDENTS[3:]:
        upload_source(server, student, FULL_MARKS_SOURCE)
    confirm_change(save_competition, server, get_time_from_now(0), update=True)
    return upload_source(server, LATE_STUDENT, FULL_MARKS_SOURCE, assignment="hw")


def test_term_survives_killed_server_and_worker(tmp_path, database):
    require_sandbox()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        closing(ProcessServer(tmp_path, database, "--cluster", cluster.scheduler_address)) as server,
    ):
        server.import_roster(format_roster({student: f"Team {student}" for student in STUDENTS}))
        save_competition(server, get_time_from_now(3600))
        server.post_to_stage("hw", "start")
        late_submission = wait_for_validation(server, submit_agents(server))
        assert (late_submission["attempt"], late_submission["late_days"]) == (1, 1)

        wait_until(lambda: len(list_finished_games(server, "hw")) >= 4)
        server.kill_process()
        server.start_process()
        wait_until(lambda: list(server.admin.games(status="running")))
        psutil.Process(next(iter(cluster.workers.values())).pid).kill()
        wait_until(lambda: len(list_finished_games(server, "hw")) >= len(STUDENTS) + 1)
        server.post_to_stage("hw", "close")
        server.wait_until_closed("hw")

        server.post_to_stage("ladder", "start")
        wait_until(lambda: all(row["games"] for row in server.admin.standings("ads", "ladder")))
        server.post_to_stage("ladder", "close")
        assert len(server.wait_until_closed("ladder")) == len(STUDENTS)
        server.post_to_stage("final", "start")
        assert len(server.wait_until_closed("final")) == 4

        assert server.get_grades("hw") == dict.fromkeys(STUDENTS, 80) | {LATE_STUDENT: 72, ZERO_STUDENT: 0}
        assert list(server.get_grades("final").values()).count(5) == 4
        assert len(list_finished_games(server, "hw")) == len(STUDENTS) + 1
        assert [each["status"] for each in server.admin.get("/submissions")] == ["accepted"] * 24
        for game in server.admin.games(status="finished"):
            assert verify(server.get_record(game["id"])) == []
