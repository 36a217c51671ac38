"""Admin commands for teams, staff and tokens."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.cli.admin.group import reason_option, register_command
from bidhall.cli.admin.token_files import out_option, print_tokens, save_connect_lines
from bidhall.terminal import print_table

if TYPE_CHECKING:
    from bidhall import Client

_ROLES = click.Choice(["assistant", "instructor"], case_sensitive=False)
_names_argument = click.argument("names", nargs=-1, required=True)
_staff_option = click.option("--staff", is_flag=True, help="NAMES are members of staff, not teams.")
_student_option = click.option(
    "--student", is_flag=True, help="NAMES are students' ids, logins, emails or names."
)


@register_command("teams")
def list_teams(client: "Client") -> None:
    """List the teams, their students and their connected agents."""
    rows = (
        [
            team["name"],
            team["alias"],
            ", ".join(member["name"] or member["student_id"] for member in team["members"]),
            ", ".join(map(_describe_agent, team["agents"])),
            "valid" if team["has_token"] else "revoked" if team["active"] else "none: no students left",
            ", ".join(team["withdrawn_from"]),
        ]
        for team in client.get("/teams")
    )
    print_table(["team", "public alias", "students", "connected", "token", "withdrawn from"], rows)


@register_command("staff")
def list_staff(client: "Client") -> None:
    """List the staff."""
    rows = (
        [each["name"], each["role"], "valid" if each["has_token"] else "revoked"]
        for each in client.get("/staff")
    )
    print_table(["name", "role", "token"], rows)


@register_command("add-team")
@_names_argument
@out_option
def add_teams(client: "Client", names: tuple[str, ...], path: Path | None) -> None:
    """Add teams without students, and show their tokens."""
    _issue_tokens(client, "/teams", path, names=names)


@register_command("rename-team")
@click.argument("team")
@click.argument("new_name")
@reason_option
def rename_team(client: "Client", team: str, new_name: str, reason: str) -> None:
    """Rename a team. It keeps its games, points and tokens."""
    client.post("/teams/rename", team=team, name=new_name, reason=reason)
    click.echo("Renamed. Change the name in your roster file too, or its next import renames the team back.")


@register_command("add-staff")
@_names_argument
@click.option(
    "--role",
    type=_ROLES,
    default="assistant",
    show_default=True,
    help="Only an instructor manages staff and backups.",
)
def add_staff(client: "Client", names: tuple[str, ...], role: str) -> None:
    """Add members of staff, and show their tokens."""
    print_tokens(client.post("/staff", names=names, role=role))


@register_command("set-role")
@click.argument("name")
@click.argument("role", type=_ROLES)
@reason_option
def set_role(client: "Client", name: str, role: str, reason: str) -> None:
    """Make a member of staff an assistant or an instructor."""
    client.post("/staff/role", names=[name], role=role, reason=reason)
    click.echo(f"The role is now {role}.")


@register_command("rotate")
@_names_argument
@_staff_option
@_student_option
@out_option
@reason_option
def rotate_tokens(
    client: "Client", names: tuple[str, ...], staff: bool, student: bool, path: Path | None, reason: str
) -> None:
    """Replace the tokens of teams and their students. The old ones stop working at once."""
    if staff and path:
        raise click.UsageError("--out is for connect lines, which the staff do not have")
    _issue_tokens(client, f"{_get_accounts_path(staff, student)}/rotate", path, names=names, reason=reason)


@register_command("revoke")
@_names_argument
@_staff_option
@_student_option
@reason_option
def revoke_tokens(client: "Client", names: tuple[str, ...], staff: bool, student: bool, reason: str) -> None:
    """Revoke the tokens of teams and their students at once, until they are rotated."""
    api_path = f"{_get_accounts_path(staff, student)}/revoke"
    if student:
        save_connect_lines(lambda: client.post(api_path, names=names, reason=reason), None)
    else:
        client.post(api_path, names=names, reason=reason)
    click.echo("Revoked.")


def _get_accounts_path(staff: bool, student: bool) -> str:
    if staff and student:
        raise click.UsageError("give --staff or --student, not both")
    return "/staff" if staff else "/students" if student else "/teams"


def _issue_tokens(client: "Client", api_path: str, output_path: Path | None, **body: object) -> None:
    if output_path:
        save_connect_lines(lambda: client.post(api_path, **body), output_path)
    else:
        print_tokens(client.post(api_path, **body))


def _describe_agent(agent: dict[str, Any]) -> str:
    activity = "practising" if agent["practice"] else "playing" if agent["playing"] else "waiting"
    return f"{agent['agent'] or 'an agent'} ({agent['assignment'] or agent['game']}, {activity})"
