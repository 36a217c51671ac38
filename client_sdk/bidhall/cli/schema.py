"""`bidhall schema`: a game's messages as JSON Schema."""

import json

import click

from bidhall.schemas import build_schema


@click.command("schema")
@click.argument("game")
def print_schema(game: str) -> None:
    """Print the JSON Schema of GAME's setup, turn, action and result."""
    click.echo(json.dumps(build_schema(game), indent=2))
