"""The harness of the contract checks: it plays a game, and captures the messages that each seat receives."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bidhall.loader import AgentSpec
from bidhall_games.base import get_game_type
from bidhall_games.record import Record
from bidhall_games.referee import Referee
from bidhall_games.runner import create_player

SEED = int.from_bytes(hashlib.blake2b(b"contract", digest_size=16).digest())
"""A seed of 128 bits, like a server's, so that it cannot appear in a message by chance."""
SubmitFunction = Callable[[Referee, int, object], object]


@dataclass(frozen=True)
class Playthrough:
    """A game's record, and the messages that each seat received: its setup, its turns and its result."""

    record: Record
    messages_by_seat: list[list[Any]]


class GameUnderTest:
    """The installed `game`, played under `rules` by `agents`. By default, its filler takes every seat."""

    def __init__(
        self, game: str, rules: Mapping[str, Any] | None = None, agents: Sequence[AgentSpec] = ()
    ) -> None:
        self.game_type = get_game_type(game)
        self.rules = dict(rules or {})
        self.agents = list(agents) or [self.game_type.filler] * self.game_type.usual_seats

    @cached_property
    def baseline(self) -> Playthrough:
        """The game played with `SEED` and no interference, which the checks share."""
        return self.play_game()

    def play_game(
        self,
        seed: int = SEED,
        submit_action: SubmitFunction = Referee.submit_action,
        roles: Sequence[str] | None = None,
    ) -> Playthrough:
        """Play one game with `seed` and `roles`. `submit_action` passes each action to the referee."""
        seated = [create_player(self.game_type.name, agent) for agent in self.agents]
        agents, players = zip(*seated, strict=True)
        referee = Referee(self.game_type, players, seed, self.rules, roles)
        messages_by_seat = [[setup] for setup in referee.setups]
        for agent, setup in zip(agents, referee.setups, strict=True):
            agent.start(setup)
        while referee.turns:
            assert_true(
                referee.turn < referee.length, f"the game exceeds its length of {referee.length} turns"
            )
            for seat, turn in referee.turns.items():
                messages_by_seat[seat].append(turn)
                submit_action(referee, seat, agents[seat].act(turn))
            referee.close_turn()
        for seat, messages in enumerate(messages_by_seat):
            messages.append(referee.result(seat))
        return Playthrough(referee.record(), messages_by_seat)

    def assert_matches_baseline(self, record: Record, scenario: str) -> None:
        """Raise `AssertionError` if `record` differs from the baseline. `scenario` starts the message."""
        differences = self.baseline.record.list_differences(record)
        assert_true(not differences, f"{scenario}, the record differs in {', '.join(differences)}")


def assert_true(condition: object, message: str) -> None:
    """Raise `AssertionError(message)` if `condition` is false, even under `python -O`."""
    if not condition:
        raise AssertionError(message)


@contextmanager
def assert_raises(error_type: type[Exception], message: str, containing: str = "") -> Iterator[None]:
    """Raise `AssertionError(message)` unless the block raises `error_type` with the text `containing`."""
    try:
        yield
    except error_type as error:
        assert_true(containing in str(error), message)
    else:
        raise AssertionError(message)
