"""Writing of CSV files that spreadsheet programs open correctly, protected against formula injection."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Number

import msgspec

_BATCH_SIZE = 2000
# The positions at which a formula could start. In many locales, Excel splits lines at semicolons.
_FORMULA_START = re.compile(r"^(?=\s*[=+\-@].)|(?<=;)(?=[=+\-@].)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_NUMERIC_TYPES = {int, float, type(None)}


def to_csv(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Return `headers` and `rows` as UTF-8 CSV, with the byte-order mark that Excel needs to detect UTF-8.

    None and NaN become empty cells. Text that a spreadsheet would evaluate as a formula is prefixed with an
    apostrophe.
    """
    parts = [f"\ufeff{','.join(map(_format_cell, headers))}\r\n".encode()]
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        columns = [_format_column(values) for values in zip(*batch, strict=True)]
        lines = (line or '""' for line in map(",".join, zip(*columns, strict=True)))
        parts.append(("\r\n".join(lines) + "\r\n").encode(errors="replace"))
    return b"".join(parts)


def _format_column(values: Sequence[object]) -> Iterable[str]:
    """Return `values` as CSV cells. Formatting by column is several times faster than the csv module."""
    value_types = set(map(type, values))
    if value_types <= _NUMERIC_TYPES:
        return msgspec.json.encode(values).decode()[1:-1].replace("null", "").split(",")
    if value_types <= {str, bool, type(None)}:
        return map({value: _format_cell(value) for value in set(values)}.__getitem__, values)
    return map(_format_cell, values)


def _format_cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value) if isinstance(value, Number) else _FORMULA_START.sub("'", str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
