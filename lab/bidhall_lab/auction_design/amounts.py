"""Parsing of monetary amounts in local formats, such as `1234.5`, `$1,234.50` and `1.234,50 €`."""

import re
import unicodedata
from collections.abc import Mapping

from bidhall.auction_design.auction import MAX_NUMBER
from bidhall.errors import brief

_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-⃀]|[A-Z]{3}|kr\.?|zł"
_AMOUNT = re.compile(
    rf"(?P<sign>[-−(+]?)\s*(?P<before>{_CURRENCY})?\s*(?P<minus>[-−(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?)(?P<power>[eE][-+]?[0-9]+)?"
    rf"\s*(?P<after>{_CURRENCY})?(?P<trailing>[-)]?)"
)
_GROUPED_DIGITS = r"[1-9][0-9]{0,2}(?:[G'’ ][0-9]{2,3})*[G'’ ][0-9]{3}"
_DIGIT_PATTERNS = {
    separator: re.compile(rf"(?:[0-9]*|{_GROUPED_DIGITS.replace('G', other)})(?:[{separator}][0-9]*)?")
    for separator, other in (".,", ",.")
}
_NORMALIZATION_TABLES = {
    separator: str.maketrans({separator: "."} | dict.fromkeys(f"{other}'’ "))
    for separator, other in (".,", ",.")
}
MAX_AMOUNT_LENGTH = 60
DECIMAL_HINT = "set the decimal separator with --decimal . or --decimal ,"


def is_amount(text: str) -> bool:
    """Return whether `text` has the syntax of an amount."""
    return _match_amount(text) is not None


def parse_amounts(lines: Mapping[str, int], decimal: str | None) -> dict[str, float]:
    """Return the amount of each cell text of one column. `lines` maps each text to its first line number.

    If the separator `decimal` is None, it is inferred from the column. Raises `ValueError` with the line
    number of an invalid or ambiguous amount.
    """
    matches: dict[str, re.Match[str]] = {}
    currency = None
    for text, line in lines.items():
        if not (match := _match_amount(text)):
            raise ValueError(f"line {line}: {brief(text)} is not a number")
        if match["sign"].strip("+") or match["minus"] or match["trailing"]:
            raise ValueError(f"line {line}: {brief(text)} is negative; a value must be 0 or more")
        if cell_currency := match["before"] or match["after"]:
            if currency and cell_currency != currency:
                raise ValueError(
                    f"line {line}: {brief(text)} is in {cell_currency}, but earlier rows are in {currency}"
                )
            currency = cell_currency
        matches[text] = match
    separator = decimal or _infer_decimal_separator(matches, lines)
    amounts = {}
    for text, match in matches.items():
        if not _DIGIT_PATTERNS[separator].fullmatch(match["digits"]):
            raise ValueError(
                f"line {lines[text]}: {brief(text)} is not a number written like 1234{separator}5"
            )
        amounts[text] = float(
            match["digits"].translate(_NORMALIZATION_TABLES[separator]) + (match["power"] or "")
        )
        if amounts[text] > MAX_NUMBER:
            raise ValueError(f"line {lines[text]}: {brief(text)} is above {MAX_NUMBER:g}")
    return amounts


def _match_amount(text: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text)) if len(text) <= MAX_AMOUNT_LENGTH else None


def _infer_decimal_separator(matches: Mapping[str, re.Match[str]], lines: Mapping[str, int]) -> str:
    """Return the decimal separator of the first unambiguous amount in `matches`.

    Raises `ValueError`, with the line number from `lines`, if every amount with a separator is ambiguous.
    """
    ambiguous_text = None
    for text, match in matches.items():
        separators = [
            separator for separator, pattern in _DIGIT_PATTERNS.items() if pattern.fullmatch(match["digits"])
        ]
        if len(separators) == 1:
            return separators[0]
        if separators and not ambiguous_text and re.search("[.,]", match["digits"]):
            ambiguous_text = text
    if ambiguous_text:
        raise ValueError(
            f"line {lines[ambiguous_text]}: {brief(ambiguous_text)} may have a decimal or a thousands "
            f"separator; {DECIMAL_HINT}"
        )
    return "."
