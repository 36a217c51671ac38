import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall.winner_determination import Auction, Bid, cats, format_cats, parse_cats, read_cats, write_cats
from tests.sdk.winner_determination.support import generate_auctions

VALID_TEXT = "goods 3\nbids 2\ndummy 1\n0 5.5 0 1 3 #\n1 4 2 3 #\n"
AUCTION = Auction(3, (Bid(5.5, (0, 1, 3)), Bid(4.0, (2, 3))), 1)


@pytest.mark.parametrize(
    "data",
    [
        VALID_TEXT.encode(),
        VALID_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        VALID_TEXT.replace("\n", "\r").replace(" ", "\t").encode(),
        VALID_TEXT.replace(" ", "\xa0").encode(),
        ("% café\n\n" + VALID_TEXT).encode("cp1252"),
        b"DUMMY 1\nBids 2 % two\n  Goods 3\n\n0 55e-1 3 1 0#\n% a note\n1 4.0 2 3 # % another",
        b"3 2 #\n0 5.5 0 1 3 #\n1 4 2 3 #\n",
        VALID_TEXT.replace("dummy 1\n", "").encode(),
    ],
)
def test_encoding_and_layout_variants_parse_identically(data):
    assert parse_cats(data) == AUCTION


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5.5", "5,5", "line 4: the price is '5,5', not a decimal number"),
        ("5.5", "nan", "line 4: the price is 'nan', not 0 or from"),
        ("5.5", "-1", "line 4: the price is '-1', not 0 or from"),
        ("5.5", "5e-324", "line 4: the price is '5e-324', not 0 or from 1e-100 to 1e+15"),
        ("2 3 #", "2 3", "line 5: a bid is `id price good ... #`"),
        ("3 #\n1", "3 # 1", "line 4: a bid is `id price good ... #`"),
        ("4 2 3 #", "4 #", "line 5: a bid needs an id, a price and at least one good"),
        ("2 3 #", "2 4 #", "line 5: there is no good 4; including dummies, the range is 0 to 3"),
        ("2 3 #", "2 2 #", "line 5: good 2 is in the bid twice"),
        ("2 3 #", "-2 #", "line 5: the good is '-2', not a non-negative integer"),
        ("1 4 2", "0 4 2", "line 5: bid 0 is already on line 4"),
        ("bids 2", "bids 3", "line 2: the header declares 3 bids, but the file ends after 2"),
        ("bids 2", "bids 1", "line 5: the header declares 1 bids, but the file has more"),
        ("bids 2", "bids 999999999", "line 2: `bids` is 999,999,999; the maximum is 200,000"),
        ("bids 2", "bid 2", "line 2: there is no header key 'bid'; did you mean 'bids'"),
        ("bids 2", "bids", "line 2: `bids` takes one number"),
        ("bids 2", "", "line 4: the header needs a line `bids N`"),
        ("bids 2", "goods 3", "line 2: `goods` was already given on line 1"),
        ("dummy 1", "maximums\n2 2 2", "line 3: `maximums` marks a multi-unit auction"),
        ("dummy 1", "# a note", "line 3: `#` ends a bid; a comment starts with `%`"),
        ("1 4 2 3 #", "dummy 1", "line 5: 'dummy' is not a bid's id"),
        (VALID_TEXT, "% nothing", "has no line `goods N`"),
        ("goods", "g\0o\0", "is not UTF-8 text"),
    ],
)
def test_malformed_file_error_names_line_and_cause(old, new, message):
    with pytest.raises(RulesError, match=r"^lots\.txt") as caught:
        parse_cats(VALID_TEXT.replace(old, new), "lots.txt")
    assert message in str(caught.value)


def test_utf_16_error_names_encoding():
    with pytest.raises(RulesError, match=r"^lots\.txt is UTF-16 text"):
        parse_cats(VALID_TEXT.encode("utf-16"), "lots.txt")


def test_bid_ids_survive_write_and_read(tmp_path):
    auction = parse_cats(VALID_TEXT.replace("0 5.5", "7 5.5"))
    assert [auction.get_bid_id(index) for index in (0, 1)] == [7, 1]
    write_cats(auction, tmp_path / "copy.txt", "two\nlines")
    assert read_cats(tmp_path / "copy.txt") == auction


@given(generate_auctions())
def test_format_and_parse_round_trip(auction):
    assert parse_cats(format_cats(auction)) == auction


TOKENS = ["goods", "BIDS", "dummy", "maximums", "nan", "1e999", "9" * 5000, "999999", "\ufeff", "\u2028"]
FRAGMENTS = st.one_of(
    st.binary(max_size=3),
    (st.text("0123456789 #%\n\r.-egx²٣", max_size=5) | st.sampled_from(TOKENS)).map(str.encode),
)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, len(VALID_TEXT)), st.integers(0, 4), FRAGMENTS), min_size=1, max_size=3)
)
def test_corrupted_file_gives_one_line_error_or_valid_auction(edits):
    data = bytearray(VALID_TEXT.encode())
    for offset, deleted_count, inserted in edits:
        data[offset : offset + deleted_count] = inserted
    try:
        auction = parse_cats(bytes(data))
    except RulesError as error:
        assert len(str(error)) < 300 and str(error).isprintable()
    else:
        assert parse_cats(format_cats(auction)) == auction


@pytest.mark.parametrize(
    ("padding", "message"),
    [(b"#", "line 6: the line has more than 1,048,576 characters"), (b"\n", "more than 1,000 lines")],
)
def test_oversized_input_is_rejected_with_bounded_memory(monkeypatch, padding, message):
    monkeypatch.setattr(cats, "MAX_LINES", 1000)
    data = VALID_TEXT.encode() + padding * 2**24
    tracemalloc.start()
    try:
        with pytest.raises(RulesError, match=message):
            parse_cats(data)
        assert tracemalloc.get_traced_memory()[1] < len(data) / 4
    finally:
        tracemalloc.stop()
