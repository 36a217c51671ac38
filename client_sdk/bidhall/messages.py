"""The client-side interface of a game's plug-in: the messages that agents receive, and their actions."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar, cast

import msgspec

from bidhall.errors import ActionError, brief

SetupT = TypeVar("SetupT")
TurnT = TypeVar("TurnT")
ActionT = TypeVar("ActionT")
ResultT = TypeVar("ResultT")
Json = bytes | msgspec.Raw
_get_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


class Messages(ABC, Generic[SetupT, TurnT, ActionT, ResultT]):
    """The message types of one game, and the validation of its actions.

    A package registers an instance as a `bidhall.messages` entry point. Every setup has the fields `seat` and
    `seed`, and every result has `scores`.
    """

    game: str
    setup: type[SetupT]
    turn: type[TurnT]
    action: Any
    """The action's type, or a union of tagged structs."""
    result: type[ResultT]
    turn_name: str = "turn"
    """The game's word for a turn, used in error messages and as the time column of its tables."""
    after_miss: str
    """The consequence of a missed or refused action, as a clause: "yesterday's bundle stays in force"."""
    starter: str
    """The module whose source `bidhall new` copies."""

    @abstractmethod
    def check(self, action: object, setup: SetupT, turn: TurnT) -> ActionT:
        """Validate `action`, the return value of `act`, and return a copy that holds only built-in types.

        The client calls this before sending, and the referee calls it again. Raises `ActionError`.
        """

    def decode_action(self, data: Json) -> object:
        """Decode the JSON `data` as an action for `check`. Raises `ActionError` if it has the wrong type."""
        try:
            return _get_decoder(self.action).decode(data)
        except msgspec.ValidationError as error:
            raise ActionError(str(error)[:300]) from None

    def decode_setup(self, data: Json) -> SetupT:
        return cast(SetupT, _get_decoder(self.setup).decode(data))

    def decode_turn(self, data: Json) -> TurnT:
        return cast(TurnT, _get_decoder(self.turn).decode(data))

    def decode_result(self, data: Json) -> ResultT:
        return cast(ResultT, _get_decoder(self.result).decode(data))

    def format_fault(self, turn: int, cause: str, field: str | None = None) -> str:
        """Return the error message for `cause` in `turn`. It is the same in local and live play."""
        location = f"{self.turn_name} {turn}, {field}" if field else f"{self.turn_name} {turn}"
        return f"{location}: {cause}; {self.after_miss}"


def number(value: object, what: str, low: float, high: float, field: str | None = None) -> float:
    """Return `value` as a finite float from `low` to `high`. It may be a NumPy scalar, but not a boolean.

    Raises an `ActionError` for `field`, whose message refers to the value as `what`, such as "the bid".
    """
    if isinstance(value, float) and low <= value <= high and math.isfinite(value):
        return float(value)  # fast path: the `numbers.Real` check is slow
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ActionError(f"{what} is {brief(value)}, not a number", field)
    try:
        amount = float(value)
    except OverflowError:
        amount = math.inf
    if math.isnan(amount):
        raise ActionError(f"{what} is NaN (0/0?)", field)
    if math.isinf(amount):
        raise ActionError(f"{what} is infinite", field)
    if amount < low:
        raise ActionError(f"{what} is {amount:g}, below {low:g}", field)
    if amount > high:
        raise ActionError(f"{what} is {amount:g}, above {high:g}", field)
    return amount
