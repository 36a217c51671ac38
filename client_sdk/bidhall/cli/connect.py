"""`bidhall connect`: play live."""

from pathlib import Path
from typing import BinaryIO

import click

import bidhall
from bidhall.cli.options import new_file, server_option
from bidhall.files import decode_utf8
from bidhall.protocol import MAX_AT_ONCE


@click.command()
@click.argument("agent")
@server_option
@click.option("--token", envvar="BIDHALL_TOKEN", show_envvar=True, help="Your token.")
@click.option("--token-file", type=click.File("rb"), help="A file that holds the token.")
@click.option("--practice", is_flag=True, help="Play house agents now, ungraded.")
@click.option("--assignment", metavar="STAGE", help="Play one graded attempt at this assignment.")
@click.option("--competition", metavar="NAME", help="Play in this competition only.")
@click.option("--game", help="The game of a built-in AGENT. A file determines its own game.")
@click.option("--games", type=click.IntRange(1), help="Stop after this many games.  [default: 1 in practice]")
@click.option("--at-once", type=click.IntRange(1, MAX_AT_ONCE), default=1, help="Games to play concurrently.")
@click.option(
    "--memory",
    type=new_file,
    help="The file that stores the agent's memory.  [default: bidhall-memory/GAME.sqlite]",
)
def connect(
    agent: str,
    server: str | None,
    token: str | None,
    token_file: BinaryIO | None,
    practice: bool,
    assignment: str | None,
    competition: str | None,
    game: str | None,
    games: int | None,
    at_once: int,
    memory: Path | None,
) -> None:
    """Play AGENT live on a server: tournaments until Ctrl-C, --practice, or one attempt at an --assignment.

    AGENT is a file (my_agent.py), a directory, a built-in name or module:Class. Parameters follow commas.
    """
    bidhall.connect(
        agent,
        server,
        decode_utf8(token_file.read(), "--token-file") if token_file else token,
        game=game,
        competition=competition,
        practice=practice,
        assignment=assignment,
        games=games,
        at_once=at_once,
        memory=memory,
    )
