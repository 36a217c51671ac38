"""The starter agents that `bidhall new` writes."""

import importlib
import inspect
from importlib.resources import files
from importlib.resources.abc import Traversable

from bidhall.errors import AgentError
from bidhall.plugins import get_entry_points, get_messages

LANGUAGES = ("python", "javascript", "java")


def read_python_starter(game: str) -> str:
    """Return the source of the Python starter of `game`."""
    return inspect.getsource(importlib.import_module(get_messages(game).starter))


def read_starter_files(game: str, language: str) -> dict[str, bytes]:
    """Return, by name, the files of the starter of `game` in a `language` other than Python.

    They are in `starters/<language>/` beside the Python starter. Raises `AgentError` if `game` has none.
    """
    if directory := _find_starter_directory(game, language):
        return {file.name: file.read_bytes() for file in directory.iterdir() if file.is_file()}
    games = [
        name for name in sorted(get_entry_points("messages").names) if _find_starter_directory(name, language)
    ]
    raise AgentError(
        f"there is a {language} starter for {', '.join(games)}, but not for {game}; to write such an agent, "
        f"adapt that starter to the messages that `bidhall schema {game}` prints, "
        "and set `game` in its bidhall.toml"
    )


def _find_starter_directory(game: str, language: str) -> Traversable | None:
    if not (package := get_messages(game).starter.rpartition(".")[0]):
        return None
    directory = files(package) / "starters" / language
    return directory if directory.is_dir() else None
