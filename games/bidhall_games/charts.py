"""Declarative chart definitions for a game's replay, which the pages render from the game's tables.

A viewer who is restricted to one seat sees only that seat's rows, and no chart whose tables are all hidden.
"""

from typing import Literal

from msgspec import Struct


class Series(Struct, frozen=True):
    """The column `y` of `table`, plotted against its column `x`."""

    table: str
    x: str
    y: str
    mark: Literal["line", "step", "dashed", "area", "points", "crosses", "bars"] = "line"
    by: str | None = None
    """A column that gives one trace for each of its values. `seat` uses the seats' names and colours."""
    label: str | None = None


class Chart(Struct, frozen=True):
    """Several series on one pair of axes. Stepping through a replay hides the rows of later turns."""

    title: str
    series: tuple[Series, ...]
    x_label: str
    y_label: str
    note: str = ""
    """A sentence that explains how to read the chart."""
    y_down: bool = False
    """Whether the y-axis is reversed, as for ranks."""
    lanes: bool = False
    """Whether each seat has its own subplot, for lines that would overlap. Every series needs `by="seat"`."""


class Sheet(Struct, frozen=True):
    """A small table that is displayed as a table."""

    table: str
    note: str = ""


class Section(Struct, frozen=True):
    """Charts and sheets under one heading."""

    title: str
    items: tuple[Chart | Sheet, ...]
    choose: str | None = None
    """A column, such as `query`. The viewer selects one of its values, and sees only the matching rows."""
    default: object = None
    """The value that is selected initially. By default, it is the column's first value."""
    versus: bool = False
    """Whether to show only two seats: the one that the viewer selects, and the winner."""
