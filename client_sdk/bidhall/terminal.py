"""Tables for the terminal. Markup and control characters in users' text are not interpreted."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import click

from bidhall.formatting import format_number, strip_control_characters


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print `rows` under `headers` and `title`. Numbers are right-aligned, and None is left blank."""
    from rich import box  # slow to import, and `bidhall connect` prints no table
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    row_list = list(rows)
    table = Table(
        title=title and Text(strip_control_characters(title)), title_justify="left", box=box.SIMPLE_HEAD
    )
    for index, header in enumerate(headers):
        is_numeric = any(type(row[index]) is int or isinstance(row[index], float) for row in row_list)
        table.add_column(Text(header), justify="right" if is_numeric else "left", overflow="fold")
    for row in row_list:
        table.add_row(*(Text(_format_cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:  # piped output has no width, and wrapping would split names and tokens
        console = Console(width=1000)
    console.print(table)


def print_standings(table: dict[str, Any]) -> None:
    """Print `table`, a stage's standings as the REST API returns them."""
    rows, stage = table["rows"], table["stage"]
    columns = {"rank": "rank", "team": "team", "mean": "mean", "spread": "±95%", "adjusted": "luck-adjusted"}
    columns |= {"raw": "raw", "games": "games", "absences": "absent", "missed_turns": "missed"}
    if any(row["points"] is not None for row in rows):
        columns["points"] = "points"
    for row, next_row in itertools.zip_longest(rows, rows[1:]):
        row["spread"] = None if row["low"] is None else format_number((row["high"] - row["low"]) / 2)
        is_uncertain = next_row and row["games"] and not row["clear_of_next"]
        row["rank"] = f"{row['rank']}~" if is_uncertain else str(row["rank"])
    title = f"{stage['name']} ({stage['state']}), by {table['measure']}"
    print_table(list(columns.values()), ([row[key] for key in columns] for row in rows), title)
    if any(row["rank"].endswith("~") for row in rows):
        click.echo("~ This team's lead over the next is not statistically significant.")


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format_number(value)
    return "" if value is None else strip_control_characters(str(value))
