"""Map an agent's tunable parameters to the axes of a unit cube."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from bidhall.errors import suggest_name
from bidhall.loader import AgentFactory
from bidhall.parameters import Parameter, Value, get_parameters
from bidhall_lab.errors import LabError


class SearchSpace:
    """Holds the parameters of `agent` that have a range or choices and have not been given a value.

    `ranges` narrows a declared range, or sets one for any other numeric attribute of the agent. Raises
    `LabError` if a range is invalid or no parameter is tunable.
    """

    def __init__(self, agent: AgentFactory, ranges: Mapping[str, tuple[float, float]]) -> None:
        declared = get_parameters(agent.agent_class)
        for name, (low, high) in ranges.items():
            if name not in declared:
                raise LabError(f"{agent.label} has no parameter {name!r}; {suggest_name(name, declared)}")
            if isinstance(declared[name].default, str | bool) or declared[name].choices:
                raise LabError(f"{name} is not a numeric parameter, so it cannot have a range")
            for bound in (low, high):
                declared[name].coerce(name, bound)
            declared[name] = replace(declared[name], low=low, high=high)
        self.agent = agent
        self.parameters = {
            name: parameter
            for name, parameter in declared.items()
            if name in ranges or (name not in agent.values and _is_tunable(parameter))
        }
        if not self.parameters:
            raise LabError(
                f"{agent.name} has no tunable parameter; declare a parameter with a range, as in "
                "`alpha = parameter(0.3, 0.0, 1.0)`, and leave it unset"
            )
        for name, parameter in self.parameters.items():
            low, high = _get_bounds(parameter)
            if not parameter.choices and not (0 if parameter.log else -math.inf) < low < high < math.inf:
                condition = "0 < low < high for a log scale" if parameter.log else "low < high"
                raise LabError(
                    f"the range of {name} must be finite with {condition}, not {low:g} to {high:g}"
                )

    def __len__(self) -> int:
        return len(self.parameters)

    def create_agent(self, point: Iterable[float]) -> AgentFactory:
        """Return the agent with the parameter values at `point` in the unit cube."""
        coordinates = zip(self.parameters.items(), point, strict=True)
        return self.agent.copy_with_values(
            {
                name: _decode_coordinate(parameter, float(coordinate))
                for (name, parameter), coordinate in coordinates
            }
        )


def _is_tunable(parameter: Parameter) -> bool:
    return bool(parameter.choices) or None not in (parameter.low, parameter.high)


def _get_bounds(parameter: Parameter) -> tuple[float, float]:
    return parameter.low or 0, parameter.high or 0


def _decode_coordinate(parameter: Parameter, coordinate: float) -> Value:
    if parameter.choices:
        return parameter.choices[min(int(coordinate * len(parameter.choices)), len(parameter.choices) - 1)]
    low, high = _get_bounds(parameter)
    is_integer = isinstance(parameter.default, int)
    # The highest integer gets an interval of the same width as the others.
    upper_limit = high + 1 if is_integer else high
    value = (
        low * (upper_limit / low) ** coordinate if parameter.log else low + (upper_limit - low) * coordinate
    )
    if is_integer:
        return int(min(math.floor(value), high))
    # Games cannot resolve a ten-thousandth of the range, and a rounded value can be typed exactly.
    digits = 4 - math.ceil(math.log10(value if parameter.log else high - low))
    return min(max(round(value, digits), low), high)
