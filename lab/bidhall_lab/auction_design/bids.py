"""Reading of a seller's file: the buyers' values, and the auction and the bidder of each."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bidhall.errors import brief
from bidhall.files import read_limited
from bidhall_lab.auction_design.amounts import parse_amounts
from bidhall_lab.auction_design.bid_table import MAX_BYTES, BidTable, read_bid_table
from bidhall_lab.errors import LabError
from bidhall_theory.auction_design.demand import Floats

_ID_SUFFIX = "(id|no|nr|number|name|code)?"
_AUCTION_HEADER = re.compile(f"(auction|listing|lot){_ID_SUFFIX}")
_BIDDER_HEADER = re.compile(f"(bidder|buyer|user|customer){_ID_SUFFIX}")
_ITEM_HEADER = re.compile(f"(item|product|category){_ID_SUFFIX}")
_MISSING_VALUES = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
_TOTAL_LABEL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


class BidData(NamedTuple):
    """A file's values, with each value's auction and bidder if the file has those columns."""

    values: Floats
    auctions: list[str] | None
    bidders: list[str] | None
    notes: list[str]
    """Sentences that tell the user how the file was interpreted."""


def read_bids(
    path: Path,
    column: str | None = None,
    auction: str | None = None,
    bidder: str | None = None,
    where: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> BidData:
    """Read the values in `path`, from the rows that have the cell texts in `where`.

    `column`, `auction` and `bidder` are column names, and None detects the column by its header. An empty
    `auction` or `bidder` disables that column. `decimal` is the decimal separator. Raises `LabError`.
    """
    if decimal not in (None, ".", ","):
        raise LabError(f"decimal must be '.' or ',', not {brief(decimal)}")
    try:
        data = read_limited(path, MAX_BYTES)
    except ValueError as error:
        raise LabError(str(error)) from None
    try:
        table = read_bid_table(data, column, decimal)
        for name, expected_text in (where or {}).items():
            table = table.filter_rows(table.find_column(name), expected_text)
        value_index = table.find_column(column) if column else table.find_value_column()
        value_table = _drop_rows_without_values(table, value_index)
        values = _parse_values(value_table, value_index, decimal)
        auctions = _read_labels(value_table, auction, _AUCTION_HEADER, "auction")
        bidders = _read_labels(value_table, bidder, _BIDDER_HEADER, "bidder")
    except ValueError as error:
        raise LabError(f"{path.name}: {error}") from None
    return BidData(
        values, auctions, bidders, list(_iter_notes(value_table, value_index, len(table.rows) - len(values)))
    )


def _drop_rows_without_values(table: BidTable, column: int) -> BidTable:
    """Return `table` without a final row of totals and the rows whose `column` is blank or its header."""
    rows = table.rows[:-1] if any(map(_TOTAL_LABEL.fullmatch, table.rows[-1].cells)) else table.rows
    skipped_texts = _MISSING_VALUES | {table.headers[column].lower()}
    pairs = zip(rows, table.get_column_cells(column), strict=False)
    return table._replace(rows=[row for row, cell in pairs if cell.lower() not in skipped_texts])


def _parse_values(table: BidTable, column: int, decimal: str | None) -> Floats:
    texts, lines = table.get_column_cells(column), dict[str, int]()
    for text, row in zip(texts, table.rows, strict=True):
        lines.setdefault(text, row.line)
    amounts = parse_amounts(lines, decimal)
    return np.array([amounts[text] for text in texts])


def _read_labels(table: BidTable, name: str | None, pattern: re.Pattern[str], field: str) -> list[str] | None:
    """Return the labels of `field` from the column `name`, or from the column that matches `pattern`."""
    if name == "":
        return None
    if (
        column := table.find_column(name) if name else table.match_column(pattern, f"the --{field}-column")
    ) is None:
        return None
    labels = [cell.casefold() for cell in table.get_column_cells(column)]
    if "" in labels:
        line = table.rows[labels.index("")].line
        raise ValueError(
            f'line {line} has no {field}; add one, or ignore the column with --{field}-column ""'
        )
    return labels


def _iter_notes(table: BidTable, column: int, skipped_count: int) -> Iterator[str]:
    header = table.headers[column]
    yield f"Read {len(table.rows):,} values" + (f" from the column {brief(header)}." if header else ".")
    if skipped_count:
        yield f"Skipped {skipped_count:,} of the rows because they have no value or are totals."
    for item_column in table.list_matching_columns(_ITEM_HEADER):
        if (
            len(items := list(dict.fromkeys(cell.casefold() for cell in table.get_column_cells(item_column))))
            > 1
        ):
            example = brief(f"{table.headers[item_column]}={items[0]}", 80)
            yield (
                f"The rows cover {len(items):,} different items, and one reserve rarely suits several. "
                f"Choose one, as in --where {example}."
            )
            return
