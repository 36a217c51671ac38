"""`bidhall verify`: check that replaying a record's actions gives its stored outcome."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bidhall.errors import BidhallError

if TYPE_CHECKING:
    from bidhall_games import Record


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
def verify(paths: tuple[Path, ...]) -> None:
    """Replay saved games and compare the outcomes. A directory means every record in it."""
    from bidhall.formatting import strip_control_characters
    from bidhall_lab.records import find_record_files, load_record_entry

    all_verified = True
    for source, record, _ in map(load_record_entry, find_record_files(paths)):
        problem = record if isinstance(record, str) else _find_problem(record)
        click.echo(strip_control_characters(f"{source}: {problem or 'verified'}"), err=bool(problem))
        all_verified = all_verified and not problem
    if not all_verified:
        sys.exit(1)


def _find_problem(record: "Record") -> str | None:
    import bidhall_games

    try:
        parts = bidhall_games.verify(record)
    except BidhallError as error:
        return str(error)
    return f"the replay differs in {', '.join(parts)}" if parts else None
