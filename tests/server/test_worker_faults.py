"""What the server does when its workers or their sandbox fail, and how much of a ladder it stores."""

from concurrent.futures import Future
from contextlib import closing
from datetime import timedelta

import pytest

from bidhall.errors import ApiError
from bidhall_server.course.stages import ladder, submitted_assignment
from bidhall_server.live import scheduler
from bidhall_workers.errors import WorkerError
from bidhall_workers.game_job import play_game_job
from bidhall_workers.job_runner import JobRunner
from bidhall_workers.sandbox import SandboxConfig
from harness.servers import ThreadServer
from harness.waiting import wait_until
from tests.support.assignments import SETTINGS, format_roster, open_homework, save_homework
from tests.support.sandbox import require_sandbox
from tests.support.submissions import FULL_MARKS_SOURCE, upload_source


def test_submitted_stage_is_refused_without_working_sandbox(tmp_path):
    sandbox = SandboxConfig(extra_paths=(str(tmp_path / "missing"),))
    with closing(ThreadServer(tmp_path, sandbox=sandbox)) as server:
        with pytest.raises(ApiError, match="need a working sandbox"):
            save_homework(server, agents="submitted")
        assert server.admin.competitions() == []


def test_worker_fault_is_retried_with_same_seed_and_then_pauses_stage(sqlite_server, monkeypatch):
    require_sandbox()
    seeds, submit_job = [], JobRunner.submit_job

    def fail_games(runner, function, job, timeout):
        if function is not play_game_job:
            return submit_job(runner, function, job, timeout)
        seeds.append(job.seed)
        (future := Future()).set_exception(WorkerError("the worker died"))
        return future

    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    open_homework(sqlite_server, agents="submitted", games=1)
    with monkeypatch.context() as patch:
        patch.setattr(JobRunner, "submit_job", fail_games)
        upload_source(sqlite_server, "a", FULL_MARKS_SOURCE, assignment="hw")
        wait_until(lambda: list(sqlite_server.admin.games(status="aborted")))
    stage = sqlite_server.get_stage("hw")
    assert (stage["state"], seeds) == ("paused", [seeds[0]] * 4)
    assert "workers keep failing" in stage["notice"]
    assert sqlite_server.get_grades("hw") == {"a": None}
    sqlite_server.post_to_stage("hw", "resume")
    wait_until(lambda: sqlite_server.get_grades("hw") == {"a": 80})


def test_delayed_validation_holds_stage_open_with_notice(sqlite_server, monkeypatch):
    require_sandbox()
    sqlite_server.import_roster(format_roster({"a": "Alpha"}))
    open_homework(sqlite_server, agents="submitted", games=1)
    monkeypatch.setattr(submitted_assignment, "MAX_VALIDATION_DELAY", timedelta(0))
    monkeypatch.setattr(JobRunner, "submit_job", lambda *_: Future())
    assert sqlite_server.get_stage("hw")["notice"] is None
    upload_source(sqlite_server, "a", FULL_MARKS_SOURCE)
    stage = sqlite_server.post_to_stage("hw", "close")
    assert (stage["state"], sqlite_server.get_grades("hw")) == ("closing", {"a": None})
    assert "Validations are delayed" in stage["notice"]


def test_ladder_deletes_old_games_and_keeps_rating_history(server, monkeypatch):
    require_sandbox()
    monkeypatch.setattr(ladder.LadderStage, "max_stored_games", 2)
    monkeypatch.setattr(scheduler, "LADDER_MAINTENANCE_SECONDS", 0.2)
    server.import_roster(format_roster({"a": "Alpha"}))
    server.create_competition(stages=[{"name": "ladder", "kind": "ladder", "games": 10}], **SETTINGS)
    server.post_to_stage("ladder", "start")
    upload_source(server, "a", FULL_MARKS_SOURCE)
    wait_until(lambda: (games := list(server.admin.games())) and len(games) <= 2 and games[0]["id"] >= 10)
    (history,) = wait_until(lambda: server.admin.get("/competitions/ads/stages/ladder/ratings"))
    assert history["team"] == "Alpha"
    assert history["means"][-1] > 0
