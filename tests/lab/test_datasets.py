import csv
import json
from contextlib import closing
from pathlib import Path

import pytest

from bidhall.errors import ApiError
from bidhall_games import get_game_type, play
from bidhall_games.record import Player
from bidhall_games.tables import Table
from bidhall_lab import dataset, server_records
from bidhall_lab.errors import LabError
from harness.servers import ThreadServer


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def play_haggle(seed, *teams):
    record = play("haggle", ["yielder"] * 2, seed)
    record.players[: len(teams)] = [Player(team, f"{team}.py") for team in teams]
    return record


def test_observed_and_hidden_tables_are_separate(run_cli):
    run_cli("play starter --seats 2 --games 2 --seed 987654321 --save games")
    Path("games/junk.bidhall").write_text("junk")
    result = run_cli("lab dataset games games --out data --workers 0 --json")
    output = json.loads(result.stdout)
    assert output["games"] == 2 and "junk.bidhall: it is not a bidhall record" in result.stderr
    assert {name: len(read_csv(f"data/{name}")) for name in output["rows"]} == output["rows"]
    assert {"seen/days.csv", "public/rivals.csv", "hidden/effects.csv"} <= output["rows"].keys()
    profits = [
        float(row["profit"]) for row in read_csv("data/seen/days.csv") if row["game"] == row["seat"] == "1"
    ]
    assert sum(profits) == pytest.approx(float(read_csv("data/seats.csv")[3]["score"]))
    assert read_csv("data/hidden-seats.csv")[0]["seed"] == "987654321"


def test_names_are_escaped_or_anonymized(in_process_workers):
    records = [play_haggle(1, "=1+1", "Ünïcode 队"), play_haggle(2, "Ünïcode 队")]
    dataset(records, "named", workers=in_process_workers)
    dataset(records, "unnamed", anonymous=True, workers=in_process_workers)
    assert [row["name"] for row in read_csv("named/seats.csv")] == [
        "'=1+1",
        "Ünïcode 队",
        "Ünïcode 队",
        "yielder",
    ]
    assert [row["name"] for row in read_csv("unnamed/seats.csv")] == ["team-1", "team-2", "team-2", "yielder"]
    assert not any("队" in file.read_text(encoding="utf-8") for file in Path("unnamed").rglob("*.csv"))


def test_tables_with_different_columns_are_merged(in_process_workers, monkeypatch):
    def build_tables(record):
        return {"t": Table("", {f"issue{record.seed % 2}": [record.seed]}, "all")}

    monkeypatch.setattr(get_game_type("haggle"), "tables", build_tables)
    dataset(map(play_haggle, range(3)), "data", workers=in_process_workers)
    assert sorted(tuple(row.values()) for row in read_csv("data/public/t.csv")) == [
        ("0", "0", ""),
        ("1", "", "1"),
        ("2", "2", ""),
    ]


def test_output_is_never_partial_or_overwritten(in_process_workers):
    mixed = [play_haggle(1), play("ad-auctions", ["baseline"] * 2, rules={"days": 2})]
    with pytest.raises(LabError, match="select one with --game"):
        dataset(mixed, "data", workers=in_process_workers)
    assert not list(Path().iterdir())
    assert dataset(mixed, "data", game="haggle", workers=in_process_workers).games == 1
    with pytest.raises(LabError, match="already exists"):
        dataset(mixed, "data", game="haggle", workers=in_process_workers)


@pytest.fixture
def server_with_game(tmp_path):
    """Yield a server on which the team Ann has finished a scrimmage, and that stage's name."""
    with closing(ThreadServer(tmp_path)) as server:
        server.create_competition(house="shade")
        server.add_teams("Ann")
        server.connect_agent("Ann")
        server.wait_until_ready("Ann")
        server.wait_until_closed(stage := server.start_scrimmage("Ann"))
        yield server, stage


def test_server_games_and_rules_can_be_used_locally(run_cli, server_with_game):
    server, _ = server_with_game
    Path("ads.toml").write_bytes(server.create_client().request("GET", "/competitions/ads/rules").content)
    run_cli(f"lab dataset --server {server.url} --team Ann --anonymous --out data --workers 0")
    assert {row["name"] for row in read_csv("data/seats.csv")} == {"team-1", "shade"}
    assert json.loads(run_cli("play starter --rules ads.toml --json").stdout)["agents"][1:] == ["shade"] * 3


def test_forbidden_server_games_are_skipped_with_reason(in_process_workers):
    class FakeClient:
        def games(self, **filters):
            assert filters == {"competition": "cup", "team": None, "game": None, "status": "finished"}
            return [{"id": 9}, {"id": 8}, {"id": 7}]

        def record(self, game_id):
            if game_id == 8:
                raise ApiError("it opens when its stage closes", 403)
            return play_haggle(game_id).to_bytes()

    result = dataset(server_records(FakeClient(), "cup"), "data", workers=in_process_workers)
    assert [row["source"] for row in read_csv("data/games.csv")] == ["game 7", "game 9"]
    assert result.skipped == {"game 8": "it opens when its stage closes"}


def test_dataset_joins_with_scores_csv_on_server_game_ids(run_cli, server_with_game):
    server, stage = server_with_game
    with server.create_client() as client:
        response = client.request("GET", f"/competitions/ads/stages/{stage}/scores.csv")
    Path("scores.csv").write_bytes(response.content)
    run_cli(f"lab dataset --server {server.url} --out data --workers 0")
    (expected,) = [row for row in read_csv("scores.csv") if row["name"] == "Ann"]
    (actual,) = [row for row in read_csv("data/seats.csv") if row["name"] == "Ann"]
    assert actual["game"] == expected["game"]
    game_ids = {row["game"] for file in Path("data").rglob("*.csv") for row in read_csv(file)}
    assert game_ids == {expected["game"]}


def test_game_ids_never_collide_with_server_game_ids(server_with_game, in_process_workers):
    server, _ = server_with_game
    with server.create_client() as client:
        (game,) = client.games()
        records = list(server_records(client))
    dataset([records[0].record, *records], "mixed", workers=in_process_workers)
    assert [row["game"] for row in read_csv("mixed/games.csv")] == ["-1", str(game["id"])]
    dataset(records, "anonymous", anonymous=True, workers=in_process_workers)
    assert [row["game"] for row in read_csv("anonymous/games.csv")] == ["-1"]
    with pytest.raises(LabError, match=f"two records have the game id {game['id']}"):
        dataset(records * 2, "twice", workers=in_process_workers)
