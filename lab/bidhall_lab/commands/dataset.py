"""`bidhall lab dataset`."""

import json
from functools import partial
from pathlib import Path

import click

import bidhall
import bidhall_lab
from bidhall_lab.commands.experiment import cluster_option, workers_option
from bidhall_lab.commands.options import json_option, print_warnings

MAX_SKIPPED_SHOWN = 5


@click.command()
@click.argument("records", nargs=-1, metavar="[RECORD]...", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new directory.")
@click.option("--server", metavar="URL", help="Download this server's games.  [default: BIDHALL_SERVER]")
@click.option("--token", help="For games that are not public.  [default: BIDHALL_TOKEN]")
@click.option("--competition", help="Only this competition's games, from a server.")
@click.option("--team", help="Only this team's games, from a server.")
@click.option("--game", help="Only records of this game.")
@click.option("--anonymous", is_flag=True, help="Replace the teams' names.")
@workers_option
@cluster_option
@json_option
def dataset(
    records: tuple[Path, ...],
    out: Path,
    server: str | None,
    token: str | None,
    competition: str | None,
    team: str | None,
    game: str | None,
    anonymous: bool,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Export saved games (files or directories), or a server's games, as CSV tables."""
    from bidhall.terminal import print_table

    if records and (server or competition or team):
        raise click.UsageError("RECORD arguments cannot be combined with --server, --competition or --team")
    pool = bidhall_lab.Workers(workers, cluster=cluster)
    write_dataset = partial(bidhall_lab.dataset, folder=out, game=game, anonymous=anonymous, workers=pool)
    if records:
        result = write_dataset(records)
    else:
        with bidhall.Client(server, token) as client:
            result = write_dataset(bidhall_lab.server_records(client, competition, team, game))
    if as_json:
        click.echo(json.dumps(vars(result), default=str))
    else:
        print_table(["file", "rows"], sorted(result.rows.items()), f"{out}: {result.games:,} games")
    if skipped := [f"{source}: {reason}" for source, reason in result.skipped.items()]:
        heading = f"Warning: {len(skipped):,} skipped. --json lists all of them."
        print_warnings([heading, *skipped[:MAX_SKIPPED_SHOWN]])
