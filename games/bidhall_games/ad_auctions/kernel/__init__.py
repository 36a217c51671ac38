"""The compiled simulation. It is the only part of the game that imports numba."""

from collections.abc import Callable
from typing import Any

from bidhall.ad_auctions import formulas, rules
from bidhall_games.ad_auctions import market, users
from bidhall_games.ad_auctions.kernel import auctions, day, fluid_model, inlining, rng, searches, transitions
from bidhall_theory.jit import compile_cached

COMPILED_MODULES = (
    formulas,
    rules,
    market,
    users,
    inlining,
    rng,
    auctions,
    searches,
    transitions,
    day,
    fluid_model,
)
"""Every module whose functions or constants are part of the compiled code."""

for formula in (
    formulas.odds,
    formulas.price_per_click,
    formulas.click_probability,
    formulas.capacity_discount,
    formulas.conversion_probability,
):
    inlining.mark_inlined(formula)


def _compile_entry_points(source_hash: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return the two compiled functions, whose disk cache is invalidated when `source_hash` changes.

    numba's cache detects edits to this file only. Its key also includes the values that a function closes
    over, so each function refers to `source_hash`.
    """

    def play_day(*arguments: Any) -> int:
        day.play_day(*arguments)
        return len(source_hash)

    def compute_sensitivities(*arguments: Any) -> tuple[Any, int]:
        return fluid_model.compute_sensitivities(*arguments), len(source_hash)

    return compile_cached(play_day), compile_cached(compute_sensitivities)


play_day, compute_sensitivities = _compile_entry_points(inlining.hash_sources(COMPILED_MODULES))
