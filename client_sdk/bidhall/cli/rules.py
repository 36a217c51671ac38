"""`bidhall rules`: download a competition's rules for local play."""

from pathlib import Path

import click

import bidhall
from bidhall.cli.options import new_file, report_file_write, server_option


@click.command()
@click.argument("competition")
@click.option("--out", "-o", type=new_file, help="The file to write.  [default: COMPETITION-rules.toml]")
@server_option
@click.option("--token", envvar="BIDHALL_TOKEN", help="Your team's token, if the competition is private.")
def rules(competition: str, out: Path | None, server: str | None, token: str | None) -> None:
    """Download the rules of COMPETITION, for local play."""
    with (
        bidhall.Client(server, token) as client,
        report_file_write(out or Path(f"{competition}-rules.toml")) as file,
    ):
        client.download_file(f"/competitions/{competition}/rules", file)
    click.echo(f"Use them with: bidhall play my_agent.py --rules {file}")
