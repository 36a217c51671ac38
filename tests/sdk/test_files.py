import pytest

from bidhall import files
from bidhall.errors import RulesError


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("rules.toml", b"days = 3\n"),
        ("rules.txt", b"\xef\xbb\xbf# saved by Notepad\r\ndays = 3\r\n"),
        ("RULES.JSON", b'\xef\xbb\xbf{"days": 3}'),
    ],
)
def test_read_settings_accepts_toml_json_and_byte_order_mark(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert files.read_settings(tmp_path / name) == {"days": 3}


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("r.toml", b"days = 3\nseats: 4", "r.toml.*line 2"),
        ("r.toml", "days = 3".encode("utf-16"), "r.toml is UTF-16 text.*save it again as UTF-8"),
        ("r.toml", "days = 3".encode("utf-16-le"), "r.toml is not UTF-8 text: it contains NUL bytes"),
        ("r.toml", "days = 3\n# é".encode("cp1252"), "r.toml .* line 2 has the byte 0xE9.*Windows-1252"),
        ("r.json", b'{"days": 3,}', "r.json.*line 1"),
        ("r.json", b"[3]", "must hold named settings"),
        ("r.json", b"[" * 200_000, "nested too deeply"),
        ("r.toml", b"a = " + b"[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_settings_error_names_file_and_cause(tmp_path, name, data, expected_message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(RulesError, match=expected_message):
        files.read_settings(tmp_path / name)


def test_oversized_or_missing_file_is_rejected(tmp_path):
    (tmp_path / "big").write_bytes(bytes(2**20 + 1))
    with pytest.raises(RulesError, match="larger than 1 MiB"):
        files.read_limited(tmp_path / "big", 2**20)
    with pytest.raises(RulesError, match="cannot read"):
        files.read_settings(tmp_path / "absent.toml")


def test_read_scenario_accepts_file_or_directory_without_hidden_files(tmp_path):
    with pytest.raises(RulesError, match="holds 0 files"):
        files.read_scenario(tmp_path)
    for name in ("b.json", "a.json", ".DS_Store"):
        (tmp_path / name).write_text(name)
    assert list(files.read_scenario(tmp_path).items()) == [("a.json", b"a.json"), ("b.json", b"b.json")]
    assert files.read_scenario(tmp_path / "b.json") == {"b.json": b"b.json"}
    for number in range(files.MAX_SCENARIO_FILES):
        (tmp_path / str(number)).touch()
    with pytest.raises(RulesError, match=f"a scenario has 1 to {files.MAX_SCENARIO_FILES}"):
        files.read_scenario(tmp_path)
