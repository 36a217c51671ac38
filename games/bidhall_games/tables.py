"""Column-oriented tables, from which a game's downloads, data sets and charts are built."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any] | Sequence[Any]


@dataclass(frozen=True)
class Table:
    """Equally long columns of numbers, booleans and text. NaN and None denote a missing value.

    Two column names are reserved: `seat` holds seat numbers, and the game's `turn_name` holds turn numbers.
    """

    title: str
    columns: Mapping[str, Column]
    known_to: Literal["all", "seat", "nobody"]
    """Which seats may see a row after the game: all of them, the one in its `seat` column, or none."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def where(self, column: str, *values: Any) -> "Table":
        """Return a table of the rows in which `column` holds one of `values`."""
        row_indices = np.flatnonzero(np.isin(self.columns[column], values))
        return replace(
            self, columns={name: _select_cells(cells, row_indices) for name, cells in self.columns.items()}
        )

    def values(self, column: str) -> list[Any]:
        """Return `column` as a list of built-in values, with None for a missing value."""
        return _to_list(self.columns[column])

    def list_distinct_values(self, column: str) -> list[Any]:
        """Return the distinct values of `column` in order of first appearance, without missing values."""
        return [value for value in dict.fromkeys(self.values(column)) if value is not None]

    def to_lists(self) -> dict[str, list[Any]]:
        """Return every column as a list of built-in values, with None for a missing value."""
        return {name: _to_list(values) for name, values in self.columns.items()}

    def rows(self) -> Iterator[dict[str, Any]]:
        """Return an iterator over the rows as dicts of built-in values, with None for a missing value."""
        columns = self.to_lists()
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def filter_visible_tables(tables: Mapping[str, Table], seat: int) -> dict[str, Table]:
    """Return the tables and rows of `tables` that `seat` may see."""
    return {
        name: table.where("seat", seat) if table.known_to == "seat" else table
        for name, table in tables.items()
        if table.known_to != "nobody"
    }


def _select_cells(values: Column, rows: NDArray[np.intp]) -> Column:
    return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows.tolist()]


def _to_list(values: Column) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuU":
        return list(values.tolist())
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    return [None if value != value else value for value in cells]  # only NaN differs from itself
