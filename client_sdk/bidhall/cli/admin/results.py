"""Admin commands that show and export results."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bidhall.cli.admin.group import format_local_time, get_stage_path, register_command
from bidhall.cli.options import new_file, report_file_write
from bidhall.terminal import print_standings, print_table

if TYPE_CHECKING:
    from bidhall import Client

_out_option = click.option("--out", "-o", "path", type=new_file, help="The file to write.")


@register_command("standings")
@click.argument("competition")
@click.argument("stage", required=False)
@click.option("--out", "-o", "path", type=new_file, help="Write CSV to this file.")
def show_standings(client: "Client", competition: str, stage: str | None, path: Path | None) -> None:
    """Show a stage's standings or, with no STAGE, those of the last stage that has started."""
    stage_path = get_stage_path(competition, stage or _find_latest_stage(client, competition))
    if path:
        _download_file(client, f"{stage_path}/standings.csv", path)
    else:
        print_standings(client.get(f"{stage_path}/standings"))


@register_command("scores")
@click.argument("competition")
@click.argument("stage")
@_out_option
def export_scores(client: "Client", competition: str, stage: str, path: Path | None) -> None:
    """Export every seat's score in a stage's games, as CSV."""
    path = path or Path(f"{competition}-{stage}-scores.csv")
    _download_file(client, f"{get_stage_path(competition, stage)}/scores.csv", path)


@register_command("grades")
@click.argument("competition")
@click.option(
    "--format", type=click.Choice(["plain", "canvas", "moodle"], False), default="plain", show_default=True
)
@_out_option
def export_grades(client: "Client", competition: str, format: str, path: Path | None) -> None:
    """Export each student's points, as CSV that Canvas or Moodle imports."""
    path = path or Path(f"{competition}-grades.csv")
    _download_file(client, f"/competitions/{competition}/grades.csv", path, format=format)


@register_command("games")
@click.option("--competition")
@click.option("--stage")
@click.option("--team")
@click.option("--status", type=click.Choice(["running", "finished", "aborted", "void"]))
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
def list_games(client: "Client", limit: int, **filters: str | None) -> None:
    """List the latest games."""
    rows = (
        [
            game["id"],
            format_local_time(game["started"]),
            f"{game['competition']}/{game['stage'] or 'practice'}",
            game["attempt"],
            game["status"] if game["turn"] is None else f"turn {game['turn']} of {game['turns']}",
            ", ".join(seat["name"] for seat in game["seats"] if not seat["house"]),
        ]
        for game in itertools.islice(client.games(**filters), limit)
    )
    print_table(["game", "started", "stage", "attempt", "status", "teams"], rows)


@register_command("game")
@click.argument("game_id", type=int)
@click.option("--out", "-o", "path", type=new_file, help="Save its record to this file.")
def show_game(client: "Client", game_id: int, path: Path | None) -> None:
    """Show one game's seats, with each agent's file and hash."""
    if path:
        _download_file(client, f"/games/{game_id}/record", path)
        return
    game = client.game(game_id)
    keys = ["seat", "name", "score", "counts", "absent", "missed_turns", "max_seconds", "agent", "sha256"]
    title = f"Game {game_id}: {game['status']}" + (f" ({game['reason']})" if game["reason"] else "")
    print_table(
        [key.replace("_", " ") for key in keys],
        ([seat[key] for key in keys] for seat in game["seats"]),
        title,
    )


def _find_latest_stage(client: "Client", competition: str) -> str:
    started = [
        stage for stage in client.get(f"/competitions/{competition}")["stages"] if stage["state"] != "waiting"
    ]
    if not started:
        raise click.ClickException(f"no stage of {competition} has started")
    return str(started[-1]["name"])


def _download_file(client: "Client", api_path: str, path: Path, **query: object) -> None:
    with report_file_write(path):
        client.download_file(api_path, path, **query)
