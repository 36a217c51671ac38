"""Submitting, reading and regrading code through the commands, the API and the pages."""

import subprocess
import zipfile

import httpx
import pytest

import bidhall
from bidhall.errors import ApiError
from bidhall.submission import SubmissionError
from bidhall_games import play
from bidhall_server.middleware.auth import COOKIE_NAME
from harness.servers import build_command
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.assignments import GAME, SETTINGS, FullMarksAgent, format_roster, open_homework
from tests.support.confirmations import confirm_change
from tests.support.sandbox import require_sandbox
from tests.support.submissions import FULL_MARKS_SOURCE, ZERO_SOURCE, upload_source, wait_for_validation


@pytest.fixture
def course(sqlite_server):
    require_sandbox()
    sqlite_server.import_roster(format_roster({"a": "Alpha", "b": "Beta"}))
    return sqlite_server


def run_command(*arguments):
    process = subprocess.run(build_command(*arguments), capture_output=True, encoding="utf-8", check=False)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_admin_command(server, *arguments):
    return run_command("admin", *arguments, "--server", server.url, "--token", server.token)


def open_browser(server, holder):
    cookies = {COOKIE_NAME: server.tokens.get(holder, server.token)}
    client = httpx.Client(
        base_url=server.url,
        cookies=cookies,
        headers={"Origin": server.url},
        trust_env=False,
        follow_redirects=True,
        timeout=TIMEOUT_SECONDS,
    )
    return server.cleanup.enter_context(client)


def test_failed_submission_spends_no_attempt_and_replaces_nothing(course, tmp_path):
    open_homework(course, agents="submitted", attempts=1)
    upload_source(course, "a", FULL_MARKS_SOURCE)
    (path := tmp_path / "broken.py").write_text("raise ValueError('a typo')\n")
    with pytest.raises(SubmissionError) as error_info:
        bidhall.submit(path, course.url, course.tokens["a"], assignment="hw")
    assert "ValueError: a typo" in error_info.value.submission.log
    with pytest.raises(ApiError, match="has no stage 'hww'"):
        upload_source(course, "a", FULL_MARKS_SOURCE, assignment="hww")
    with pytest.raises(bidhall.BidhallError, match="bidhall submit AGENT --competition ads --assignment hw"):
        course.play_attempt("a", FullMarksAgent)
    confirm_change(course.post_to_stage, "hw", "close")
    course.wait_until_closed("hw")
    assert course.get_grades("hw") == {"a": 80, "b": 0}


def test_only_own_team_and_staff_read_code_and_logs(course, tmp_path):
    course.create_competition(
        game=GAME,
        seats=2,
        rules={"rounds": 1, "goods": 8, "bids": 10},
        stages=[{"name": "ladder", "kind": "ladder", "games": 1, "house": ["starter"]}],
    )
    own_browser, rival_browser = open_browser(course, "a"), open_browser(course, "b")
    upload_source(course, "a", FULL_MARKS_SOURCE)
    run_admin_command(course, "start", "ads", "ladder")
    (game,) = wait_until(lambda: list(course.admin.games(status="finished")))
    (seat,) = (seat["seat"] for seat in game["seats"] if not seat["house"])
    for path in (
        "/submissions/1",
        "/api/submissions/1",
        "/games/1?section=errors-and-timing",
        f"/api/games/1/seats/{seat}",
    ):
        assert "private note" in own_browser.get(path).text
        assert "private note" not in rival_browser.get(path).text
    assert rival_browser.get("/api/submissions/1/archive").status_code == 404
    assert rival_browser.get("/api/submissions").json() == []
    assert "/submissions/1" in own_browser.get("/me").text
    for path in (
        "/console",
        "/competitions/ads",
        "/competitions/ads/stages/ladder",
        "/competitions/ads/projector",
        "/games/1",
    ):
        assert open_browser(course, "staff").get(path).status_code == 200
    assert "Alpha" in run_admin_command(course, "submissions", "ads")
    run_admin_command(course, "submissions", "ads", "--download", tmp_path / "code.zip")
    with zipfile.ZipFile(tmp_path / "code.zip") as archive:
        assert any(name.endswith("agent.py") for name in archive.namelist())


@pytest.mark.parametrize("agents", ["connected", "submitted"])
def test_staff_agent_is_reference_and_stays_private(course, tmp_path, agents):
    (tmp_path / "solution.py").write_text(FULL_MARKS_SOURCE)
    run_admin_command(course, "upload-agent", "solution", "solution.py", "--game", GAME)
    stage = {
        "name": "hw",
        "kind": "assignment",
        "agents": agents,
        "games": 1,
        "points": [[0, 0], [100, 80]],
        "reference": "staff:solution",
    }
    course.create_competition(
        game=GAME,
        seats=2,
        house=["staff:solution"],
        rules={"rounds": 1, "goods": 8, "bids": 10},
        stages=[stage],
    )
    course.post_to_stage("hw", "start")
    if agents == "connected":
        course.play_attempt("a", FullMarksAgent)
    else:
        upload_source(course, "a", FULL_MARKS_SOURCE, assignment="hw")
    wait_until(lambda: course.get_grades("hw")["a"] == 80)
    assert [seat["missed_turns"] for seat in course.admin.game(1)["seats"]] == [0, 0]
    for path in ("/submissions/1", "/submissions/1/archive"):
        with pytest.raises(ApiError, match="there is no submission 1"):
            course.create_client("a").get(path)


def test_regrade_plays_same_seeds_again(course):
    open_homework(course, agents="submitted")
    for source in (FULL_MARKS_SOURCE, ZERO_SOURCE):
        submission = upload_source(course, "a", source, assignment="hw")
    wait_for_validation(course, submission)
    confirm_change(course.post_to_stage, "hw", "close")
    course.wait_until_closed("hw")
    seeds = sorted(game["seed"] for game in course.admin.games(status="finished"))
    confirm_change(course.post_to_stage, "hw", "regrade", reason="a fix")
    course.wait_until_closed("hw")
    for status in ("finished", "void"):
        assert sorted(game["seed"] for game in course.admin.games(status=status)) == seeds
    assert (len(seeds), course.get_grades("hw")) == (4, {"a": 80, "b": 0})


@pytest.mark.parametrize("language", ["python", "javascript", "java"])
def test_starter_gets_same_score_submitted_and_locally(course, tmp_path, language):
    (directory := tmp_path / "agent").mkdir()
    run_command("new", directory, "--language", language)
    course.create_competition(
        seats=2,
        house=["shade"],
        stages=[{"name": "q", "kind": "scrimmage", "agents": "submitted", "games": 1}],
    )
    for holder in "ab":
        output = run_command("submit", directory, "--server", course.url, "--token", course.tokens[holder])
        assert "Version 1 was accepted" in output
    course.post_to_stage("q", "start")
    course.wait_until_closed("q")
    record = course.get_record(1)
    assert record.faults == []
    assert (
        record.scores
        == play("ad-auctions", [str(directory)] * 2, record.seed, {"days": 6}, roles=record.roles).scores
    )


def test_similarity_command_flags_copy_of_champion(course):
    course.create_competition(days=20, stages=[{"name": "ladder", "kind": "ladder"}])
    champion = "from bidhall_agents.ad_auctions.champion import Champion\nclass Mine(Champion): pass\n"
    starter = "from bidhall.ad_auctions.starter import Starter\nclass Mine(Starter): pass\n"
    for holder, source in (("a", champion), ("b", starter)):
        assert wait_for_validation(course, upload_source(course, holder, source))["status"] == "accepted"
    assert "Unchanged starter code: Beta." in run_admin_command(course, "similarity", "ads")
    matches = course.admin.get("/competitions/ads/similarity")["matches"]
    assert [(match["team"], match["other"]) for match in matches] == [("Alpha", "champion")]


def test_paced_tournament_hides_result_until_its_turns_are_shown(course):
    stage = {"name": "q", "kind": "qualifying", "agents": "submitted", "games": 2, "least_turn_time": 60}
    course.create_competition(stages=[stage], **SETTINGS | {"seats": 2})
    for holder in "ab":
        wait_for_validation(course, upload_source(course, holder, FULL_MARKS_SOURCE))
    course.post_to_stage("q", "start")
    visitor = course.create_client()
    (game,) = wait_until(lambda: [game for game in visitor.games() if game["turns"]])  # the worker is done
    assert (game["status"], [seat["score"] for seat in game["seats"]]) == ("running", [None, None])
    assert [row["games"] for row in visitor.standings("ads", "q")] == [0, 0]


def test_secret_rules_reach_no_validation_and_no_log(course):
    secret_rules = {"instance": {"squashing": 0.564738}}
    stage = {"name": "hw", "kind": "assignment", "agents": "submitted", "games": 1, "reference": "shade"}
    course.create_competition(seats=2, rules=secret_rules, stages=[stage])
    course.post_to_stage("hw", "start")
    source = (
        "from bidhall.ad_auctions.starter import Starter\n"
        "class Mine(Starter):\n"
        "    def start(self, setup):\n"
        "        print('squashing', setup.squashing)\n"
        "        super().start(setup)\n"
    )
    log = wait_for_validation(course, upload_source(course, "a", source, assignment="hw"))["log"]
    assert ("squashing" in log, "0.564738" in log) == (True, False)
    (game,) = wait_until(lambda: list(course.admin.games(status="finished")))
    (path,) = (f"/games/1/seats/{seat['seat']}" for seat in game["seats"] if not seat["house"])
    assert "0.564738" in course.admin.get(path)["log"]
    assert course.create_client("a").get(path)["log"] is None
