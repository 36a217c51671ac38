import numpy as np

from bidhall_games.tables import Table, filter_visible_tables

COLUMNS = {"seat": np.array([0, 1, 1]), "bid": np.array([1.5, np.nan, 2], "f4"), "ad": ["a", None, "c"]}


def test_rows_hold_builtin_values_with_none_for_missing():
    rows = list(Table("Bids", COLUMNS, "all").rows())
    assert rows[:2] == [{"seat": 0, "bid": 1.5, "ad": "a"}, {"seat": 1, "bid": None, "ad": None}]
    assert list(map(type, rows[0].values())) == [int, float, str]


def test_where_filters_array_and_list_columns():
    table = Table("Bids", COLUMNS, "all")
    assert table.where("ad", "a", "c").to_lists() == {"seat": [0, 1], "bid": [1.5, 2], "ad": ["a", "c"]}
    assert len(table.where("seat", 7)) == len(Table("Nothing", {}, "all")) == 0


def test_seat_sees_public_tables_and_own_rows():
    tables = {known_to: Table("Bids", COLUMNS, known_to) for known_to in ("all", "seat", "nobody")}
    assert {name: table.values("seat") for name, table in filter_visible_tables(tables, 1).items()} == {
        "all": [0, 1, 1],
        "seat": [1, 1],
    }
