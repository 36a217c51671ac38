"""Compiling the built-in agents' kernels outside the sandbox, where the result can be kept."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

from bidhall.loader import load_agent
from bidhall.plugins import get_entry_points
from bidhall_games import Referee
from bidhall_games.base import get_game_type
from bidhall_games.record import Player

_KERNEL_PACKAGES = re.compile(rb"bidhall_(agents|games|theory)|load_agent")


def prepare_kernel_caches(game: str, directory: Path) -> list[str]:
    """Return the directories of compiled code that the agent in `directory` may need, after filling them."""
    if not any(
        path.is_file() and _KERNEL_PACKAGES.search(path.read_bytes()) for path in directory.rglob("*.py")
    ):
        return []
    return _compile_kernels(game)


@cache
def _compile_kernels(game: str) -> list[str]:
    """Play the turns of `WARM_UP_TURNS`, an optional mapping beside the `AGENTS` of `game`."""
    from bidhall_theory.jit import list_cache_directories

    game_type = get_game_type(game)
    modules = [import_module(entry.module) for entry in get_entry_points("agents") if entry.name == game]
    warm_ups = [item for module in modules for item in getattr(module, "WARM_UP_TURNS", {}).items()]
    for name, turn_count in warm_ups:
        referee = Referee(game_type, [Player("")] * game_type.usual_seats, 0, {})
        agent = load_agent(game, name)()
        agent.start(referee.setups[0])
        while referee.turns and referee.turn < turn_count:
            if 0 in referee.turns:
                referee.submit_action(0, agent.act(referee.turns[0]))
            referee.close_turn()
    return list_cache_directories()
