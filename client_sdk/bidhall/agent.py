"""The base class of every agent."""

import logging
from functools import cached_property
from typing import Any, ClassVar, Generic

from bidhall.memory import Memory
from bidhall.messages import ActionT, Messages, ResultT, SetupT, TurnT
from bidhall.parameters import collect_parameters, validate_parameters

log = logging.getLogger("bidhall")


class Agent(Generic[SetupT, TurnT, ActionT, ResultT]):
    """The player of one seat in one game. Each game uses a new instance.

    Extend your game's own `Agent`, and implement `act`. Keyword arguments set the agent's parameters (see
    `bidhall.parameter`).
    """

    MESSAGES: ClassVar[Messages[Any, Any, Any, Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        collect_parameters(cls)

    def __init__(self, **values: object) -> None:
        vars(self).update(validate_parameters(type(self), values))

    def start(self, setup: SetupT) -> None:
        """Receive the game's `setup`. This is called once, before the first turn."""

    def act(self, turn: TurnT) -> ActionT:
        """Return the action for `turn`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `act(self, turn)`")

    def finish(self, result: ResultT) -> None:
        """Receive the game's `result`. This is called once, after the last turn."""

    def catch_up(self, turn: TurnT) -> None:
        """Receive a live `turn` that closed while this agent was busy or disconnected.

        By default, this calls `act` and discards the action, so that `act` receives every turn in order. If
        your `act` is slow, override this method to update your state without computing an action.
        """
        self.act(turn)

    def refused(self, message: str) -> None:
        """Receive the `message` that says why an action was invalid or late. By default, log a warning."""
        log.warning("%s: %s", type(self).__name__, message)

    @cached_property
    def memory(self) -> Memory:
        """The notes that `bidhall connect` stores on disk between games. Elsewhere, they start empty."""
        return Memory()
