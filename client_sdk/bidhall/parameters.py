"""Agent parameters: settings that a command line can override and the lab can tune."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

import msgspec

from bidhall.errors import AgentError, brief, suggest_name

Value = bool | int | float | str
ValueT = TypeVar("ValueT", bool, int, float, str)
_DECLARATIONS_ATTRIBUTE = "_declared_parameters"
_TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Parameter(msgspec.Struct, frozen=True):
    """The default value of one parameter, and its allowed range or choices."""

    default: Value
    low: float | None = None
    high: float | None = None
    choices: tuple[Value, ...] = ()
    log: bool = False

    def coerce(self, name: str, value: object) -> Value:
        """Convert `value`, which may be text, to the type of the parameter `name`. Raises `AgentError`."""
        value_type = type(self.default)
        if hasattr(value, "item"):
            value = value.item()
        try:
            parsed = (
                float(value) if value_type is float and isinstance(value, str) else value
            )  # `.25` is not JSON
            coerced: Value = msgspec.convert(parsed, value_type, strict=False)
        except ValueError:
            raise AgentError(f"{name} takes {_TYPE_DESCRIPTIONS[value_type]}, not {brief(value)}") from None
        if self.choices and coerced not in self.choices:
            raise AgentError(
                f"{name} cannot be {brief(value)}; {suggest_name(value, map(str, self.choices))}"
            )
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        if not isinstance(coerced, str) and not low <= coerced <= high:
            raise AgentError(f"{name} must be from {low:g} to {high:g}, not {coerced:g}")
        return coerced


def parameter(
    default: ValueT,
    low: float | None = None,
    high: float | None = None,
    *,
    choices: Sequence[ValueT] = (),
    log: bool = False,
) -> ValueT:
    """Declare a parameter in an agent's class: `alpha = parameter(0.3, 0.05, 1.0)`.

    In the agent, `self.alpha` is an ordinary value with the type of `default`. `my_agent.py,alpha=0.4` sets
    it, and the lab tunes it between `low` and `high` (on a logarithmic scale if `log`) or among `choices`.
    """
    if type(default) is int and float in (type(low), type(high)):
        return cast(ValueT, Parameter(float(default), low, high, tuple(choices), log))
    return cast(ValueT, Parameter(default, low, high, tuple(choices), log))


def collect_parameters(cls: type) -> None:
    """Register the parameters that `cls` declares, and replace each declaration with its default."""
    declared = {name: value for name, value in vars(cls).items() if isinstance(value, Parameter)}
    for name, declaration in declared.items():
        setattr(cls, name, declaration.default)
    setattr(cls, _DECLARATIONS_ATTRIBUTE, getattr(cls, _DECLARATIONS_ATTRIBUTE, {}) | declared)


def get_parameters(cls: type) -> dict[str, Parameter]:
    """Return the parameters of the agent class `cls`, by name.

    Besides the declared ones, they include every public class attribute and `__init__` keyword whose default
    is a number, a boolean or a string.
    """
    declared: dict[str, Parameter] = getattr(cls, _DECLARATIONS_ATTRIBUTE, {})
    defaults = {name: getattr(cls, name) for name in [*declared, *dir(cls)] if not name.startswith("_")}
    return {
        name: msgspec.structs.replace(declared.get(name, Parameter(default)), default=default)
        for name, default in (defaults | get_init_defaults(cls)).items()
        if type(default) in _TYPE_DESCRIPTIONS
    }


def get_init_defaults(cls: type) -> dict[str, Any]:
    """Return the keywords of `cls.__init__` that have a default, with that default."""
    arguments = inspect.signature(cls).parameters.values()
    return {
        argument.name: argument.default for argument in arguments if argument.default is not argument.empty
    }


def validate_parameters(cls: type, values: Mapping[str, object]) -> dict[str, Value]:
    """Return `values` converted to the types of the parameters of `cls`. Raises `AgentError`."""
    parameters = get_parameters(cls) if values else {}
    for name in values:
        if name not in parameters:
            raise AgentError(f"{cls.__name__} has no parameter {name!r}; {suggest_name(name, parameters)}")
    return {name: parameters[name].coerce(name, value) for name, value in values.items()}
