from itertools import repeat

import pytest

from bidhall_games.tabular.layout import MAX_HEADER_ROWS, Layout, detect_layout, find_header


def score_header(cells):
    return len({"id", "name"}.intersection(cells))


def detect_text_layout(text, **options):
    lines = text.splitlines()
    return detect_layout(lambda delimiter: (line.split(delimiter) for line in lines), score_header, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,name\n1,Ada", Layout(",", 0)),
        ("name,Econ 101\nid;name\n1;Ada", Layout(";", 1)),
        ("id\tname\nid\tname", Layout("\t", 0)),
        ("1,Ada", None),
        ("", None),
    ],
)
def test_highest_scoring_header_determines_layout(text, expected):
    assert detect_text_layout(text) == expected


def test_earliest_delimiter_wins_tie():
    assert detect_text_layout("name\nAda", delimiters="|,") == Layout("|", 0)


def test_header_search_stops_at_row_limit():
    titles = [["title"]] * (MAX_HEADER_ROWS - 1)
    assert find_header([*titles, ["id"]], score_header) == (MAX_HEADER_ROWS - 1, 1)
    assert find_header([*titles, ["title"], ["id"]], score_header) is None
    assert find_header(repeat(["title"]), score_header) is None
