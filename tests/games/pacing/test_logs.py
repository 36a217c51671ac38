import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall.files import read_scenario
from bidhall_games import play
from bidhall_games.pacing import GAME_TYPE, logs

EXPECTED_LOG = {"clicks": [0, 1], "prices": [70, 6.5], "click_rates": [0.0021, 0.05]}


def parse_log(text):
    return GAME_TYPE.parse_scenario({"log.txt": text if isinstance(text, bytes) else text.encode()})


def test_ipinyou_log_gives_known_result_for_fixed_bid(shared):
    log = GAME_TYPE.parse_scenario(read_scenario(shared / "data/pacing/ipinyou/2997.test.first15000.txt"))
    rules = {"scenario": log, "auctions": 1000, "budget": 1969}
    days = [play("pacing", ["fixed,bid=14205.68"], seed, rules).figures[0] for seed in range(15)]
    assert [sum(day[name] for day in days) for name in ("impressions", "clicks", "spend")] == [
        1622,
        5,
        29_509,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "0 70 0.0021\n1 6.5 0.05",
        "\ufeff0  70  0.0021 \r\n\r\n 1 6.5 5e-2\r\n",
        "0 70 0,0021\r1 6,5 0,05\r",
        "0,70,0.0021\n1,6.5,0.05\n",
        "0, 70, 0.0021\n1, 6.5, 0.05\n",
        "0\t70\t0.0021\t\n\t\t\t\n1\t6.5\t0.05\t\n",
        "0;70;0,0021\n;;\n1;6,5;0,05\n",
        '"0","70","0,0021"\n"1","6,5","0,05"\n',
        '"0","70","0.0021"\n"","",""\n"1","6.5","0.05"\n',
        "\tclick\tprice\tpctr\n0\t0\t70\t0.0021\n1\t1\t6.5\t0.05\n",  # pandas leaves its index unnamed
        "FALSE,70,0.21%\nTRUE,6.5,5 %\n",
        "0.0,70.0,0.0021\n1.0,6.5,0.05\n",
        " click , price , pctr\n0 , 70 , 0.0021\n1, 6.5, 0.05\n",
        'click,price,pctr,note\n0,70,0.0021,"open\n1,6.5,0.05,x\n',
        "click price pctr\n0 70 0.0021\n1 6.5 0.05\n",
        "Campaign 2997, test\n\nid,pCTR,Market Price,Click,note\n7,0.0021,70,0,a b\n8,0.05,6.5,1,\n",
        "Note on 1 day\n2013-06-06 export\n0 70 0.0021\n1 6.5 0.05\n",
        "Données\n0 70 0.0021\n1 6.5 0.05\n".encode("cp1252"),
        "click\tprice\tpctr\r\n0\t70\t0.0021\r\n1\t6.5\t0.05\r\n".encode("utf-16"),
    ],
)
def test_log_format_variants_parse_identically(text):
    assert parse_log(text) == EXPECTED_LOG


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no auctions"),
        ("click,price,pctr\n", "no auctions under the header"),
        ("0 70\n1 6 0.1", "line 1: found '0 70'"),
        ("0 70 0.1\n\n1 6 0.1 9", "line 3: found '1 6 0.1 9'"),
        ("0,70,0,0021", "line 1: found"),
        ("0,70,0.1\nclick,price,pctr\n1,6,0.1", "line 2: the click is 'click'"),
        ("0 x 0.1\n1 6 0.1", "line 1: the market price is 'x'"),
        ("70 0 0.1\n1 6 0.1", "line 1: the click is '70'"),
        ("0.0021 70 0", "the click is '0.0021', not 0 or 1"),
        ("0 0.0021 70", "the predicted click rate is '70', not from 0 to 1"),
        ("0 -3 0.1", "the market price is '-3'"),
        ("0 nan 0.1", "the market price is 'nan'"),
        ("0\t1,234\t0.1", "the market price is '1,234', not a number written like 1234.5"),
        ("0;1.234;0,1", "the market price is '1.234', not a number written like 1234,5"),
        ("click,price,cost,ctr\n0,1,2,0.1", "both 'price' and 'cost' may be the market price"),
        pytest.param("0 70 0.1\n" + "1" * 10_001, "line 2 is longer than 10,000 characters", id="long line"),
        ("0 70 0.1".encode("utf-16-le"), "not text in UTF-8"),
    ],
)
def test_invalid_or_ambiguous_log_error_names_line(text, message):
    with pytest.raises(RulesError, match=rf"^log\.txt.*{message}"):
        parse_log(text)


def test_log_must_be_one_file_within_auction_limit(monkeypatch):
    with pytest.raises(RulesError, match="one log file, not 2"):
        GAME_TYPE.parse_scenario({"a": b"0 1 0.1", "b": b"0 1 0.1"})
    monkeypatch.setattr(logs, "MAX_AUCTIONS", 3)
    with pytest.raises(RulesError, match="more than 3 auctions"):
        parse_log("0 1 0.1\n" * 4)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1e9), st.floats(0, 1)), min_size=1, max_size=5),
    st.sampled_from([" ", ",", ", ", "\t", ";", "|"]),
)
def test_any_log_round_trips(auctions, separator):
    text = "\n".join(separator.join(map(str, auction)) for auction in auctions)
    assert list(zip(*parse_log(text).values(), strict=True)) == auctions


@given(st.text('01.,;\t "%e-\nx', max_size=30))
def test_any_text_parses_or_raises_rules_error(text):
    try:
        log = parse_log(text)
    except RulesError:
        return
    assert len(log["clicks"]) == len(log["prices"]) == len(log["click_rates"]) > 0
