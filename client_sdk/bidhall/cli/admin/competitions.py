"""Admin commands for competitions, and for the server as a whole."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.cli.admin.group import (
    confirm_option,
    format_local_time,
    reason_option,
    register_command,
    required_reason_option,
)
from bidhall.cli.options import existing_file, new_file, report_file_write
from bidhall.files import parse_settings, read_scenario, read_text
from bidhall.plugins import DEFAULT_GAME
from bidhall.terminal import print_table

if TYPE_CHECKING:
    from bidhall import Client


@register_command("example")
@click.argument("file", type=new_file, default="competition.toml")
@click.option("--game", default=DEFAULT_GAME, show_default=True)
def write_example(client: "Client", file: Path, game: str) -> None:
    """Write a commented competition file to start from."""
    _check_is_new(file)
    with report_file_write(file):
        client.download_file("/competition-example", file, game=game)
    click.echo(f"Edit it, then: bidhall admin create {file}")


@register_command("create")
@click.argument("file", type=existing_file)
@confirm_option
def create_competition(client: "Client", file: Path) -> None:
    """Create a competition from its TOML file."""
    _, body = _read_competition_file(file)
    _print_competition(client.post("/competitions", **body))


@register_command("file")
@click.argument("competition")
@click.option("--out", "-o", "path", type=new_file, help="The file to write.  [default: COMPETITION.toml]")
def download_competition_file(client: "Client", competition: str, path: Path | None) -> None:
    """Fetch a competition's file as it was last saved."""
    toml = client.get(f"/competitions/{competition}/file")["toml"]
    _check_is_new(path := path or Path(f"{competition}.toml"))
    with report_file_write(path):
        path.write_text(toml, encoding="utf-8", newline="")


@register_command("update")
@click.argument("file", type=existing_file)
@reason_option
@confirm_option
def update_competition(client: "Client", file: Path, reason: str) -> None:
    """Change a competition to match its edited file."""
    name, body = _read_competition_file(file)
    _print_competition(client.request("PUT", f"/competitions/{name}", body=body | {"reason": reason}).json())


@register_command("status")
@click.argument("competition", required=False)
def show_status(client: "Client", competition: str | None) -> None:
    """Show the stages of one competition, or of all."""
    competitions = [client.get(f"/competitions/{competition}")] if competition else client.competitions()
    for each in competitions:
        _print_competition(each)
    if not competitions:
        click.echo("There is no competition yet. Start with: bidhall admin example")


@register_command("withdraw")
@click.argument("competition")
@click.argument("team")
@click.option("--undo", is_flag=True, help="Reinstate the team.")
@required_reason_option
@confirm_option
def withdraw_team(client: "Client", competition: str, team: str, undo: bool, reason: str) -> None:
    """Remove a team from a competition's open and later stages."""
    client.post(f"/competitions/{competition}/withdrawals", team=team, withdrawn=not undo, reason=reason)
    click.echo(
        "The team is reinstated." if undo else "The team is withdrawn, and house agents take its seats."
    )


@register_command("log")
@click.option(
    "--limit", type=int, default=50, show_default=True, help="How many of the latest entries to show."
)
def show_audit_log(client: "Client", limit: int) -> None:
    """Show who changed what, and why."""
    entries = reversed(client.get("/log", limit=limit))
    rows = (
        [format_local_time(entry["at"]), entry["who"], entry["what"], entry["reason"]] for entry in entries
    )
    print_table(["when", "who", "what", "why"], rows)


@register_command("backup")
@click.argument("file", type=new_file)
def download_backup(client: "Client", file: Path) -> None:
    """Save the whole database to FILE, while games go on."""
    with report_file_write(file):
        client.download_file("/backup", file)


def _check_is_new(path: Path) -> None:
    if path.exists():
        raise click.ClickException(f"{path} exists already; choose another name")


def _read_competition_file(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the competition's name, and a request body with the file at `path` and its scenario."""
    settings = parse_settings(text := read_text(path), path.name)
    rules = settings.get("rules")
    scenario = rules.get("scenario") if isinstance(rules, dict) else None
    files = read_scenario(path.parent / scenario) if isinstance(scenario, str) else {}
    encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
    return str(settings.get("name")), {"toml": text, "scenario": encoded}


def _print_competition(competition: dict[str, Any]) -> None:
    title, stages = (
        f"{competition['name']}: {competition['game']}, {competition['seats']} seats",
        competition["stages"],
    )
    if not stages:
        click.echo(f"{title}, no stages. Start games with: bidhall admin start {competition['name']}")
        return
    rows = (
        [
            *(stage[key] for key in ("name", "kind", "state", "teams", "games", "attempts")),
            f"{stage['started']} of {stage['scheduled']}" if stage["scheduled"] else stage["started"],
            format_local_time(stage["opens"]) or "manually",
            format_local_time(stage["closes"]),
        ]
        for stage in stages
    )
    print_table(
        ["stage", "kind", "state", "teams", "games each", "attempts", "started", "opens", "closes"],
        rows,
        title,
    )
    for stage in stages:
        if stage["notice"]:
            click.echo(f"{stage['name']}: {stage['notice']}")
