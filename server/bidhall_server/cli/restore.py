"""`bidhall restore`: load a backup into a new database."""

from pathlib import Path

import click

from bidhall_server.cli.options import data_option, database_option


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
@database_option
def restore_database(file: Path, data_directory: Path, database_url: str | None) -> None:
    """Restore a backup into an empty data directory or database."""
    from bidhall_server.db.backup import restore_backup
    from bidhall_server.db.database import get_database_url

    restore_backup(file, get_database_url(data_directory, database_url))
    click.echo(f"Restored {file}. Start `bidhall serve` on it; the same tokens work.")
