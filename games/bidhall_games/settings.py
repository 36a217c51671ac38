"""Validation of a rules mapping, with the same error messages for every game."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import msgspec

from bidhall.errors import RulesError, brief, suggest_name

T = TypeVar("T")


def check_names(what: str, names: Iterable[object], known: Collection[str]) -> None:
    """Raise `RulesError`, with a suggestion, for the first of `names` that is not in `known`.

    `what` is the noun for such a name in the message, such as "setting".
    """
    for name in names:
        if name not in known:
            raise RulesError(f"there is no {what} {brief(name)}; {suggest_name(name, known)}")


def convert(given: Any, kind: type[T], name: str = "") -> T:
    """Convert `given` to the type `kind`. Raises a `RulesError` that names the invalid key under `name`."""
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).replace("`", "").partition(" - at ")
        key = (name + path.rpartition("$")[2]).lstrip(".") or "rules"
        raise RulesError(f"{key}: {cause[0].lower()}{cause[1:]}") from None
