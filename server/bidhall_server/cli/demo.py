"""`bidhall demo`: start a server and its agents."""

import sys
from pathlib import Path

import click

from bidhall.plugins import DEFAULT_GAME


@click.command("demo")
@click.option("--game", default=DEFAULT_GAME, show_default=True)
@click.option("--games", type=click.IntRange(1, 1000), default=8, show_default=True, help="Games to play.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any that is free]")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the games in this new directory.  [default: a temporary one]",
)
def start_demo(game: str, games: int, port: int, data: Path | None) -> None:
    """Start a server and agents on real sockets, play, and show the standings.

    On a terminal it then keeps serving, with slow games to watch, until Ctrl-C.
    """
    from bidhall_server.demo import run_demo

    run_demo(game, games, port, data, keep_serving=sys.stdin.isatty() and sys.stdout.isatty())
