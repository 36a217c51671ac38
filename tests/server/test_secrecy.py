"""Permissions, checked over the whole route table so that a new route is covered too."""

from collections import defaultdict
from types import SimpleNamespace

import httpx
import pytest

from bidhall.errors import ApiError
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.routes import expand_path, list_operations
from tests.support.turns import play_turns

TEAM_PATHS = {
    "/api/sandbox",
    "/api/submissions",
    "/api/submissions/{submission_id}",
    "/api/submissions/{submission_id}/archive",
}
PUBLIC_GET_PATHS = {
    "/api/game-types/{game}/schema",
    "/api/competitions/{competition}/stages/{stage}/ratings",
    "/api/health",
    "/api/me",
    "/api/me/points",
    "/api/game-types",
    "/api/competition-example",
    "/api/competitions",
    "/api/competitions/{competition}",
    "/api/competitions/{competition}/rules",
    "/api/competitions/{competition}/stages/{stage}",
    "/api/competitions/{competition}/stages/{stage}/standings",
    "/api/competitions/{competition}/stages/{stage}/standings.csv",
    "/api/competitions/{competition}/stages/{stage}/scores.csv",
    "/api/games",
    "/api/games/{game_id}",
    "/api/games/{game_id}/seats/{seat}",
    "/api/games/{game_id}/record",
    "/api/games/{game_id}/record.json",
    "/api/games/{game_id}/record.csv",
    "/api/games/{game_id}/tables",
    "/api/games/{game_id}/tables/{table}.csv",
}
"""The API routes that do not require a staff token. Every other route must require one."""
QUALIFYING = [{"name": "q", "kind": "qualifying", "games": 2, "points": [[0, 77.77], [1, 77.77]]}]
SECRET_BID, SECRET_SQUASHING = 0.918273, 0.564738


def fetch_all_text(server, token):
    """Return the concatenated responses of every GET route to `token`."""
    tables = [table["name"] for table in server.admin.get("/games/1/tables")]
    known_values = {
        "competition": ["ads"],
        "stage": ["q"],
        "game_id": [1, 2],
        "seat": range(4),
        "table": tables,
    }
    values = defaultdict(lambda: ["x"], known_values, team=["Owner"], name=["Owner"])
    templates = [template for method, template in list_operations(server) if method == "GET"]
    paths = [path for template in templates for path in expand_path(template, values)]
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
        responses = [
            client.get(path) for path in paths if "." not in path or path.endswith((".csv", ".json"))
        ]
    assert all(response.status_code < 500 for response in responses)
    return "\n".join(response.text for response in responses)


def test_staff_routes_reject_teams_and_visitors(server):
    server.create_competition(stages=QUALIFYING)
    server.add_teams("A")
    staff_operations = [
        (method, path)
        for method, path in list_operations(server)
        if path.startswith("/api/")
        and path not in ("/api/docs", "/api/openapi.json")
        and (method != "GET" or path not in PUBLIC_GET_PATHS)
    ]
    assert len(staff_operations) > 20
    values = defaultdict(lambda: ["x"], competition=["ads"], stage=["q"], game_id=[1], command=["start"])
    for method, path in staff_operations:
        (url,) = expand_path(path, values)
        for holder, status in [(None, 401)] if path in TEAM_PATHS else [("A", 403), (None, 401)]:
            client = server.create_client(holder)
            with pytest.raises(ApiError) as error_info:
                client.request(method, url.removeprefix("/api"), body={})
            assert error_info.value.status == status, (method, path)


@pytest.fixture
def open_stage(server):
    """Play a ranked stage until game 1 has finished and game 2 is on day 4."""
    server.create_competition(stages=QUALIFYING, rules={"instance": {"squashing": SECRET_SQUASHING}})
    server.import_roster("Student ID,Name,Email,Team\n900123004571,Ada Secret,ada@example.edu,Owner\n")
    server.add_teams("Rival")
    owner, rival = server.open_socket("Owner", agent="private_name.py"), server.open_socket("Rival")
    server.post_to_stage("q", "start")

    def play_days(day_count):
        for _ in range(day_count):
            owner.answer_turn(owner.expect_frame("turn"), {"bids": {"*:*": {"amount": SECRET_BID}}})
            play_turns(1, rival)

    play_days(6)
    for client in (owner, rival):
        client.expect_frame("end")
        client.send_frame(type="ready")
    play_days(4)
    return SimpleNamespace(
        owner_report=owner.expect_frame("turn")["view"]["report"],
        finished_seed=server.admin.game(1)["seed"],
        running_seed=str(server.state.game_manager.running_games[2].spec.seed),
    )


def test_open_stage_hides_seeds_bids_and_students_from_rivals_and_visitors(server, open_stage):
    staff_secrets = [
        open_stage.finished_seed,
        str(SECRET_BID),
        "900123004571",
        "Ada Secret",
        "ada@example.edu",
        "private_name",
    ]
    secrets = [*staff_secrets, open_stage.running_seed, server.tokens["Owner"]]
    staff_text = fetch_all_text(server, server.token)
    assert all(secret in staff_text for secret in staff_secrets)
    public_text = fetch_all_text(server, None)
    for text in (public_text, fetch_all_text(server, server.tokens["Rival"])):
        assert [secret for secret in secrets if secret in text] == []
    assert str(SECRET_SQUASHING) not in public_text
    assert str(SECRET_BID) in fetch_all_text(server, server.tokens["Owner"])


def test_public_live_score_equals_last_reported_balance(server, open_stage):
    (score,) = (seat["score"] for seat in server.create_client().game(2)["seats"] if seat["name"] == "Owner")
    assert (open_stage.owner_report["day"], score) == (2, open_stage.owner_report["balance"])


def test_closed_stage_publishes_seeds_and_bids_but_not_students_or_points(server, open_stage):
    server.admin.post("/games/2/abort")
    server.post_to_stage("q", "close")
    server.wait_until_closed("q")
    public_text = fetch_all_text(server, None)
    assert open_stage.finished_seed in public_text
    assert str(SECRET_BID) in public_text
    assert "ada@example.edu" not in public_text
    assert [row["points"] for row in server.create_client().standings("ads", "q")] == [None, None]
    rival_standings = server.create_client("Rival").standings("ads", "q")
    assert {row["team"]: row["points"] for row in rival_standings} == {"Owner": None, "Rival": 77.77}


def test_live_scores_can_be_hidden(sqlite_server):
    sqlite_server.create_competition(live_scores=False)
    sqlite_server.add_teams("A")
    client = sqlite_server.open_socket("A")
    sqlite_server.start_scrimmage("A")
    play_turns(4, client)
    game = wait_until(lambda: (game := sqlite_server.create_client().game(1))["turn"] == 4 and game)
    assert [seat["score"] for seat in game["seats"]] == [None] * 4


def test_practice_and_private_games_are_visible_only_to_players_and_staff(server):
    server.create_competition()
    server.create_competition("hidden", private=True)
    server.add_teams("Player", "Other")
    server.connect_agent("Player", practice=True, competition="ads").result(TIMEOUT_SECONDS)
    server.connect_agent("Player")
    stage = server.start_scrimmage("Player", competition="hidden")
    server.wait_until_closed(stage, "hidden")
    for client in (server.create_client("Player"), server.admin):
        assert [game["id"] for game in client.games()] == [2, 1]
        assert client.record(1) != client.record(2)
    for client in (server.create_client("Other"), server.create_client()):
        assert list(client.games()) == []
        with pytest.raises(ApiError, match="no team 'Player'"):
            list(client.games(team="Player"))
        for game_id in (1, 2):
            with pytest.raises(ApiError, match="no game"):
                client.game(game_id)
    assert server.create_client("Other").standings("hidden", stage) == []
    assert [competition["name"] for competition in server.create_client().competitions()] == ["ads"]


def test_no_token_is_stored(sqlite_server, tmp_path):
    sqlite_server.add_teams("A")
    sqlite_server.admin.download_file("/backup", tmp_path / "backup")
    backup_bytes = (tmp_path / "backup").read_bytes()
    assert b"admin" in backup_bytes
    assert sqlite_server.token[6:].encode() not in backup_bytes
    assert sqlite_server.tokens["A"][5:].encode() not in backup_bytes
