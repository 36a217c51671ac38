import re
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_lab.auction_design.amounts import parse_amounts
from bidhall_lab.auction_design.bids import read_bids
from bidhall_lab.errors import LabError

VALUES = [12, 1234.5, 0.75]


def read_bid_text(text, **options):
    Path("bids.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_bids(Path("bids.csv"), **options)


@pytest.mark.parametrize(
    "text",
    [
        "12\n1234.5\n0.75",
        "\ufeffValue\r\n12\r\n\r\n1234.5\r\n.75\r\n",
        "value\r12\r1.2345e3\r0.75\r",
        "Survey of March\n\nGebot\n12\n1.234,50\n0,75\n",
        'Values\nvalue\n"12"\n"1,234.50"\nn/a\nvalue\n0.75\n',
        "value,,\n12,,\n1234.5,,\n0.75,,\n",
        "id,value\n1,12\n2,1234.5\n3,0.75\n",
        "Our bids, 2024\n\nName;Bid (EUR);Price\n"
        "Al;12 €;1\nBo;1\u202f234,50 €;1\n;;\nCy;0,75 €;1\nTotal;1247,25;3\n",
        'name\tMax Bid\nAl\t$12\nBo\t"$1,234.50"\nDi\t\nCy\t$0.75\n',
        "id;value\n1;12\n2;\n3;\n4;\n5;\n6;1234,5\n7;0,75\n",
        "Item,Category,Bids,Price\nA,x,3,12\nB,x,1,1234.5\nC,y,7,0.75\n",
        "name,answer\nAl,12\nBo,1'234.5\nCy,0.75\n",
        "sep=;\nname;wtp\nAl;12\nBo;1234,5\nCy;0,75\n",
        "12\r\n1234.5\r\n0.75\r\n".encode("utf-16"),
        "name\tvalue\r\nAl\t12\r\nBo\t1234.5\r\nCy\t0.75\r\n".encode("utf-16"),
        "value\n12 €\n1\xa0234,50 €\n0,75 €\n".encode("cp1252"),
        "name;value\nZoë;12 €\nBo;1234,50 €\nCy;0,75 €\n".encode("cp1252"),
    ],
)
def test_file_format_variants_parse_identically(text):
    assert read_bid_text(text).values.tolist() == VALUES


@pytest.mark.parametrize("header", [[], [["Survey"], ["value"]]])
def test_workbook_is_read_with_or_without_header(header):
    workbook = openpyxl.Workbook()
    for row in [*header, *zip(VALUES)]:
        workbook.active.append(row)
    workbook.save("bids.xlsx")
    assert read_bids(Path("bids.xlsx")).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no values"),
        ("id,value\n", "found no values"),
        ("value\n1\n2\nlots\n4\n", "line 4: 'lots' is not a number"),
        ("value\nlots\n1\n2\n3\n", "line 2: 'lots' is not a number"),
        ("id,value\n1,5\n2,-3\n", "line 3: '-3' is negative"),
        ("id,value\n1,5\n2,inf\n", "line 3: 'inf' is not a number"),
        ("id,value\n1,5\n2,1e999\n", "line 3: '1e999' is above"),
        ("id,value\n1,$5\n2,€3\n", "line 3: '€3' is in €, but earlier rows are in $"),
        ("value\n12\n1.234\n15\n", "line 3: '1.234' may have a decimal or a thousands separator"),
        ("value\n1.5\n2,5\n3\n", "line 3: '2,5' is not a number written like 1234.5"),
        ("1,95\n2,11\n", "line 1: '1,95' may be one number or several"),
        ("id,value\n1,5\n2,3,5\n", "line 3 has more cells than the header"),
        ("a,b\n1,2\n", "choose one of ['a', 'b'] with --column"),
        ("Bid,bid\n1,2\n", "both 'Bid' and 'bid' may be"),
        ("lot,bid\nA,2\n,3\n", "line 3 has no auction"),
        ("value\n1\n".encode("utf-16-le"), "not text in UTF-8"),
    ],
)
def test_invalid_or_ambiguous_file_error_names_line_and_cause(text, message):
    with pytest.raises(LabError, match=rf"^bids\.csv: .*{re.escape(message)}"):
        read_bid_text(text)


def test_decimal_option_resolves_ambiguous_separator():
    assert read_bid_text("value\n1.234\n", decimal=",").values.tolist() == [1234]


def test_column_and_where_options_select_values():
    text = "Item,a,b,who\nXbox,1,2,Al\npalm,3,4,Bo\nXBOX,5,6,al\n"
    bids = read_bid_text(text, column="B", bidder="who", where={"item": "xbox"})
    assert (bids.values.tolist(), bids.bidders, bids.auctions) == ([2, 6], ["al", "al"], None)
    assert "--where 'Item=xbox'" in read_bid_text(text, column="a").notes[-1]
    with pytest.raises(LabError, match="no row has 'xbx' under 'Item'; did you mean 'xbox'"):
        read_bid_text(text, column="a", where={"item": "xbx"})


@given(st.lists(st.integers(0, 10**11), min_size=1), st.sampled_from(["", ",", " ", "'"]), st.booleans())
def test_amounts_round_trip_in_any_number_format(cents, thousands_separator, has_decimal_comma):
    texts = [f"{amount / 100:,.2f}".replace(",", thousands_separator) for amount in cents]
    if has_decimal_comma:
        texts = [text.translate(str.maketrans(".,", ",.")) for text in texts]
    amounts = parse_amounts(dict.fromkeys(texts, 1), None)
    assert [amounts[text] for text in texts] == [amount / 100 for amount in cents]
