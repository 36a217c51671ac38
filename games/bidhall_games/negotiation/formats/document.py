"""The contents of one scenario file, independent of its format."""

from dataclasses import dataclass

from bidhall.errors import RulesError, brief

Domain = dict[str, list[str]]
"""The values of each issue, by issue name."""


@dataclass(frozen=True)
class ProfileDocument:
    """A preference profile that is keyed by issue and value names, as in a file."""

    weights: dict[str, float]
    utilities: dict[str, dict[str, float]]
    reservation: float = 0.0
    discount: float = 1.0

    @property
    def domain(self) -> Domain:
        return {issue: list(values) for issue, values in self.utilities.items()}


Document = Domain | ProfileDocument | None
"""None represents any other file, such as a list of Pareto points."""


def create_unsupported_error(feature: str) -> RulesError:
    """Return the error for a `feature` that the file format allows and this game does not support."""
    return RulesError(f"{feature} is not supported; only discrete issues with linear additive utilities are")


def check_same_names(actual: list[str], expected: list[str], description: str, source: str) -> None:
    """Raise `RulesError` unless `actual` and `expected` have the same names, in any order.

    In the message, `description` precedes the name, and `source` is the origin of `expected`.
    """
    actual_set, expected_set = set(actual), set(expected)
    for name in expected:
        if name not in actual_set:
            raise RulesError(f"{description} {brief(name)} is missing, but is in {source}")
    for name in actual:
        if name not in expected_set:
            raise RulesError(f"{description} {brief(name)} is not in {source}")


def check_same_domain(actual: Domain, expected: Domain, source: str) -> None:
    """Raise `RulesError` unless `actual` has the issues and values of `expected`, which is from `source`."""
    check_same_names(list(actual), list(expected), "the issue", source)
    for issue, values in actual.items():
        check_same_names(values, expected[issue], f"in the issue {brief(issue)}, the value", source)
