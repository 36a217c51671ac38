"""The `admin` group, and the options that its commands share."""

import functools
import os
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

_server_option = click.option("--server", metavar="URL", help="The server's address, or set BIDHALL_SERVER.")
_token_option = click.option("--token", help="A staff token, or set BIDHALL_ADMIN_TOKEN.")
confirm_option = click.option(
    "--confirm", metavar="CODE", help="Accept the consequences that an earlier run listed with this code."
)
reason_option = click.option("--reason", default="", help="Why, for the audit log.")
required_reason_option = click.option("--reason", required=True, help="Why, for the audit log.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask, unless a grade would be lowered.")


@click.group()
@_server_option
@_token_option
@click.pass_context
def admin(context: click.Context, server: str | None, token: str | None) -> None:
    """Run a course: competitions, teams, stages and grades."""
    context.obj = (server, token)


def register_command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that adds the admin command `name`. Its function takes an `AdminClient` first."""

    def add_command(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run_with_client(
            server: str | None, token: str | None, confirm: str | None = None, **options: Any
        ) -> None:
            from bidhall.cli.admin.client import AdminClient  # imports httpx, which --help does not need

            group_server, group_token = click.get_current_context().obj
            token = token or group_token or os.environ.get("BIDHALL_ADMIN_TOKEN")
            with AdminClient(server or group_server, token, confirm) as client:
                function(client, **options)

        return _token_option(_server_option(admin.command(name)(run_with_client)))

    return add_command


def format_local_time(iso_text: str | None) -> str | None:
    """Format a time from the API in this machine's time zone."""
    return iso_text and f"{datetime.fromisoformat(iso_text).astimezone():%Y-%m-%d %H:%M %Z}"


def get_stage_path(competition: str, stage: str) -> str:
    return f"/competitions/{competition}/stages/{stage}"
