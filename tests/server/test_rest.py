"""Reading games over REST."""

import httpx
import pytest

from bidhall.errors import ApiError
from bidhall_games import Record
from bidhall_server.middleware import rate_limit
from harness.servers import parse_csv
from harness.waiting import TIMEOUT_SECONDS


def fetch_csv(client, path):
    return parse_csv(client.request("GET", path).content)


def test_games_are_paged_and_filtered(server):
    server.create_competition(days=2)
    server.create_competition("other", days=2)
    server.add_teams("A", "B/b?")
    server.connect_agent("A")
    server.connect_agent("B/b?")
    server.wait_until_closed(server.start_scrimmage("A", games=3))
    server.wait_until_closed(server.start_scrimmage("A", "B/b?", competition="other", games=2), "other")
    visitor = server.create_client()

    def list_game_ids(**filters):
        return [game["id"] for game in visitor.games(**filters)]

    for filters in ({}, {"game": "ad-auctions"}, {"team": "a"}, {"status": "finished"}):
        assert list_game_ids(**filters) == [5, 4, 3, 2, 1]
    for filters in ({"team": "B/b?"}, {"competition": "other"}, {"competition": "other", "stage": "games-1"}):
        assert list_game_ids(**filters) == [5, 4]
    assert list_game_ids(competition="ads", team="B/b?") == list_game_ids(game="pacing") == []
    first_page = visitor.get("/games", limit=2, team="A")
    last_page = visitor.get("/games", limit=3, team="A", before=first_page["next"])
    assert [game["id"] for game in first_page["games"] + last_page["games"]] == [5, 4, 3, 2, 1]
    assert last_page["next"] is None


def test_record_is_served_as_file_json_and_csv(server):
    server.create_competition()
    server.add_teams("A")
    future = server.connect_agent("A", games=1)
    server.start_scrimmage("A")
    scores = future.result(TIMEOUT_SECONDS)[0].scores
    visitor = server.create_client()
    assert (
        Record.from_bytes(visitor.record(1)).scores == visitor.get("/games/1/record.json")["scores"] == scores
    )
    assert [seat["score"] for seat in visitor.game(1)["seats"]] == scores
    rows = fetch_csv(visitor, "/games/1/record.csv")
    assert len(rows) == 6 * 4 * 16
    profit = sum(float(row["revenue"]) - float(row["cost"]) for row in rows if row["seat"] == "0")
    days = visitor.seat(1, 0)["turns"]
    assert profit == pytest.approx(scores[0]) == sum(row["revenue"] - row["cost"] for row in days)
    for table in visitor.get("/games/1/tables"):
        assert len(fetch_csv(visitor, f"/games/1/tables/{table['name']}.csv")) == table["rows"]


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/games/7", 404, "no game 7"),
        (f"/games/{2**70}", 422, "game_id"),
        ("/games?limit=0", 422, "limit"),
        ("/games?team=nobody", 404, "no team 'nobody'"),
        ("/games?game=%00", 422, "game"),
        ("/games?stage=final", 422, "competition too"),
        ("/competitions/%00", 404, "no competition"),
    ],
)
def test_error_response_names_cause(server, path, status, message):
    response = httpx.get(f"{server.url}/api{path}", trust_env=False)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_openapi_schema_describes_every_response(sqlite_server):
    schema = sqlite_server.create_client().get("/openapi.json")
    operations = [operation for path in schema["paths"].values() for operation in path.values()]
    assert len(operations) > 30
    for operation in operations:
        assert operation["description"], operation["operationId"]
        (success,) = (response for code, response in operation["responses"].items() if code.startswith("2"))
        has_body = "204" not in operation["responses"]
        assert not has_body or all(body["schema"] for body in success["content"].values())
        assert "ErrorResponse" in str(operation["responses"]["422"])


def test_only_staff_may_send_large_body(sqlite_server):
    with pytest.raises(ApiError, match="at most 64 KiB"):
        sqlite_server.create_client().post("/competitions", toml="#" * 100_000)
    assert sqlite_server.admin.post("/competitions", toml=f'name = "big"\n{"#" * 100_000}')["name"] == "big"


def test_rate_limit_applies_per_token(sqlite_server, monkeypatch):
    sqlite_server.add_teams("Flood", "Other")
    monkeypatch.setattr(rate_limit, "TOKEN_BURST", 5)
    monkeypatch.setattr(rate_limit, "TOKEN_RATE", 0.001)
    flooding_client = sqlite_server.create_client("Flood")
    for _ in range(5):
        flooding_client.get("/me")
    with pytest.raises(ApiError, match="too many requests"):
        flooding_client.get("/me")
    assert sqlite_server.create_client("Other").get("/me")["name"] == "Other"
