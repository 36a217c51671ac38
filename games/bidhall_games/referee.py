"""The referee, which issues turns, validates actions and builds the record. It has no clock or I/O."""

import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from bidhall.errors import ActionError, RulesError, brief
from bidhall.protocol import Pass
from bidhall_games.base import GameType, Seating
from bidhall_games.record import Fault, FaultKind, Player, Record

SEED_BITS = 128


def generate_seed() -> int:
    """Return a cryptographically random seed of `SEED_BITS` bits."""
    return secrets.randbits(SEED_BITS)


class Referee:
    """Runs one game of `game_type`. Raises `RulesError` if `players`, `seed`, `rules` or `roles` is invalid.

    While `turns` is not empty, the caller sends each seat its entry of `turns`, calls `submit_action` or
    `forfeit_turn` for that seat, and then calls `close_turn`.
    """

    def __init__(
        self,
        game_type: GameType[Any],
        players: Sequence[Player],
        seed: int,
        rules: Mapping[str, Any],
        roles: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**SEED_BITS:
            raise RulesError(f"a seed is a whole number from 0 to 2^{SEED_BITS} - 1, not {brief(seed)}")
        game_type.check_seats(len(players))
        self._settings = to_plain_rules(rules)
        parsed_rules = game_type.parse_rules(self._settings, len(players))
        if roles and sorted(roles) != sorted(expected := game_type.roles(parsed_rules, len(players))):
            raise RulesError(f"the roles must be an ordering of {list(expected)}, not {list(roles)}")
        self.game_type = game_type
        self.players = list(players)
        self.length = game_type.length(parsed_rules)
        self._seating = Seating(int(seed), [player.name for player in players], roles or None)
        self._game = game_type.new_game(parsed_rules, self._seating)
        self._check_action = game_type.messages.check
        self.setups = [self._game.setup(seat) for seat in range(len(players))]
        self.faults: list[Fault] = []
        self._actions: list[dict[int, Any]] = []
        self._seconds: list[list[float]] = []
        self.turn = -1
        self._open_turn()

    def submit_action(self, seat: int, action: object, seconds: float = 0.0) -> Fault | None:
        """Validate and store the `action` of `seat`, which took `seconds`. Return a fault if invalid."""
        if isinstance(action, Pass):  # the answer of an agent process that gives up the turn
            return self.forfeit_turn(seat, action.kind, action.cause, action.field, seconds)
        try:
            checked_action = self._check_action(action, self.setups[seat], self.turns[seat])
        except ActionError as error:
            return self.forfeit_turn(seat, "invalid", str(error), error.field, seconds)
        self.waiting.remove(seat)
        self._accepted_actions[seat] = checked_action
        self._seconds[-1][seat] = seconds
        return None

    def forfeit_turn(
        self, seat: int, kind: FaultKind, cause: str, field: str | None = None, seconds: float = math.nan
    ) -> Fault:
        """Record and return a fault: `seat` has no action in this turn, because of `cause`."""
        self.waiting.remove(seat)
        self._seconds[-1][seat] = seconds
        fault = Fault(self.turn, seat, kind, self.game_type.messages.format_fault(self.turn, cause, field))
        self.faults.append(fault)
        return fault

    def close_turn(self) -> Mapping[int, Any]:
        """Apply the accepted actions, open the next turn, and return those actions by seat.

        The game handles seats without an action.
        """
        actions = dict(sorted(self._accepted_actions.items()))  # independent of arrival order
        if not self.game_type.history_holds_actions:
            self._actions.append(actions)
        self._game.advance(actions)
        self._open_turn()
        return actions

    def public_scores(self) -> Sequence[float] | None:
        """Return the scores that spectators may see now, or None if there are none."""
        return self._game.public_scores()

    def result(self, seat: int) -> Any:
        """Return the message that `seat` receives when the game is over."""
        return self._game.result(seat)

    def record(self) -> Record:
        """Return the record of the finished game."""
        outcome = self._game.outcome()
        return Record(
            game=self.game_type.name,
            engine=self.game_type.version,
            seed_text=str(self._seating.seed),
            rules=self._settings if outcome.rules is None else dict(outcome.rules),
            players=self.players,
            roles=list(outcome.roles),
            roles_pinned=self._seating.roles is not None,
            scores=[float(score) for score in outcome.scores],
            luck=self._to_seat_dicts(outcome.luck),
            figures=self._to_seat_dicts(outcome.figures),
            instance=dict(outcome.instance),
            history=dict(outcome.history),
            raw_actions=msgspec.to_builtins(self._actions, str_keys=True),
            faults=sorted(self.faults, key=lambda fault: (fault.turn, fault.seat)),
            seconds=np.array(self._seconds, np.float32).reshape(-1, len(self.players)),
        )

    def _open_turn(self) -> None:
        self.turn += 1
        self.turns: Mapping[int, Any] = self._game.turns()
        self.waiting = set(self.turns)
        self._accepted_actions: dict[int, Any] = {}
        if self.turns:
            self._seconds.append([math.nan] * len(self.players))

    def _to_seat_dicts(self, measures: Sequence[Mapping[str, float]]) -> list[dict[str, float]]:
        rows = measures or [{}] * len(self.players)
        return [{name: float(value) for name, value in row.items()} for row in rows]


def to_plain_rules(rules: Mapping[str, Any]) -> dict[str, Any]:
    """Return a deep copy of `rules` in built-in types, as a record stores it. Raises `RulesError`."""
    if not isinstance(rules, Mapping):
        raise RulesError(f"rules are a mapping of settings, such as {{'days': 30}}, not {brief(rules)}")
    plain_rules: dict[str, Any] = msgspec.to_builtins(dict(rules), enc_hook=_convert_setting)
    return plain_rules


def _convert_setting(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise RulesError(f"rules hold numbers, text, lists and tables, not {brief(value)}")
