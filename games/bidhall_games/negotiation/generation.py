"""Random scenarios, distributed like those of the Automated Negotiation League."""

import math
from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from bidhall_games.negotiation.scenario import MAX_VALUES, PreferenceProfile, Scenario, ScenarioIssue


def generate_scenario(
    rng: np.random.Generator, issue_range: tuple[int, int], outcome_range: tuple[int, int]
) -> Scenario:
    """Return a scenario whose issue and outcome counts are in `issue_range` and `outcome_range`."""
    sizes = _draw_issue_sizes(rng, issue_range, outcome_range)
    issues = tuple(
        ScenarioIssue(letter, tuple(f"{letter}{index + 1}" for index in range(size)))
        for letter, size in zip(ascii_uppercase, sizes, strict=False)
    )
    return Scenario(issues, (_draw_profile(rng, sizes), _draw_profile(rng, sizes)))


def _draw_issue_sizes(
    rng: np.random.Generator, issue_range: tuple[int, int], outcome_range: tuple[int, int]
) -> list[int]:
    """Return each issue's number of values, which is proportional to a Dirichlet draw and at least 2."""
    (min_issues, max_issues), (min_outcomes, max_outcomes) = issue_range, outcome_range
    target_count = int(rng.integers(max(min_outcomes, 2**min_issues), max_outcomes, endpoint=True))
    issue_count = rng.integers(min_issues, min(max_issues, target_count.bit_length() - 1), endpoint=True)
    proportions, sizes = rng.dirichlet(np.ones(issue_count)).tolist(), [2] * issue_count

    def get_priority(index: int) -> float:
        return proportions[index] / (sizes[index] + 0.5) if sizes[index] < MAX_VALUES else 0.0

    while (outcome_count := math.prod(sizes)) < target_count:
        index = max(range(issue_count), key=get_priority)
        next_count = outcome_count + outcome_count // sizes[index]
        is_closest = next_count - target_count > target_count - outcome_count
        if next_count > max_outcomes or (outcome_count >= min_outcomes and is_closest):
            break
        sizes[index] += 1
    return sizes


def _draw_profile(rng: np.random.Generator, issue_sizes: Sequence[int]) -> PreferenceProfile:
    weights = rng.dirichlet(np.ones(len(issue_sizes)))
    samples = [rng.dirichlet(np.ones(size)) for size in issue_sizes]
    utilities = tuple(tuple(((sample - sample.min()) / np.ptp(sample)).tolist()) for sample in samples)
    return PreferenceProfile(tuple(weights.tolist()), utilities)
