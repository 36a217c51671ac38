"""Reading of bid logs, which have one line per auction: its click, market price and predicted click rate."""

import csv
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from bidhall.errors import RulesError, brief
from bidhall.pacing.rules import MAX_AUCTIONS, MAX_PRICE
from bidhall_games.decoding import decode_text
from bidhall_games.tabular.layout import HeaderScorer, Layout, detect_layout

MAX_TITLE_LINES = 20
MAX_LINE_LENGTH = 10_000
_DELIMITERS = "\t;|, "
"""In order of preference. Commas and spaces are last, because they also occur inside cells."""
_CLICK_VALUES = {"0": 0, "1": 1, "true": 1, "yes": 1, "false": 0, "no": 0}
_AUCTION_LINE = re.compile(
    rf"\W*({'|'.join(_CLICK_VALUES)})\W+\d|[01][^\w,;|\t ]*[,;|\t ].*\d$|\W*\d[\W\d]*$", re.IGNORECASE
)
"""Matches a line that starts with a click or contains only numbers.

Such a line is never skipped as a title.
"""
_HEADER_PATTERNS = {
    "click": "(is|was)?click(s|ed)?|clk|label",
    "market price": "(market|pay|paying|winning|win)?price|cost",
    "predicted click rate": "(p|pred|predicted)?(ctr|click(through)?rates?)|theta",
}
_BLANK_CHARACTERS = f'{_DELIMITERS}"'
_CLICK, _PRICE, _RATE = _HEADER_PATTERNS
_FORMAT_HINT = (
    "a line must have a click (0 or 1), a market price and a predicted click rate, as in 0 70 0.0021"
)


def read_log(files: Mapping[str, bytes]) -> dict[str, list[Any]]:
    """Parse the one log file in `files` into the value of the rule `scenario`.

    Raises `RulesError` with the file name and the line number of the first error.
    """
    if len(files) != 1:
        raise RulesError(f"a pacing scenario is one log file, not {len(files)} files")
    [(name, data)] = files.items()
    lines = decode_text(data, name).splitlines()
    try:
        return _parse_lines(lines)
    except (ValueError, csv.Error) as error:
        raise RulesError(f"{name}: {error}") from None


def _parse_lines(lines: Sequence[str]) -> dict[str, list[Any]]:
    line_numbers = (line_number for line_number, line in enumerate(lines, 1) if line.strip(_BLANK_CHARACTERS))
    lines_by_number = {
        line_number: lines[line_number - 1]
        for line_number in islice(line_numbers, MAX_TITLE_LINES + MAX_AUCTIONS + 2)
    }
    for line_number, line in lines_by_number.items():
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(
                f"line {line_number} is longer than {MAX_LINE_LENGTH:,} characters; {_FORMAT_HINT}"
            )
    start, delimiter, columns = _find_table(list(islice(lines_by_number.values(), MAX_TITLE_LINES + 1)))
    if len(lines_by_number) == start:
        raise ValueError("there are no auctions under the header")
    if len(lines_by_number) - start > MAX_AUCTIONS:
        raise ValueError(f"the log has more than {MAX_AUCTIONS:,} auctions; keep the first {MAX_AUCTIONS:,}")
    click_index, price_index, rate_index = columns or range(3)
    min_cell_count = max(click_index, price_index, rate_index) + 1
    # A click rate nearly always has a fractional part, so it shows the decimal separator of the prices too.
    sample = (_split_line(line, delimiter) for line in islice(lines_by_number.values(), start, start + 1000))
    has_decimal_comma = any("," in cells[rate_index] for cells in sample if len(cells) > rate_index)
    clicks, prices, rates = [], [], []
    for line_number, line in islice(lines_by_number.items(), start, None):
        cells = _split_line(line, delimiter)
        try:
            if len(cells) < min_cell_count or (not columns and len(cells) > min_cell_count):
                raise ValueError(f"found {brief(line)}, but {_FORMAT_HINT}")
            clicks.append(_parse_click(cells[click_index], has_decimal_comma))
            prices.append(_parse_number(cells[price_index], has_decimal_comma, _PRICE, MAX_PRICE))
            rates.append(_parse_number(cells[rate_index], has_decimal_comma, _RATE, 1))
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
    return {"clicks": clicks, "prices": prices, "click_rates": rates}


def _find_table(lines: Sequence[str]) -> tuple[int, str, list[int] | None]:
    """Return the index of the first auction in `lines`, the delimiter, and the header's columns, if any."""
    data_index = next(
        (index for index, line in enumerate(lines) if _AUCTION_LINE.match(line.strip())), len(lines)
    )
    # A header below the first auction is not searched for, because the auctions above it would be lost.
    if layout := _detect_layout(lines[: data_index + 1], _score_header):
        header = _split_line(lines[layout.header_index], layout.delimiter)
        return layout.header_index + 1, layout.delimiter, _get_column_indices(header)
    if data_index == len(lines):
        raise ValueError(f"found no auctions, and no header that names click, price and pctr; {_FORMAT_HINT}")
    layout = _detect_layout([lines[data_index]], _score_auction)
    return data_index, layout.delimiter if layout else " ", None


def _detect_layout(lines: Sequence[str], score_row: HeaderScorer) -> Layout | None:
    return detect_layout(
        lambda delimiter: (_split_line(line, delimiter) for line in lines), score_row, _DELIMITERS
    )


def _score_header(cells: Sequence[str]) -> int:
    """Return 1 if `cells` name all three fields, and otherwise 0."""
    return int(all(_match_fields(cells).values()))


def _score_auction(cells: Sequence[str]) -> int:
    """Return 1 if the first of `cells` is a single word and others follow, and otherwise 0.

    This rejects the comma as the delimiter of `0 70 0,0021`, where it is a decimal separator.
    """
    return int(len(cells) > 1 and len(cells[0].split()) <= 1)


def _match_fields(cells: Sequence[str]) -> dict[str, list[int]]:
    """Return, for each field, the indices of the `cells` that name it."""
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    return {
        field: [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        for field, pattern in _HEADER_PATTERNS.items()
    }


def _get_column_indices(header: Sequence[str]) -> list[int]:
    """Return the column index of each field in `header`. Raises `ValueError` if one is ambiguous."""
    indices_by_field = _match_fields(header)
    for field, indices in indices_by_field.items():
        if len(indices) > 1:
            first, second = (brief(header[index]) for index in indices[:2])
            raise ValueError(f"both {first} and {second} may be the {field}; delete or rename one")
    return [index for [index] in indices_by_field.values()]


def _split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, without trailing empty ones.

    Each line is parsed separately, so that an unclosed quotation mark cannot consume the following lines.
    """
    if delimiter == " ":
        return line.split()
    line = line.rstrip(f"{delimiter} ")
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _parse_click(cell: str, has_decimal_comma: bool) -> int:
    word = cell.strip().lower()
    value = (
        _CLICK_VALUES[word] if word in _CLICK_VALUES else _parse_number(cell, has_decimal_comma, _CLICK, 1)
    )
    if value not in (0, 1):
        raise ValueError(f"the click is {brief(cell)}, not 0 or 1; {_FORMAT_HINT}")
    return int(value)


def _parse_number(cell: str, has_decimal_comma: bool, field: str, maximum: float) -> float:
    text = cell.replace(".", "?").replace(",", ".") if has_decimal_comma else cell
    try:
        value = float(text.rstrip("% ") + "e-2") if field == _RATE and "%" in text else float(text)
    except ValueError:
        example = "1234,5" if has_decimal_comma else "1234.5"
        raise ValueError(f"the {field} is {brief(cell)}, not a number written like {example}") from None
    if not 0 <= value <= maximum:
        raise ValueError(f"the {field} is {brief(cell)}, not from 0 to {maximum:g}; {_FORMAT_HINT}")
    return value
