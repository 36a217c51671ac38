"""bidhall's exceptions, whose messages are shown to users unchanged, and functions that build messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class BidhallError(Exception):
    """The base class of bidhall's exceptions."""


class AgentError(BidhallError, ValueError):
    """An agent could not be found, loaded or given its parameters."""


class AgentProcessError(AgentError):
    """An agent's process has exited or was stopped. The message quotes nothing that the process wrote."""


class RulesError(BidhallError, ValueError):
    """A game's name, rules, seat count, seed or scenario is invalid."""


class ActionError(BidhallError, ValueError):
    """An action violates its game's rules. `field` names the invalid part, if there is a single one."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause)
        self.field = field


class RecordError(BidhallError, ValueError):
    """A file is not a game record that this version can open."""


class ConnectError(BidhallError):
    """The server is unreachable or rejected the connection, and a retry would not succeed."""


class ApiError(BidhallError):
    """The REST API refused a request with the HTTP `status`.

    `confirmation` is set if the change was refused only because its consequences must be confirmed.
    """

    def __init__(self, message: str, status: int, confirmation: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.confirmation = status, confirmation


def brief(value: object, width: int = 40) -> str:
    """Return `repr(value)` on one line and truncated to `width` characters, for an error message."""
    text = " ".join(repr(value).split())
    return text if len(text) <= width else f"{text[: width - 3]}..."


def suggest_name(name: object, known: Iterable[str]) -> str:
    """Return a hint for the unknown `name`: the closest match in `known`, or else a list of `known`."""
    choices = list(known)
    if matches := get_close_matches(str(name)[:100].lower(), choices, n=1):
        return f"did you mean {matches[0]!r}?"
    return f"choose from {', '.join(choices)}" if choices else "there are none"


def describe_failure(method_name: str, error: BaseException) -> str:
    """Return the cause of an agent's failure in `method_name`, such as `act raised KeyError`.

    The exception's message is omitted: the cause is stored in records, which other teams can read.
    """
    if isinstance(error, AgentProcessError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"{method_name} called sys.exit()"
    return f"{method_name} raised {type(error).__name__}"
