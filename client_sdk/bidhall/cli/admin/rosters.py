"""Admin commands that enrol and move students."""

import base64
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bidhall.cli.admin.group import confirm_option, register_command, required_reason_option, yes_option
from bidhall.cli.admin.token_files import out_option, save_connect_lines
from bidhall.cli.options import existing_file
from bidhall.files import MAX_SETTINGS_BYTES, read_limited
from bidhall.formatting import strip_control_characters
from bidhall.terminal import print_table

if TYPE_CHECKING:
    from bidhall.cli.admin.client import AdminClient

_CHANGE_VERBS = {"new_students": "enrol", "moved": "move", "updated": "update"}


@register_command("roster")
@click.argument("file", type=existing_file)
@out_option
@click.option("--drop-missing", is_flag=True, help="Drop enrolled students who are not in the file.")
@click.option(
    "--exclude", metavar="ID", multiple=True, help="The id, login or email of a row to skip, now and later."
)
@click.option("--include", metavar="ID", multiple=True, help="Undo an earlier --exclude.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@yes_option
@confirm_option
def import_roster(
    client: "AdminClient", file: Path, path: Path | None, dry_run: bool, yes: bool, **options: Any
) -> None:
    """Import teams and students from CSV or xlsx. It is safe to repeat."""
    from bidhall.cli.admin.client import print_confirmation

    content = base64.b64encode(read_limited(file, MAX_SETTINGS_BYTES)).decode()
    body = {"filename": file.name, "content": content, **options}
    preview = client.post("/roster", **body)
    changes, confirmation = preview["changes"], preview["confirmation"]
    _print_changes(changes, options["drop_missing"])
    for note in preview["notes"]:
        click.echo(strip_control_characters(note))
    if confirmation:
        print_confirmation(confirmation)
    has_changes = any(changes[key] for key in (*_CHANGE_VERBS, "renamed_teams", "excluded"))
    if dry_run or not (
        has_changes
        or options["exclude"]
        or options["include"]
        or (options["drop_missing"] and changes["missing"])
    ):
        return
    if confirmation:
        if client.confirmation_code != confirmation["code"]:
            client.confirm_change(confirmation["code"])
    elif not yes:
        if not sys.stdin.isatty():
            raise click.ClickException("nothing was changed; add --yes to apply this")
        click.confirm("Apply this?", abort=True)
    save_connect_lines(lambda: client.post("/roster", apply=True, **body), path)
    click.echo("Applied.")


@register_command("undo-move")
@click.argument("student")
@out_option
@required_reason_option
@confirm_option
def restore_previous_team(client: "AdminClient", student: str, path: Path | None, reason: str) -> None:
    """Return STUDENT (an id, login, email or name) to their previous team, as if they had never left it."""
    save_connect_lines(lambda: client.post("/students/undo-move", student=student, reason=reason), path)
    click.echo("The move is undone.")


def _print_changes(changes: dict[str, Any], drop_missing: bool) -> None:
    verbs = _CHANGE_VERBS | {
        "excluded": "drop, as excluded",
        "missing": "drop" if drop_missing else "keep, though not in the file",
    }
    rows = [
        [
            verb,
            change["student_id"],
            f"{change['name']} (was {change['old_name']})" if change["old_name"] else change["name"],
            change["team"],
            change["old_team"] if key == "moved" else None,
        ]
        for key, verb in verbs.items()
        for change in changes[key]
    ]
    if rows:
        print_table(["change", "id", "student", "team", "from team"], rows)
    if skipped := changes["skipped"]:
        print_table(
            ["line", "skipped row", "why"], ([row["line"], row["text"], row["reason"]] for row in skipped)
        )
    for rename in changes["renamed_teams"]:
        click.echo(
            strip_control_characters(
                f"The team {rename['old_name']} is renamed {rename['name']}, and keeps its points."
            )
        )
    counts = ", ".join(f"{len(changes[key])} to {verb}" for key, verb in _CHANGE_VERBS.items())
    click.echo(
        f"{len(changes['new_teams'])} new teams. Students: {counts}, {changes['unchanged']} unchanged."
    )
