"""Store a small course and a record of each game, as files that every later version must open.

    python -m tests.stored.make DIRECTORY

Add a directory beside this file whenever a format changes, and never edit an older one.
"""

import json
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from bidhall.archive import pack_path
from bidhall_games import list_game_names
from harness.agents import SHORT_RULES
from harness.servers import ThreadServer
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.assignments import FullMarksAgent, ZeroAgent, format_roster, open_homework
from tests.support.confirmations import confirm_change

TEAMS = {"a": "Alpha", "b": "Alpha", "c": "Ünïcode 队", "d": "solo"}
LEAGUE = {"name": "league", "kind": "qualifying", "games": 1, "points": [[0, 50], [1000, 100]]}


def play_tournament(server, game):
    """Play a tournament of `game` to its close, and return the id of its one game."""
    server.create_competition(game, game=game, seats=2, rules=SHORT_RULES[game], stages=[LEAGUE])
    server.admin.post(f"/competitions/{game}/withdrawals", team="Name D", reason="not taking part")
    server.spawn_command("new", agent := f"{game.replace('-', '_')}.py", "--game", game).wait()
    futures = [server.connect_agent(student, agent, games=1) for student in "ac"]
    server.post_to_stage("league", "start", game)
    server.wait_until_closed("league", game)
    return futures[0].result(TIMEOUT_SECONDS)[0].game_id


def play_assignment(server):
    """Leave an assignment open, with two attempts, a void game, an extension, a grant and a moved student."""
    open_homework(server, closes="2098-01-01")
    server.play_attempt("a", ZeroAgent)
    server.play_attempt("a", FullMarksAgent)
    game_id = server.play_attempt("d", FullMarksAgent)[0].game_id
    confirm_change(server.admin.post, f"/games/{game_id}/void", reason="a fire alarm")
    server.post_to_stage("hw", "extensions", team="Alpha", until="2099-01-01", reason="ill")
    server.post_to_stage("hw", "attempts", team="Alpha", reason="a power cut")
    server.import_roster(format_roster(TEAMS | {"b": "Beta", "t": "Staff"}), exclude=["t"])


def play_submissions(server):
    """Close a submitted assignment and a ladder, with an accepted and a failed submission."""
    homework = {"name": "hw", "kind": "assignment", "agents": "submitted", "games": 1, "reference": "starter"}
    ladder = {"name": "ladder", "kind": "ladder", "games": 1, "house": ["shade"]}
    server.create_competition("code", seats=2, stages=[homework | {"points": [[0, 0], [100, 100]]}, ladder])
    server.post_to_stage("hw", "start", "code")
    Path("broken.py").write_text("raise ValueError('broken')\n", encoding="utf-8")
    for name in ("ad_auctions.py", "broken.py"):
        files = [("agent.zip", pack_path(Path(name)).data)]
        server.create_client("a").upload_files("/submissions", files, assignment="hw")
    wait_until(lambda: all(each["status"] != "validating" for each in server.admin.get("/submissions")))
    server.post_to_stage("ladder", "start", "code")
    wait_until(lambda: list(server.admin.games("code", stage="ladder", status="finished")))
    server.post_to_stage("ladder", "close", "code")
    confirm_change(server.post_to_stage, "hw", "close", "code")
    for stage in ("hw", "ladder"):
        server.wait_until_closed(stage, "code")


def fetch_answers(server):
    """Return the API's description of the course, by path."""
    stages = [
        (each["name"], stage["name"]) for each in server.admin.competitions() for stage in each["stages"]
    ]
    paths = ["/teams", "/staff", "/log", "/games", "/competitions", "/submissions", "/submissions/2"]
    paths += [f"/competitions/{competition}/stages/{stage}/standings" for competition, stage in stages]
    paths += [f"/games/{game['id']}/seats/0" for game in server.admin.games()]
    answers = {path: server.admin.get(path) for path in paths}
    for path in (f"/competitions/{competition}/grades.csv" for competition, _ in stages):
        answers[path] = server.admin.request("GET", path).content.decode("utf-8-sig")
    return answers


def main(output_directory):
    (output_directory := Path(output_directory).resolve()).mkdir()
    with (
        tempfile.TemporaryDirectory() as directory,
        chdir(directory),
        closing(ThreadServer(Path(directory))) as server,
    ):
        server.import_roster(format_roster(TEAMS))
        server.admin.post("/staff", names=["Tomasz"])
        for game in list_game_names():
            (output_directory / f"{game}.bidhall").write_bytes(
                server.admin.record(play_tournament(server, game))
            )
        play_assignment(server)
        play_submissions(server)
        server.admin.post("/teams/revoke", names=[team["name"] for team in server.admin.get("/teams")])
        server.admin.download_file("/backup", output_directory / "course.sqlite")
        (output_directory / "answers.json").write_text(json.dumps(fetch_answers(server)) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
