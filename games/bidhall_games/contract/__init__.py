"""The conformance test for a game's plug-in.

    def test_contract():
        check_game("my-game")

Each of `CHECKS` can also run alone, on a `GameUnderTest`. A violation raises `AssertionError`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bidhall.loader import AgentSpec
from bidhall_games.contract.checks import (
    a_record_survives_its_file,
    a_seed_repeats_a_game,
    agents_can_play,
    faults_are_survivable,
    messages_are_not_shared,
    messages_survive_json,
    roles_are_honoured,
    secrets_stay_hidden,
    tables_are_tidy,
    unknown_rules_are_refused,
)
from bidhall_games.contract.harness import GameUnderTest

__all__ = [
    "CHECKS",
    "GameUnderTest",
    "a_record_survives_its_file",
    "a_seed_repeats_a_game",
    "agents_can_play",
    "check_game",
    "faults_are_survivable",
    "messages_are_not_shared",
    "messages_survive_json",
    "roles_are_honoured",
    "secrets_stay_hidden",
    "tables_are_tidy",
    "unknown_rules_are_refused",
]

CHECKS: tuple[Callable[[GameUnderTest], None], ...] = (
    agents_can_play,
    a_seed_repeats_a_game,
    a_record_survives_its_file,
    messages_survive_json,
    secrets_stay_hidden,
    messages_are_not_shared,
    faults_are_survivable,
    tables_are_tidy,
    roles_are_honoured,
    unknown_rules_are_refused,
)


def check_game(game: str, rules: Mapping[str, Any] | None = None, agents: Sequence[AgentSpec] = ()) -> None:
    """Run every check on the installed `game`, played under `rules` by `agents`.

    By default, the game's filler takes every seat. Raises `AssertionError` at the first violation.
    """
    subject = GameUnderTest(game, rules, agents)
    for check in CHECKS:
        check(subject)
