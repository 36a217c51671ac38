"""Parsing and validation of the negotiation rules."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from bidhall.errors import RulesError
from bidhall_games.base import Seating
from bidhall_games.negotiation.generation import generate_scenario
from bidhall_games.negotiation.scenario import MAX_OUTCOMES, Discount, Scenario, Utility, validate_scenario
from bidhall_games.settings import check_names, convert

IssueCount = Annotated[int, Meta(ge=2, le=MAX_OUTCOMES.bit_length() - 1)]
OutcomeCount = Annotated[int, Meta(ge=4, le=MAX_OUTCOMES)]
RANGE_KEYS = ("issues", "outcomes", "reservation", "discount")


class NegotiationRules(Struct, frozen=True):
    """The validated rules. Each pair is the minimum and the maximum of a uniform distribution."""

    rounds: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    issues: tuple[IssueCount, IssueCount] = (4, 10)
    outcomes: tuple[OutcomeCount, OutcomeCount] = (200, 10_000)
    reservation: tuple[Utility, Utility] | None = None
    """Drawn for each side independently. This and `discount` override the values in `scenario`."""
    discount: tuple[Discount, Discount] | None = None
    scenario: Scenario | None = None

    def create_scenario(self, seating: Seating) -> Scenario:
        """Return the scenario of one game, drawing from the random streams of `seating`."""
        scenario = self.scenario or generate_scenario(seating.stream("scenario"), self.issues, self.outcomes)
        first, second = scenario.profiles
        for key in ("reservation", "discount"):
            if bounds := getattr(self, key):
                first_value, second_value = seating.stream(key).uniform(bounds[0], bounds[1], 2).tolist()
                first, second = replace(first, **{key: first_value}), replace(second, **{key: second_value})
        return replace(scenario, profiles=(first, second))


def parse_rules(settings: Mapping[str, Any]) -> NegotiationRules:
    """Validate `settings` and return the rules. Raise a `RulesError` that names any invalid key."""
    check_names("setting", settings, NegotiationRules.__struct_fields__)
    if isinstance(settings.get("scenario"), str):
        raise RulesError("scenario is a path, but rules cannot open files; load it with Arena.from_files")
    constants = {key: [settings[key]] * 2 for key in RANGE_KEYS if isinstance(settings.get(key), int | float)}
    rules = convert({**settings, **constants}, NegotiationRules)
    for key in RANGE_KEYS:
        if (bounds := getattr(rules, key)) and bounds[0] > bounds[1]:
            raise RulesError(f"{key}: a range is [minimum, maximum], not {list(bounds)}")
    min_outcomes, max_outcomes = rules.outcomes
    if 2 * max_outcomes < 3 * min_outcomes:  # adding one value multiplies the outcome count by up to 3/2
        raise RulesError(
            f"outcomes: the maximum must be at least 1.5 times the minimum, not {list(rules.outcomes)}"
        )
    if max_outcomes < (required_count := 2 ** rules.issues[0]):
        raise RulesError(
            f"outcomes: {rules.issues[0]} issues produce at least {required_count:,} outcomes, but the "
            f"maximum is {max_outcomes:,}; raise it or lower issues"
        )
    if rules.scenario:
        validate_scenario(rules.scenario)
    return rules
