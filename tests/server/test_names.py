"""Validating and comparing the names of teams and staff."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall_server.names import InvalidNameError, clean_name, get_name_key


@pytest.mark.parametrize("name", ["Ünïcode 队", "=1+1", "<b>x</b>", "👩‍💻", "می‌خواهم", "x" * 80])
def test_valid_name_is_unchanged(name):
    assert clean_name(name) == name


def test_name_is_normalized_and_trimmed():
    assert clean_name("  U\u0308ber \u00a0\t alles\n") == "Über alles"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (" ", "empty"),
        ("\u200b\u3164", "empty"),
        ("x" * 81, "81 characters"),
        ("a\x1b[2J", "U\\+001B"),
        ("a\u202eb", "U\\+202E"),
        ("a\ud800", "U\\+D800"),
    ],
)
def test_unprintable_name_is_rejected(name, cause):
    with pytest.raises(InvalidNameError, match=cause):
        clean_name(name)


def test_equivalent_spellings_share_key():
    spellings = ["Alpha", "alpha ", "ＡＬＰＨＡ", "Al\u200bpha", "𝐀lpha"]
    assert len({get_name_key(name) for name in spellings}) == 1
    assert get_name_key("Straße") == get_name_key("STRASSE")
    assert len({get_name_key(name) for name in ["Alpha", "Alpha 2", "Álpha", "队"]}) == 4


@given(st.text(max_size=20))
def test_clean_name_is_idempotent(text):
    try:
        name = clean_name(text)
    except InvalidNameError:
        return
    assert clean_name(name) == name
    assert get_name_key(name) == get_name_key(text)
