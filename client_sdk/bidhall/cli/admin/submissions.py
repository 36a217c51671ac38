"""Admin commands for submissions, staff agents and similarity reports."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.cli.admin.group import format_local_time, register_command
from bidhall.cli.options import new_file, report_file_write
from bidhall.formatting import strip_control_characters
from bidhall.terminal import print_table

if TYPE_CHECKING:
    from bidhall import Client

_POLL_SECONDS = 0.5
_PAGE_SIZE = 1000


@register_command("upload-agent")
@click.argument("name")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--game", required=True, help="The game that the agent plays, such as ad-auctions.")
def upload_staff_agent(client: "Client", name: str, path: Path, game: str) -> None:
    """Upload a house or reference agent, which a competition file names as "staff:NAME"."""
    from bidhall.archive import pack_path  # --help needs neither import
    from bidhall.submission import VALIDATION_TIMEOUT_SECONDS, describe_archive

    archive = pack_path(path)
    _print_lines(describe_archive(archive))
    agent = client.upload_files(
        "/staff-agents", [(f"{archive.name}.zip", archive.data)], name=name, game=game
    )
    label = f"version {agent['version']} of staff:{agent['name']}"
    click.echo(f"Uploaded {label}. Waiting for its validation game...")
    deadline = time.monotonic() + VALIDATION_TIMEOUT_SECONDS
    while agent["status"] == "validating":
        if time.monotonic() >= deadline:
            raise click.ClickException(
                f"{label} has no result after {VALIDATION_TIMEOUT_SECONDS:g} s; "
                f"it will be at {client.address.url}/submissions/{agent['id']}"
            )
        time.sleep(_POLL_SECONDS)
        agent = client.get(f"/submissions/{agent['id']}")
    if agent["status"] == "failed":
        _print_lines(agent["log"])
        raise click.ClickException(f"{label} failed: {strip_control_characters(agent['message'])}")
    click.echo(f'Accepted. Use "staff:{agent["name"]}" as `house` or `reference` in a competition file.')


@register_command("submissions")
@click.argument("competition")
@click.option("--team", help="List only this team's submissions.")
@click.option("--download", "path", type=new_file, help="Write the newest and graded ones to this zip file.")
@click.option("--all-versions", is_flag=True, help="With --download: include every version.")
def list_submissions(
    client: "Client", competition: str, team: str | None, path: Path | None, all_versions: bool
) -> None:
    """List a competition's submissions, newest first, or download their files."""
    if path:
        if team is not None:
            raise click.UsageError("--team cannot be given with --download, which includes every team")
        with report_file_write(path):
            client.download_file(
                f"/competitions/{competition}/submissions.zip", path, all_versions=all_versions
            )
        return
    if all_versions:
        raise click.UsageError("--all-versions requires --download; the list always has every version")
    rows = [
        [
            each["id"],
            each["team"],
            each["version"],
            format_local_time(each["submitted"]),
            each["status"],
            each["assignment"],
            each["attempt"],
            each["late_days"] or None,
        ]
        for each in _fetch_submissions(client, competition, team)
    ]
    if rows:
        print_table(["id", "team", "version", "submitted", "status", "stage", "attempt", "days late"], rows)
    else:
        click.echo("There are no submissions.")


@register_command("similarity")
@click.argument("competition")
def report_similarity(client: "Client", competition: str) -> None:
    """Find submissions that answer like each other or like a built-in agent. No grade changes."""
    path = f"/competitions/{competition}/similarity"
    report = client.post(path)
    click.echo(f"Comparing {report['total']} agents...")
    while report["state"] == "running":
        time.sleep(_POLL_SECONDS)
        report = client.get(path)
    if report["state"] == "failed":
        raise click.ClickException(f"the report failed: {strip_control_characters(report['error'])}")
    rows = [
        [
            match["team"],
            match["submission_id"],
            match["other"],
            match["other_submission_id"] or "built-in",
            f"{match['similarity']:.1%}",
        ]
        for match in report["matches"]
    ]
    if rows:
        print_table(["team", "submission", "answers like", "its submission", "similarity"], rows)
        click.echo("A match is a reason to read the code, and changes no grade.")
    else:
        click.echo("No matches.")
    if starters := report["unchanged_starters"]:
        _print_lines(f"Unchanged starter code: {', '.join(starters)}.")


def _fetch_submissions(client: "Client", competition: str, team: str | None) -> Iterator[dict[str, Any]]:
    before_id = None
    while page := client.get(
        "/submissions", competition=competition, team=team, before=before_id, limit=_PAGE_SIZE
    ):
        yield from page
        before_id = page[-1]["id"]


def _print_lines(text: str) -> None:
    for line in text.splitlines():
        click.echo(strip_control_characters(line.expandtabs(4)))
