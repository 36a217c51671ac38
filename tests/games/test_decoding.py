import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.errors import RulesError
from bidhall.winner_determination import parse_cats
from bidhall_games import get_game_type
from bidhall_games.decoding import decode_text

WESTERN_NAMES = ["Søren Å", "Bo Ü", "José Núñez", "Zoë L’Écuyer", "Þór Ægir", "Éè", "€5", "Ada Park"]
OTHER_NAMES = ["Иван Петров", "Ünïcode 队", "🚀🚀", "Łukasz Żółć", "Nguyễn Thị", "Ω"]


@given(st.lists(st.sampled_from(WESTERN_NAMES), max_size=4).map("\r\n".join))
def test_short_windows_1252_text_round_trips(text):
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(
    st.lists(st.sampled_from(WESTERN_NAMES + OTHER_NAMES), max_size=4).map("\n".join)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
)
def test_any_unicode_text_round_trips(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_large_file_with_late_accent_round_trips(encoding):
    text = "0 70 0.0021\n" * 900_000 + "Søren"
    is_equal = decode_text(text.encode(encoding)) == text  # pytest's diff of this text would take minutes
    assert is_equal


def test_big_endian_utf_16_is_decoded():
    assert decode_text("\ufeffSøren".encode("utf-16-be")) == "Søren"


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0", b"\x81\x8d", "Ada".encode("utf-16-le"), "Ada".encode("utf-16")[:-1]]
)
def test_unsupported_data_is_rejected_with_file_name(data):
    with pytest.raises(RulesError, match=r"^a\.csv is not text in UTF-8, Windows-1252 or UTF-16"):
        decode_text(data, "a.csv")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_cats_scenario_is_decoded(encoding):
    text = "% enchère\r\ngoods 2\r\nbids 1\r\n0\xa05.5 0 1 #\r\n"
    scenario = get_game_type("winner-determination").parse_scenario({"a.txt": text.encode(encoding)})
    assert parse_cats(scenario["a.txt"]) == parse_cats(text)
