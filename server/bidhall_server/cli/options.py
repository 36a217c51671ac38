"""Options that the server's commands share."""

from pathlib import Path

import click

data_option = click.option(
    "--data",
    "data_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="bidhall-data",
    show_default=True,
    envvar="BIDHALL_DATA",
    help="The directory for the SQLite database, and for games that a database has not yet accepted.",
)
database_option = click.option(
    "--database",
    "database_url",
    metavar="URL",
    envvar="BIDHALL_DATABASE",
    show_envvar=True,
    help="Use PostgreSQL instead: postgresql://USER:PASSWORD@HOST/NAME.",
)
