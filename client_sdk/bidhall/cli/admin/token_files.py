"""Saving new tokens, which the server sends only once."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bidhall.cli.options import new_file
from bidhall.files import write_secret

out_option = click.option(
    "--out", "-o", "path", type=new_file, help="A new CSV file for the connect lines, for mail merge."
)


def save_connect_lines(send_request: Callable[[], dict[str, Any]], path: Path | None) -> None:
    """Write the connect lines that `send_request` returns, if any, to `path` or to an unused name.

    The file is created before the request, so that an unwritable path cannot lose the tokens.
    """
    path = path or _find_unused_path("connect-lines")
    if path.exists():
        raise click.ClickException(
            f"{path} exists, and may hold the only copy of tokens; choose another name"
        )
    write_secret(path, "")
    mail_merge = ""
    try:
        mail_merge = send_request()["mail_merge"]
    finally:
        if not mail_merge:
            path.unlink()
    if mail_merge:
        write_secret(path, mail_merge)
        click.echo(f"Wrote the new tokens and connect lines to {path}. Send them out, and keep it private.")


def print_tokens(response: dict[str, Any]) -> None:
    for holder, token in (*response["tokens"].items(), *response["student_tokens"].items()):
        click.echo(f"{token}  {holder}")
    click.echo("Tokens are stored only as hashes, and are not shown again.", err=True)


def _find_unused_path(stem: str) -> Path:
    numbered = (Path(f"{stem}-{number}.csv") for number in itertools.count(2))
    return next(path for path in itertools.chain([Path(f"{stem}.csv")], numbered) if not path.exists())
