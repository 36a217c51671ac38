"""`bidhall new`: write a starter agent."""

from pathlib import Path

import click

from bidhall.cli.options import report_file_write
from bidhall.plugins import DEFAULT_GAME, get_entry_points
from bidhall.starters import LANGUAGES, read_python_starter, read_starter_files


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--game", default=DEFAULT_GAME, show_default=True, help="The game that the agent will play.")
@click.option(
    "--language",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    default="python",
    show_default=True,
    help="The language of the agent.",
)
def new(path: Path, game: str, language: str) -> None:
    """Write a commented starter agent to PATH: a file for Python, and a directory for another language."""
    if language == "python":
        if path.is_dir():
            path /= "agent.py"
        elif path.suffix.lower() != ".py":
            path = path.with_name(f"{path.name}.py")
        files = {path: read_python_starter(game).encode()}
    else:
        files = {path / name: content for name, content in read_starter_files(game, language).items()}
    for file in files:
        if file.exists():
            raise click.ClickException(f"{file} exists already; choose another name")
    for file, content in sorted(files.items()):
        with report_file_write(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    if "play" in get_entry_points("commands").names:
        click.echo(f"Try it with: bidhall play {path}")
    else:
        click.echo(f"Try it with: bidhall connect {path} --practice --server URL --token TOKEN")
