"""A seller's file as a table with named columns. The file may also be a plain list of numbers."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from bidhall.errors import brief, suggest_name
from bidhall_games.decoding import decode_text
from bidhall_games.tabular.layout import MAX_HEADER_ROWS
from bidhall_games.tabular.reader import SheetRow, is_workbook, read_single_column, read_table
from bidhall_lab.auction_design.amounts import DECIMAL_HINT, is_amount

MAX_BYTES = 32 * 2**20
_VALUE_HEADERS = [
    re.compile(f"({names})(in)?(usd|eur|gbp|chf|jpy|cad|aud|inr|dollars|euros)?")
    for names in (
        "values?|valuations?|wtp|willingnesstopay",
        "(max|maximum|proxy)?bid(amount|value|price)?|offer",
        "prices?|amounts?",
        "bids|offers",  # beside a price, these are counts
    )
]
"""The headers of a value column, in descending priority."""


class BidTable(NamedTuple):
    """The headers and the data rows of a file. Its methods raise `ValueError` with a message for the user."""

    headers: list[str]
    rows: list[SheetRow]

    def get_column_cells(self, column: int) -> list[str]:
        """Return the cells at the index `column`, with an empty string for each row that is too short."""
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]

    def find_column(self, name: str) -> int:
        """Return the index of the column `name`, ignoring case, spaces and punctuation."""
        pattern = re.compile(re.escape(_normalize_header(name)))
        if (index := self.match_column(pattern, f"the column {brief(name)}")) is None:
            raise ValueError(
                f"there is no column {brief(name)}; {suggest_name(name, filter(None, self.headers))}"
            )
        return index

    def list_matching_columns(self, pattern: re.Pattern[str]) -> list[int]:
        """Return the indices of the columns whose normalized headers match `pattern`."""
        return [
            index for index, header in enumerate(self.headers) if pattern.fullmatch(_normalize_header(header))
        ]

    def match_column(self, pattern: re.Pattern[str], description: str) -> int | None:
        """Return the index of the one column that matches `pattern`, or None.

        Errors call it `description`.
        """
        if len(indices := self.list_matching_columns(pattern)) > 1:
            first, second = (brief(self.headers[index]) for index in indices[:2])
            raise ValueError(f"both {first} and {second} may be {description}; name one, or rename the other")
        return indices[0] if indices else None

    def find_value_column(self) -> int:
        """Return the index of the column with a value header, or else of the only numeric column."""
        for pattern in _VALUE_HEADERS:
            if (index := self.match_column(pattern, "the --column of values")) is not None:
                return index
        first_rows = self._replace(rows=self.rows[:MAX_HEADER_ROWS])
        numeric_indices = [
            index
            for index in range(len(self.headers))
            if any(map(is_amount, first_rows.get_column_cells(index)))
        ]
        if len(numeric_indices) != 1:
            header_list = brief([header for header in self.headers if header], 200)
            raise ValueError(
                f"no column is named value, bid or price; choose one of {header_list} with --column"
            )
        return numeric_indices[0]

    def filter_rows(self, column: int, expected_text: str) -> "BidTable":
        """Return the table of the rows whose cell in `column` equals `expected_text`, ignoring case."""
        cells = [cell.casefold() for cell in self.get_column_cells(column)]
        rows = [
            row
            for row, cell in zip(self.rows, cells, strict=True)
            if cell == expected_text.strip().casefold()
        ]
        if not rows:
            suggestion = suggest_name(expected_text, islice(dict.fromkeys(cells), 20))
            raise ValueError(
                f"no row has {brief(expected_text)} under {brief(self.headers[column])}; {suggestion}"
            )
        return self._replace(rows=rows)


def read_bid_table(data: bytes, column: str | None, decimal: str | None) -> BidTable:
    """Return the table in `data` that has `column`, or a value column if that is None.

    The table has at least one row. `decimal` is the decimal separator, if known. Raises `ValueError`.
    """
    if is_workbook(data):
        return _read_headed_table(data, column)
    return _read_value_list(decode_text(data), decimal) or _read_headed_table(data, column)


def _read_value_list(text: str, decimal: str | None) -> BidTable | None:
    """Return `text` as a table of one column, whose commas are part of its numbers, or None if it is not."""
    # Any line above the first amount can be the header, but a value header is preferred.
    column = read_single_column(text, is_amount, lambda cells: 2 if _is_value_header(cells[0]) else 1)
    if column is None:
        return None
    header, rows = column
    if not (header or decimal) and (row := next((row for row in rows if "," in row.cells[0]), None)):
        raise ValueError(
            f"line {row.line}: {brief(row.cells[0])} may be one number or several; "
            f"add a header, or {DECIMAL_HINT}"
        )
    return BidTable([header], rows)


def _read_headed_table(data: bytes, column: str | None) -> BidTable:
    def is_requested_header(cell: str) -> bool:
        return _normalize_header(cell) == _normalize_header(column) if column else _is_value_header(cell)

    def score_header(cells: Sequence[str]) -> int:
        """Rank a row that names the value column first, a row of text second and a single amount last."""
        non_empty_cells = list(filter(None, cells))
        if any(map(is_requested_header, non_empty_cells)):
            return 10_000 + len(non_empty_cells)
        if len(non_empty_cells) == 1:
            return int(is_amount(non_empty_cells[0]))
        return 0 if any(map(is_amount, non_empty_cells)) else len(non_empty_cells)

    rows = read_table(data, score_header, MAX_BYTES).rows
    if rows and score_header(rows[0].cells) == 1:  # a list with no header
        return BidTable([""] * len(rows[0].cells), rows)
    if len(rows) < 2:
        raise ValueError("found no values; give a number on each line, or a table with a column named value")
    return BidTable(rows[0].cells, rows[1:])


def _is_value_header(header: str) -> bool:
    return any(pattern.fullmatch(_normalize_header(header)) for pattern in _VALUE_HEADERS)


def _normalize_header(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())
