"""Responses that a browser saves as files."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from bidhall.errors import brief, suggest_name
from bidhall_games.tables import Table
from bidhall_games.tabular.csv_writer import to_csv
from bidhall_server.errors import NotFoundError


def create_download(data: bytes, media_type: str, filename: str) -> Response:
    """Return `data` as an attachment. `filename` must consist of slugs and numbers, never of free text."""
    return Response(
        data, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{filename}"'}
    )


def create_file_download(write_file: Callable[[Path], Path], media_type: str) -> Response:
    """Return the file that `write_file` creates in the temporary directory that it is given."""
    directory = tempfile.TemporaryDirectory()  # garbage collection removes it if the download is interrupted
    path = write_file(Path(directory.name))
    return FileResponse(
        path, media_type=media_type, filename=path.name, background=BackgroundTask(directory.cleanup)
    )


def create_csv_download(headers: Sequence[str], rows: Iterable[Sequence[Any]], stem: str) -> Response:
    return create_download(to_csv(headers, rows), "text/csv", f"{stem}.csv")


def create_table_download(tables: Mapping[str, Table], table_name: str, stem: str) -> Response:
    """Return `tables[table_name]` as CSV. Raise `NotFoundError` if there is no such table."""
    if table_name not in tables:
        raise NotFoundError(f"this game has no table {brief(table_name)}; {suggest_name(table_name, tables)}")
    columns = tables[table_name].to_lists()
    return create_csv_download(list(columns), zip(*columns.values(), strict=True), f"{stem}-{table_name}")
