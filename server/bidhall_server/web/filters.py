"""The functions with which templates format values."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import urlencode

MAX_DECIMALS = 6
_DURATION_UNITS = (("h", 3600), ("min", 60), ("s", 1), ("ms", 0.001))


def format_number(value: object) -> str:
    """Format a table cell: a number to four significant digits or as an integer, and None as a dash."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        text = f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, MAX_DECIMALS) + 0:.4g}"
        return text.replace("-", "−")
    return "–" if value is None else str(value)


def create_column_formatter(values: Iterable[object]) -> Callable[[object], str]:
    """Return a formatter that gives all of `values` the number of decimals that suits their median."""
    numbers = [value for value in values if isinstance(value, int | float) and value and math.isfinite(value)]
    uses_integers = all(value == round(value) for value in numbers) or max(map(abs, numbers)) >= 1000
    decimals = (
        0 if uses_integers else max(3 - math.floor(math.log10(statistics.median(map(abs, numbers)))), 0)
    )

    def format_cell(value: object) -> str:
        if not isinstance(value, float) or decimals > MAX_DECIMALS or 0 < abs(value) < 10**-decimals:
            return format_number(value)
        return f"{value:z,.{decimals}f}".replace("-", "−")

    return format_cell


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return format_number(None)
    unit, unit_seconds = next(
        (each for each in _DURATION_UNITS if seconds >= 2 * each[1]), _DURATION_UNITS[-1]
    )
    amount = seconds / unit_seconds
    return f"{amount:,.0f} {unit}" if amount >= 10 else f"{amount:.2g} {unit}"


def to_css_percentage(value: float, low: float, high: float) -> str:
    """Return the position of `value` from `low` to `high`, clamped to that range."""
    return f"{100 * min(max((value - low) / ((high - low) or 1), 0), 1):.1f}%"


def build_query(values: Mapping[str, object], **overrides: object) -> str:
    """Return the query string of `values` with `overrides`, omitting empty values."""
    return "?" + urlencode(
        {key: value for key, value in {**values, **overrides}.items() if value not in (None, "")}
    )
