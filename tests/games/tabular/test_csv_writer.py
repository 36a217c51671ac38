import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_games.tabular.csv_writer import to_csv


def parse_cells(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def decode_lines(data):
    return data.decode("utf-8-sig").splitlines()


def test_output_starts_with_byte_order_mark():
    assert to_csv(["队"], []) == b"\xef\xbb\xbf" + "队\r\n".encode()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "=\n1"])
def test_formula_is_escaped(text):
    assert parse_cells(to_csv([text, "mixed"], [[text, text], [text, 1]]))[:2] == [
        [f"'{text}", "mixed"],
        [f"'{text}"] * 2,
    ]


def test_formula_after_semicolon_is_escaped():
    assert parse_cells(to_csv(["team"], [["a;=1+1"]]))[1] == ["a;'=1+1"]


def test_numbers_are_not_escaped():
    rows = [[-1.5, np.float32(-0.5), True], [math.nan, np.int64(-2), None], [2**70, math.nan, False]]
    assert decode_lines(to_csv("abc", iter(rows)))[1:] == ["-1.5,-0.5,True", ",-2,", f"{2**70},,False"]


def test_table_longer_than_batch_keeps_every_row():
    assert parse_cells(to_csv(["n"], ([index or None] for index in range(4500))))[1:] == [
        [str(index or "")] for index in range(4500)
    ]


@given(st.lists(st.tuples(st.text(',;"\r\n\t aü'), st.floats(allow_nan=False, allow_infinity=False))))
def test_any_table_round_trips(rows):
    assert [(text, float(number)) for text, number in parse_cells(to_csv(["a", "b"], rows))[1:]] == rows
