"""File access for commands: settings in TOML or JSON, scenarios, and tokens."""

import codecs
import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bidhall.errors import BidhallError, RulesError

MAX_SETTINGS_BYTES = 16 * 2**20
MAX_SCENARIO_BYTES = 16 * 2**20
MAX_SCENARIO_FILES = 64


def reject_utf16(data: bytes, name: str) -> None:
    """Raise `RulesError`, with the file's `name`, if `data` is UTF-16 text or binary."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise RulesError(f"{name} is UTF-16 text, as Windows PowerShell writes; save it again as UTF-8")
    if b"\0" in data:
        raise RulesError(f"{name} is not UTF-8 text: it contains NUL bytes; save it again as UTF-8")


def decode_utf8(data: bytes, name: str) -> str:
    """Return `data` as text without a byte-order mark.

    Raises `RulesError` with the file's `name` and the cause if `data` is not UTF-8.
    """
    reject_utf16(data, name)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RulesError(
            f"{name} is not UTF-8 text: line {line} has the byte 0x{error.object[error.start]:02X}, "
            "probably from Windows-1252 (ANSI); save it again as UTF-8"
        ) from None


def read_settings(path: Path, decode: Callable[[bytes, str], str] = decode_utf8) -> dict[str, Any]:
    """Return the settings in `path`: JSON if its name ends in `.json`, and TOML otherwise.

    `decode` converts the file's bytes to text, and takes its name for error messages.
    """
    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    return parse_settings(decode(read_limited(path, MAX_SETTINGS_BYTES), path.name), path.name, parse)


def parse_settings(text: str, name: str, parse: Callable[[str], Any] = tomllib.loads) -> dict[str, Any]:
    """Return the settings that `parse` reads from `text`. Raises a `RulesError` that starts with `name`."""
    try:
        settings = parse(text)
    except ValueError as error:
        raise RulesError(f"{name}: {error}") from None
    except RecursionError:
        raise RulesError(f"{name} is nested too deeply") from None
    if not isinstance(settings, dict):
        raise RulesError(f"{name} must hold named settings, not a {type(settings).__name__}")
    return settings


def read_text(path: Path) -> str:
    """Return the settings file `path` as text. Raises `RulesError` if it is unreadable or not UTF-8."""
    return decode_utf8(read_limited(path, MAX_SETTINGS_BYTES), path.name)


def read_scenario(path: Path) -> dict[str, bytes]:
    """Return the content of the file `path`, or of each file in the directory `path`, by file name.

    This is the argument of `GameType.parse_scenario`. Raises `RulesError` if it is unreadable or too large.
    """
    paths = [path]
    if path.is_dir():
        paths = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
    if not 0 < len(paths) <= MAX_SCENARIO_FILES:
        raise RulesError(f"{path} holds {len(paths)} files; a scenario has 1 to {MAX_SCENARIO_FILES}")
    files = {file.name: read_limited(file, MAX_SCENARIO_BYTES) for file in paths}
    if sum(map(len, files.values())) > MAX_SCENARIO_BYTES:
        raise RulesError(f"{path} holds more than {MAX_SCENARIO_BYTES >> 20} MiB")
    return files


def read_limited(path: Path, limit: int) -> bytes:
    """Return the content of `path`. Raises `RulesError` if it is unreadable or exceeds `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RulesError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise RulesError(f"{path} is larger than {limit >> 20} MiB")
    return data


def write_secret(path: Path, text: str) -> None:
    """Write `text` to `path`, creating it with permissions for its owner only. Raises `BidhallError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise BidhallError(f"cannot write {path}: {error.strerror}") from None
