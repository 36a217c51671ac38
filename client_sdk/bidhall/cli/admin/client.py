"""The client of the admin commands, which asks before a change that the server wants confirmed."""

import sys
from typing import Any

import click
import httpx

from bidhall.api_client import Client
from bidhall.errors import ApiError
from bidhall.formatting import strip_control_characters
from bidhall.terminal import print_table


def print_confirmation(confirmation: dict[str, Any]) -> None:
    """Print the warnings of `confirmation`, and each grade that it lowers."""
    for warning in confirmation["warnings"]:
        click.echo(strip_control_characters(warning))
    if losses := confirmation["losses"]:
        rows = (
            [
                loss["student_id"],
                loss["name"],
                loss["stage"],
                loss["before"],
                "none" if loss["after"] is None else loss["after"],
            ]
            for loss in losses
        )
        print_table(
            ["id", "student or team", "stage", "points now", "points after"], rows, "This lowers these grades"
        )


class AdminClient(Client):
    """Sends `confirmation_code` with each change. On a terminal, it asks for one when the server needs it."""

    def __init__(self, server: str | None, token: str | None, confirmation_code: str | None) -> None:
        super().__init__(server, token)
        self.confirmation_code = confirmation_code

    def request(self, method: str, path: str, *, body: Any = None, **options: Any) -> httpx.Response:
        while True:
            if body is not None and self.confirmation_code:
                body = body | {"confirm": self.confirmation_code}
            try:
                return super().request(method, path, body=body, **options)
            except ApiError as error:
                if error.confirmation is None:
                    raise
                print_confirmation(error.confirmation)
                self.confirm_change(error.confirmation["code"])

    def confirm_change(self, code: str) -> None:
        """Ask whether to go ahead with the consequences that `code` stands for, and abort if not."""
        if not sys.stdin.isatty():
            raise click.ClickException(f"nothing was changed; to go ahead, add --confirm {code}")
        click.confirm("Go ahead?", abort=True)
        self.confirmation_code = code
