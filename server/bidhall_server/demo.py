"""The demo: a real server, with agents in their own processes, driven through the REST API."""

import itertools
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import tomli_w
from rich.progress import Progress

from bidhall import Client, load_agent
from bidhall.errors import BidhallError
from bidhall.plugins import get_builtin_agents
from bidhall.terminal import print_standings
from bidhall_games import GameType, get_game_type
from bidhall_server.config import ServerConfig
from bidhall_server.serving import Server, configure_logging, create_listener, get_local_url
from bidhall_server.state import AppState

SHOW_GAME_SECONDS = 45
SHOW_GAME_COUNT = 40
STAGES_PATH = "/competitions/demo/stages"


def run_demo(game: str, game_count: int, port: int, data_directory: Path | None, keep_serving: bool) -> None:
    """Play `game_count` games of `game` and print the standings. With `keep_serving`, serve until Ctrl-C."""
    demo_game = get_game_type(game)
    configure_logging(logging.ERROR)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        temp_directory = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        url, admin_token = stack.enter_context(_run_server(data_directory or temp_directory, port))
        client = stack.enter_context(Client(url, admin_token))
        client.post("/competitions", toml=_create_competition_file(demo_game, game_count))
        agents = list(get_builtin_agents(game))[: max(2, demo_game.usual_seats)]
        agents_by_team = dict(zip(_list_team_names(agents, demo_game.usual_seats), itertools.cycle(agents)))
        tokens = client.post("/teams", names=list(agents_by_team))["tokens"]
        click.echo(f"A server is at {url}. Connecting {len(agents_by_team)} agents...")
        processes = [
            stack.enter_context(_run_agent(game, agent, url, tokens[team], temp_directory))
            for team, agent in agents_by_team.items()
        ]
        _play_league(client, processes)
        print_standings(client.get(f"{STAGES_PATH}/league/standings"))
        latest_id = next(client.games(status="finished"))["id"]
        if keep_serving:
            client.post(f"{STAGES_PATH}/show/start")
            click.echo(f"Serving until Ctrl-C. To run the course yourself, the admin token is {admin_token}")
        else:
            click.echo("With no terminal the demo stops here. On one, it keeps serving pages such as:")
        click.echo(
            f"  REST API:    {url}/api/games\n  Watch live:  {url}/\n  A replay:    {url}/games/{latest_id}"
        )
        while keep_serving:
            time.sleep(1)


def _list_team_names(agents: Sequence[str], seat_count: int) -> list[str]:
    """Return a team name for each of `agents`, and numbered copies for any remaining seats."""
    copies = (f"{agent} {number}" for number in itertools.count(2) for agent in agents)
    return [*agents, *itertools.islice(copies, max(0, seat_count - len(agents)))]


def _create_competition_file(game: GameType[Any], game_count: int) -> str:
    turn_seconds = min(5, SHOW_GAME_SECONDS / game.length(game.parse_rules({}, game.usual_seats)))
    stages = [
        {"name": "league", "kind": "scrimmage", "games": game_count},
        {"name": "show", "kind": "scrimmage", "games": SHOW_GAME_COUNT, "least_turn_time": turn_seconds},
    ]
    # The deadline is long because some agents compile their kernels on a first run.
    settings = {
        "name": "demo",
        "title": f"{game.title} demo",
        "game": game.name,
        "deadline": 120,
        "grace": 600,
    }
    return tomli_w.dumps(settings | {"stages": stages})


def _play_league(client: Client, processes: Sequence[subprocess.Popen[bytes]]) -> None:
    stage = client.post(f"{STAGES_PATH}/league/start")
    with Progress(transient=True) as progress:
        task_id = progress.add_task("Playing (a first run compiles the engine)", total=stage["scheduled"])
        while stage["state"] != "closed":
            if stage["state"] == "paused" or any(process.poll() is not None for process in processes):
                raise BidhallError("the demo's games could not be played; the cause is above")
            progress.update(task_id, completed=max(0, stage["started"] - 1))
            time.sleep(0.1)
            stage = client.get(f"{STAGES_PATH}/league")


@contextmanager
def _run_server(data_directory: Path, port: int) -> Iterator[tuple[str, str]]:
    """Serve in a thread, and yield the server's URL and admin token."""
    listener, state = create_listener("127.0.0.1", port), AppState(ServerConfig(data_directory))
    if (admin_token := state.issue_admin_token()) is None:
        raise BidhallError(f"{data_directory} holds a course already; give the demo a new directory")
    server = Server(state)
    thread = threading.Thread(target=server.serve_socket, args=[listener])
    thread.start()
    try:
        yield get_local_url(listener), admin_token
    finally:
        server.request_exit()
        thread.join()


@contextmanager
def _run_agent(
    game: str, agent: str, url: str, token: str, directory: Path
) -> Iterator[subprocess.Popen[bytes]]:
    load_agent(game, agent)  # reports a load error here, since the process's stderr is discarded
    command = [sys.executable, "-P", "-m", "bidhall", "connect", agent, "--game", game, "--server", url]
    environment = os.environ | {"BIDHALL_TOKEN": token}
    with subprocess.Popen(command, cwd=directory, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()
