"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from bidhall.urls import DEFAULT_SERVER

server_option = click.option(
    "--server",
    metavar="URL",
    envvar="BIDHALL_SERVER",
    show_envvar=True,
    help=f"The server's address.  [default: {DEFAULT_SERVER}]",
)
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
new_file = click.Path(dir_okay=False, path_type=Path)


@contextmanager
def report_file_write(file: Path) -> Iterator[Path]:
    """Print that `file` was written when the block ends, or raise a `ClickException` for its `OSError`."""
    try:
        yield file
    except OSError as error:
        raise click.ClickException(f"cannot write {file}: {error.strerror}") from None
    click.echo(f"Wrote {file}.")
