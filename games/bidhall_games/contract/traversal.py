"""Searches through nested messages and tables, for leaked numbers and shared containers."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

_COMMON_DENOMINATOR = 720720
"""A multiple of every integer up to 16, so that a mean such as 7/3 counts as a simple number."""


def find_distinctive_floats(value: Any) -> set[float]:
    """Return the floats nested in `value` that have too many digits for two to be equal by chance."""
    floats: set[float] = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, float):
            floats.add(item)
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, np.ndarray):
            pending.append(item.tolist())
    return {number for number in floats if not _is_simple_number(number)}


def iter_mutable_containers(value: Any) -> Iterator[Any]:
    """Yield every list, dict and set in `value`, including `value` itself."""
    if isinstance(value, list | dict | set):
        yield value
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | float | int | None):
                yield from iter_mutable_containers(item)


def _is_simple_number(number: float) -> bool:
    scaled = number * _COMMON_DENOMINATOR
    return not abs(scaled) < 1e15 or float(f"{number:.7g}") == number or abs(scaled - round(scaled)) < 1e-6
