"""Discovery of games, built-in agents and commands through entry points, which any package can register."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from bidhall.errors import RulesError, brief, suggest_name
from bidhall.messages import Messages

DEFAULT_GAME = "ad-auctions"


@cache
def _read_entry_points() -> Any:
    return entry_points()  # reads every installed package's metadata, so it is cached


def get_entry_points(group: str) -> EntryPoints:
    """Return the entry points of `bidhall.<group>`."""
    selected: EntryPoints = _read_entry_points().select(group=f"bidhall.{group}")
    return selected


@cache
def load_game_plugin(group: str, game: str) -> Any:
    """Return the object that `game` registers in `bidhall.<group>`. Raises `RulesError` if there is none."""
    entries = get_entry_points(group)
    if game not in entries.names:
        raise RulesError(f"there is no game {brief(game)}; {suggest_name(game, sorted(entries.names))}")
    return entries[game].load()


def get_messages(game: str) -> Messages[Any, Any, Any, Any]:
    """Return the message types of `game`. Raises `RulesError` if it is not installed."""
    messages: Messages[Any, Any, Any, Any] = load_game_plugin("messages", game)
    return messages


@cache
def get_builtin_agents(game: str) -> dict[str, str]:
    """Return the `module:Class` path of each built-in agent of `game`, by name, without importing it."""
    registries = (entry.load() for entry in get_entry_points("agents") if entry.name == game)
    return {name: import_path for registry in registries for name, import_path in registry.items()}
