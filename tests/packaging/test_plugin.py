"""The example game, installed as a separate package and played on an unmodified server."""

import os
import subprocess
import sys
from contextlib import closing

import httpx

from harness.servers import ProcessServer, build_command
from harness.waiting import TIMEOUT_SECONDS
from tests.conftest import ROOT


def run_bidhall(*arguments):
    return subprocess.run(
        build_command(*arguments), capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )


def test_installed_plugin_game_plays_live_stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new_arguments = ["new", "mine.py", "--game", "haggle"]
    assert "haggle" in run_bidhall(*new_arguments).stderr and not (tmp_path / "mine.py").exists()
    install_arguments = ["pip", "install", "--python", sys.executable, "--no-deps", "--target", "packages"]
    subprocess.run(
        [sys.executable, "-m", "uv", "--quiet", *install_arguments, ROOT / "examples/plugin"], check=True
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"), prepend=os.pathsep)
    assert run_bidhall(*new_arguments).returncode == 0

    with closing(ProcessServer(tmp_path)) as server:
        server.create_competition(
            "market", game="haggle", stages=[{"name": "league", "kind": "qualifying", "games": 4}]
        )
        server.add_teams("Firm", "Soft")
        for team, agent in {"Firm": "mine.py,margin=40", "Soft": "mine.py,margin=5"}.items():
            server.spawn_command("connect", agent, "--server", server.url, "--token", server.tokens[team])
        server.wait_until_ready("Firm", "Soft")
        server.post_to_stage("league", "start", "market")
        standings = server.wait_until_closed("league", "market")
        page = httpx.get(f"{server.url}/games/1", trust_env=False)
        (tmp_path / "game.bidhall").write_bytes(server.admin.record(1))
        games = list(server.admin.games())

    assert [(row["games"], row["absences"]) for row in standings.values()] == [(4, 0)] * 2
    assert all(row["mean"] > 0 for row in standings.values())
    assert sorted(seat["role"] for game in games for seat in game["seats"] if seat["name"] == "Firm") == [
        *["buyer"] * 2,
        *["seller"] * 2,
    ]
    assert page.status_code == 200 and "The haggle" in page.text
    assert run_bidhall("verify", "game.bidhall").returncode == 0
