"""`bidhall submit`: hand in an agent's code."""

from pathlib import Path
from typing import BinaryIO

import click

import bidhall
from bidhall.cli.options import server_option
from bidhall.files import decode_utf8


@click.command("submit")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@server_option
@click.option("--token", envvar="BIDHALL_TOKEN", show_envvar=True, help="Your token.")
@click.option("--token-file", type=click.File("rb"), help="A file that holds the token.")
@click.option("--competition", metavar="NAME", help="The competition, if several take submissions.")
@click.option("--assignment", metavar="STAGE", help="Spend one graded attempt at this assignment.")
def submit_agent(
    path: Path,
    server: str | None,
    token: str | None,
    token_file: BinaryIO | None,
    competition: str | None,
    assignment: str | None,
) -> None:
    """Upload the agent at PATH for the server to run, and wait for its validation game.

    PATH is a Python file, a directory with agent.py or bidhall.toml, or a zip of such a directory. The exit
    code is 0 only if the submission is accepted.
    """
    bidhall.submit(
        path,
        server,
        decode_utf8(token_file.read(), "--token-file") if token_file else token,
        competition=competition,
        assignment=assignment,
        log_message=click.echo,
    )
