"""A scenario, which consists of the issues and each side's preference profile, and its validation."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from bidhall.errors import RulesError, brief
from bidhall_theory.pareto import Floats, ParetoFront

MAX_ISSUES = 50
MAX_VALUES = 1000
MAX_OUTCOMES = 1_000_000
WEIGHT_TOLERANCE = 0.02
"""The allowed difference between the sum of the weights and 1. Published scenarios round their weights."""

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Utility = Annotated[float, Meta(ge=0, le=1)]
Discount = Annotated[float, Meta(gt=0, le=1)]


class ScenarioIssue(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    values: tuple[Name, ...]


class PreferenceProfile(Struct, frozen=True, forbid_unknown_fields=True):
    """One side's preferences: a weight for each issue, and a utility for each of its values."""

    weights: tuple[float, ...]
    utilities: tuple[tuple[float, ...], ...]
    reservation: Utility = 0.0
    discount: Discount = 1.0
    name: Annotated[str, Meta(max_length=300)] = ""

    def compute_weighted_utilities(self) -> list[Floats]:
        """Return, for each issue, its weight times the utility of each value."""
        return [weight * np.array(row) for weight, row in zip(self.weights, self.utilities, strict=True)]


class Scenario(Struct, frozen=True, forbid_unknown_fields=True):
    issues: tuple[ScenarioIssue, ...]
    profiles: tuple[PreferenceProfile, PreferenceProfile]
    """The profiles of the sides `first` and `second`."""

    def compute_front(self) -> ParetoFront:
        """Return the Pareto front of the two profiles."""
        return ParetoFront.from_utilities(
            *(profile.compute_weighted_utilities() for profile in self.profiles)
        )

    def decode_outcomes(self, value_indices: NDArray[np.integer[Any]]) -> list[tuple[str, ...]]:
        """Return the outcome for each row of `value_indices`, which has one column per issue."""
        columns = zip(self.issues, value_indices.T.tolist(), strict=True)
        values_by_issue = ([issue.values[index] for index in column] for issue, column in columns)
        return list(zip(*values_by_issue, strict=True))

    def compute_utilities(self, value_indices: NDArray[np.integer[Any]]) -> Floats:
        """Return the utilities of each row of `value_indices`, with one column per side."""
        utilities = np.zeros((len(value_indices), 2))
        for side, profile in enumerate(self.profiles):
            for weighted, column in zip(profile.compute_weighted_utilities(), value_indices.T, strict=True):
                utilities[:, side] += weighted[column]
        return utilities


def validate_scenario(scenario: Scenario) -> None:
    """Raise `RulesError` if `scenario` exceeds a limit, or if its profiles do not match its issues."""
    _validate_issues(scenario.issues)
    for index, profile in enumerate(scenario.profiles):
        _validate_profile(profile, scenario.issues, profile.name or f"scenario.profiles[{index}]")


def check_distinct(names: Sequence[str], description: str) -> None:
    """Raise `RulesError`, with a message that starts with `description`, if `names` has a duplicate."""
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise RulesError(f"{description} {brief(name)} appears {count} times")


def _validate_issues(issues: Sequence[ScenarioIssue]) -> None:
    if not 1 <= len(issues) <= MAX_ISSUES:
        raise RulesError(f"a scenario must have 1 to {MAX_ISSUES} issues, not {len(issues):,}")
    check_distinct([issue.name for issue in issues], "the issue")
    for issue in issues:
        name, value_count = brief(issue.name), len(issue.values)
        if not 1 <= value_count <= MAX_VALUES:
            raise RulesError(f"the issue {name} has {value_count:,} values, not 1 to {MAX_VALUES:,}")
        check_distinct(issue.values, f"in the issue {name}, the value")
    if (outcome_count := math.prod(len(issue.values) for issue in issues)) > MAX_OUTCOMES:
        raise RulesError(f"the scenario has {outcome_count:,} outcomes; the maximum is {MAX_OUTCOMES:,}")


def _validate_profile(profile: PreferenceProfile, issues: Sequence[ScenarioIssue], label: str) -> None:
    if not len(profile.weights) == len(profile.utilities) == len(issues):
        raise RulesError(f"{label} needs a weight and a list of utilities for each of {len(issues)} issues")
    for issue, weight, utilities in zip(issues, profile.weights, profile.utilities, strict=True):
        name = brief(issue.name)
        if not weight >= 0:
            raise RulesError(f"{label}: the weight of {name} is {weight:g}, not from 0 to 1")
        if len(utilities) != len(issue.values):
            raise RulesError(f"{label}: {name} has {len(issue.values)} values and {len(utilities)} utilities")
        for value, utility in zip(issue.values, utilities, strict=True):
            if not 0 <= utility <= 1:
                raise RulesError(
                    f"{label}: the utility of {brief(value)} in {name} is {utility:g}, not from 0 to 1"
                )
    if not abs(sum(profile.weights) - 1) <= WEIGHT_TOLERANCE:
        raise RulesError(f"{label}: the weights sum to {sum(profile.weights):.6g}, not 1")
