"""Reading of CSV and xlsx files as rows of text, with each cell as a spreadsheet would display it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any, NamedTuple

from bidhall.errors import BidhallError, RulesError
from bidhall_games.decoding import decode_text
from bidhall_games.tabular.layout import DELIMITERS, MAX_HEADER_ROWS, HeaderScorer, detect_layout, find_header

MAX_BYTES = 5 * 2**20
MAX_UNPACKED_BYTES = 20 * 2**20
MAX_CELLS = 2_000_000
"""The limit on the cells of a file. An empty row counts as one cell."""

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
# How exporters mark a cell as text: ="007", or an apostrophe before what would be a formula.
_MARKED_AS_TEXT = re.compile(r"""="(.*)"|'([=+\-@].*)""", re.DOTALL)


class SheetError(BidhallError, ValueError):
    """A spreadsheet is invalid or ambiguous, so it cannot be read or written."""


class SheetRow(NamedTuple):
    """A row's cells, and its line number in the file, counted from 1."""

    line: int
    cells: list[str]


class SheetTable(NamedTuple):
    """The non-empty rows of a file, split at its header. Both lists are empty if there is no header."""

    preamble: list[SheetRow]
    """The rows above the header."""
    rows: list[SheetRow]
    """The header and the rows under it."""


def is_workbook(data: bytes) -> bool:
    """Return whether `data` starts with the signature of an .xlsx or .xls file."""
    return data.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE))


def read_table(data: bytes, score_header: HeaderScorer, max_bytes: int = MAX_BYTES) -> SheetTable:
    """Parse `data`, a CSV or xlsx file, whose header is the row that `score_header` scores highest.

    The header also determines a CSV file's delimiter and a workbook's sheet. Raises `SheetError` if `data` is
    invalid, ambiguous or larger than `max_bytes`.
    """
    if len(data) > max_bytes:
        raise SheetError(f"the file is larger than {max_bytes >> 20} MiB")
    if data.startswith(_XLS_SIGNATURE):
        raise SheetError("the file is an old .xls workbook or has a password; save it as .xlsx or CSV UTF-8")
    if not is_workbook(data):
        return _read_csv(data, score_header)
    tables = {title: _split_at_header(rows, score_header) for title, rows in _read_sheets(data).items()}
    if len(titles := [title for title, table in tables.items() if len(table.rows) > 1]) > 1:
        raise SheetError(
            f"the sheets {titles[0]!r} and {titles[1]!r} both match the expected header; keep one"
        )
    return max(tables.values(), key=lambda table: len(table.rows), default=SheetTable([], []))


def read_single_column(
    text: str, is_value: Callable[[str], bool], score_header: HeaderScorer
) -> tuple[str, list[SheetRow]] | None:
    """Parse `text` as one value per line, where a value may contain a delimiter, as in `1,234`.

    Return the header, which is empty if there is none, and the rows under it. Return None if `text` has
    several columns, or if `is_value` accepts none of its first lines. The header is the line above the first
    value that `score_header` scores highest. Raises `SheetError` if there are too many lines.
    """
    if max(text.count("\n"), text.count("\r")) > MAX_CELLS:
        raise SheetError(f"the file has more than {MAX_CELLS:,} lines")
    cells = (line.rstrip(" \t,;").strip(' "') for line in text.splitlines())
    rows = (SheetRow(line, [cell]) for line, cell in enumerate(cells, 1) if cell)
    first_rows = list(islice(rows, MAX_HEADER_ROWS))
    value_index = next((index for index, row in enumerate(first_rows) if is_value(row.cells[0])), None)
    if value_index is None:
        return None
    # The search goes upwards, so that a title such as "Values" loses a tie with the header under it.
    match = find_header((row.cells for row in reversed(first_rows[:value_index])), score_header)
    start = value_index - match.row_index if match else value_index
    header = first_rows[start - 1].cells[0] if match else ""
    for cell in [header, *(row.cells[0] for row in first_rows[start:])]:
        if any(delimiter in cell for delimiter in DELIMITERS) and not is_value(cell):
            return None
    return header, [*first_rows[start:], *rows]


def _split_at_header(rows: list[SheetRow], score_header: HeaderScorer) -> SheetTable:
    match = find_header((row.cells for row in rows), score_header)
    if match is None:
        return SheetTable([], [])
    header_index = match.row_index
    return SheetTable(rows[:header_index], rows[header_index:])


def _read_csv(data: bytes, score_header: HeaderScorer) -> SheetTable:
    try:
        text = decode_text(data)
    except RulesError as error:
        raise SheetError(str(error)) from None

    def split_rows(delimiter: str) -> Iterator[list[str]]:
        with suppress(SheetError):  # valid CSV can have quoting errors under the wrong delimiter
            yield from (row.cells for row in _iter_csv_rows(text, delimiter))

    layout = detect_layout(split_rows, score_header)
    # A file without a header is still parsed, because a quoting error may be what hides the header.
    rows = list(_iter_csv_rows(text, layout.delimiter if layout else DELIMITERS[0]))
    if layout is None:
        return SheetTable([], [])
    table = SheetTable(rows[: layout.header_index], rows[layout.header_index :])
    for row in table.rows:
        if any(row.cells[len(table.rows[0].cells) :]):
            raise SheetError(
                f"line {row.line} has more cells than the header; quote any text that contains the delimiter"
            )
    return table


def _iter_csv_rows(text: str, delimiter: str) -> Iterator[SheetRow]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line, cell_count = 1, 0
    try:
        for cells in reader:
            cell_count += max(len(cells), 1)
            _validate_cell_count(cell_count)
            if any(cells := [_clean_cell(cell) for cell in cells]):
                yield SheetRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise SheetError(f"line {line} is not valid CSV ({error}); check its quotation marks") from None


def _read_sheets(data: bytes) -> dict[str, list[SheetRow]]:
    """Return the non-empty rows of each visible sheet of the workbook `data`, by sheet title."""
    import openpyxl

    sheets: dict[str, list[SheetRow]] = {}
    cell_count = 0
    try:
        _validate_archive(data)
        # openpyxl warns about styles and extensions that it would drop on saving, which do not affect
        # reading.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some exporters state a size of one cell
                rows = sheets[sheet.title] = []
                for line, cells in enumerate(sheet.iter_rows(), 1):
                    cell_count += max(len(cells), 1)
                    _validate_cell_count(cell_count)
                    if any(texts := [_format_workbook_cell(cell) for cell in cells]):
                        rows.append(SheetRow(line, texts))
    except SheetError:
        raise
    except Exception as error:  # openpyxl propagates arbitrary exceptions from a damaged part
        raise SheetError(
            "the file is damaged or is not an .xlsx workbook; save it as .xlsx or CSV UTF-8"
        ) from error
    return sheets


def _validate_archive(data: bytes) -> None:
    """Reject the archive `data` if it is a decompression bomb or defines XML entities."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        # zipfile stops at the size that a part declares, so the declared sizes can be trusted.
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise SheetError(
                f"the file decompresses to more than {MAX_UNPACKED_BYTES >> 20} MiB; save the sheet as CSV"
            )
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(f"{part.filename} has the compression method {part.compress_type}")
            with archive.open(part) as file:
                if b"<!ENTITY" in file.read(part.file_size).replace(b"\0", b""):
                    raise zipfile.BadZipFile(f"{part.filename} defines an XML entity")


def _validate_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise SheetError(f"the file has more than {MAX_CELLS:,} cells; delete unneeded rows and columns")


def _format_workbook_cell(cell: Any) -> str:
    """Return the text that a spreadsheet displays for the openpyxl `cell`, keeping leading zeros."""
    value = cell.value
    if value is None:
        return ""
    if type(value) not in (int, float):
        return _clean_cell(str(value))
    if abs(value) >= 1e15:  # Excel keeps 15 digits, so the rest are already lost
        return f"{value:.14E}"
    if value != int(value):
        return str(value)
    number_format = cell.number_format
    return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)


def _clean_cell(cell: str) -> str:
    """Return `cell` without surrounding whitespace and without an exporter's text marker."""
    cell = cell.strip()
    marked = _MARKED_AS_TEXT.fullmatch(cell)
    return (marked[1] or marked[2] or "").strip() if marked else cell
