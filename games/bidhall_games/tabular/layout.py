"""Detection of a table's header row and delimiter. Each file format supplies its own `HeaderScorer`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t|"
"""The default delimiters, in order of preference."""
MAX_HEADER_ROWS = 50
"""The number of non-empty rows that are searched for the header."""

HeaderScorer = Callable[[Sequence[str]], int]
"""Returns how closely a row's cells resemble the expected header: 0 if not at all."""


class HeaderMatch(NamedTuple):
    """The index of the row with the highest header score, and that score."""

    row_index: int
    score: int


class Layout(NamedTuple):
    """The delimiter of a text table, and the index of its header among the rows."""

    delimiter: str
    header_index: int


def find_header(rows: Iterable[Sequence[str]], score_header: HeaderScorer) -> HeaderMatch | None:
    """Return the first of `rows` that `score_header` scores highest, or None if every score is 0.

    Only the first `MAX_HEADER_ROWS` rows are consumed, so the cost does not depend on the file's size.
    """
    scores = [score_header(cells) for cells in islice(rows, MAX_HEADER_ROWS)]
    if not any(scores):
        return None
    best_score = max(scores)
    return HeaderMatch(scores.index(best_score), best_score)


def detect_layout(
    split_rows: Callable[[str], Iterable[Sequence[str]]],
    score_header: HeaderScorer,
    delimiters: str = DELIMITERS,
) -> Layout | None:
    """Return the delimiter and the header row that `score_header` scores highest, or None if there is none.

    `split_rows` returns the file's rows for a candidate delimiter. The earliest of `delimiters` wins a tie.
    """
    layout, best_score = None, 0
    for delimiter in delimiters:
        match = find_header(split_rows(delimiter), score_header)
        if match and match.score > best_score:
            layout, best_score = Layout(delimiter, match.row_index), match.score
    return layout
