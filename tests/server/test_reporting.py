"""The API and the pages report absences, timing and invalid requests accurately."""

import time

import httpx
import pytest

from bidhall.errors import ApiError
from bidhall_server.middleware.auth import COOKIE_NAME
from harness.agents import FixedBidAgent
from harness.waiting import TIMEOUT_SECONDS
from tests.support.routes import list_operations


def test_every_api_route_refuses_unknown_query_parameter(sqlite_server):
    paths = sqlite_server.admin.get("/openapi.json")["paths"]
    checked = [(method, path) for method, path in list_operations(sqlite_server) if path in paths]
    assert len(checked) > 40
    for method, path in checked:
        with pytest.raises(ApiError, match="'teem' is not a query parameter") as error_info:
            sqlite_server.admin.request(method, path.removeprefix("/api"), query={"teem": "x"})
        assert error_info.value.status == 422
    with pytest.raises(ApiError, match="did you mean 'team'"):
        sqlite_server.admin.get("/games", teem="x")


def test_absent_team_page_shows_floor_score(sqlite_server):
    sqlite_server.create_competition(grace=0, floor=-5)
    sqlite_server.add_teams("Present", "Absent")
    sqlite_server.connect_agent("Present")
    sqlite_server.wait_until_ready("Present")
    sqlite_server.wait_until_closed(sqlite_server.start_scrimmage("Present", "Absent"))
    assert sqlite_server.create_client("Absent").game(1)["seats"][1]["counts"] == -5
    cookie = {"Cookie": f"{COOKIE_NAME}={sqlite_server.tokens['Absent']}"}
    page = httpx.get(f"{sqlite_server.url}/games/1", headers=cookie, trust_env=False).text
    assert "Your team was absent" in page
    assert "earned the floor, −5" in page
    assert ">you<" not in page


def test_late_turn_is_recorded_as_longest_on_its_own_day(sqlite_server):
    class SleepingAgent(FixedBidAgent):
        def act(self, turn):
            if turn.day == 2:
                time.sleep(1.5)
            return super().act(turn)

    sqlite_server.create_competition(deadline=1)
    sqlite_server.add_teams("A")
    agent = sqlite_server.connect_agent("A", SleepingAgent, games=1)
    sqlite_server.start_scrimmage("A")
    agent.result(TIMEOUT_SECONDS)
    detail = sqlite_server.admin.seat(1, 0)
    assert detail["seconds"][2] >= 1
    assert detail["seat"]["max_seconds"] >= 1


def test_winner_determination_time_beyond_deadline_is_refused(sqlite_server):
    with pytest.raises(ApiError, match=r"seconds.*30.*deadline.*10"):
        sqlite_server.create_competition(game="winner-determination", deadline=10, rules={"seconds": 30})
