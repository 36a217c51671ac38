"""Parsing a rules mapping into the public rules and the pinned part of the secret instance."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from bidhall.ad_auctions import COMPONENTS, MANUFACTURERS, PRESETS, QUERIES, STATES, Rules
from bidhall.errors import RulesError
from bidhall_games.ad_auctions.instance import ROLES, Advertiser, Instance, list_capacity_roles
from bidhall_games.settings import check_names, convert

MAX_USER_DAYS = 20_000_000
"""The maximum of `users` times `days`, to which a game's running time is proportional."""


class Settings(NamedTuple):
    """A validated rules mapping."""

    rules: Rules
    pinned: Instance

    def get_roles(self, seat_count: int) -> list[str]:
        """Return the capacity roles for a schedule to rotate; none if any is pinned, or if all are equal."""
        roles = list_capacity_roles(seat_count)
        pinned = any(advertiser.capacity is not None for advertiser in self.pinned.advertisers)
        capacities = {self.rules.capacities[ROLES.index(role)] for role in roles}
        return [] if pinned or len(capacities) == 1 else roles


def parse_settings(settings: Mapping[str, Any], seat_count: int) -> Settings:
    """Validate `settings` for `seat_count` seats. Raise `RulesError`, naming the invalid key."""
    check_names("setting", settings, [*Rules.__struct_fields__, "instance"])
    preset = str(settings.get("preset", "2010"))
    check_names("preset", [preset], PRESETS)
    overrides = {key: value for key, value in settings.items() if key not in ("preset", "instance")}
    rules = convert(msgspec.structs.asdict(PRESETS[preset]) | overrides, Rules)
    _validate_rules(rules)
    return Settings(rules, _parse_instance(settings.get("instance", {}), seat_count))


def _validate_rules(rules: Rules) -> None:
    if rules.users * rules.days > MAX_USER_DAYS:
        raise RulesError(
            f"users times days is {rules.users * rules.days:,}; the maximum is {MAX_USER_DAYS:,}"
        )
    for name, value in msgspec.structs.asdict(rules).items():
        if not name.endswith(("_range", "_ranges")):
            continue
        for low, high in [value] if name.endswith("_range") else value:
            if low > high:
                raise RulesError(f"{name}: a range is [minimum, maximum], not [{low:g}, {high:g}]")
    rows = {f"transitions from {state}": row for state, row in zip(STATES, rules.transitions, strict=True)}
    for name, row in (rows | {"burst_transitions": rules.burst_transitions}).items():
        if not math.isclose(sum(row), 1):
            raise RulesError(f"{name} add up to {sum(row):.10g}, not 1")
    if list(rules.capacities) != sorted(rules.capacities):
        raise RulesError(f"capacities are [low, medium, high], not {list(rules.capacities)}")


def _parse_instance(values: Any, seat_count: int) -> Instance:
    if isinstance(values, Mapping):
        check_names("key of instance", values, Instance.__struct_fields__)
        for advertiser in (
            values["advertisers"] if isinstance(values.get("advertisers"), list | tuple) else ()
        ):
            if isinstance(advertiser, Mapping):
                check_names("key of instance.advertisers", advertiser, Advertiser.__struct_fields__)
    pinned = convert(values, Instance, "instance")
    if pinned.advertisers and len(pinned.advertisers) != seat_count:
        raise RulesError(f"instance.advertisers has {len(pinned.advertisers)} entries for {seat_count} seats")
    check_names("query in instance.continuation", pinned.continuation, QUERIES)
    for advertiser in pinned.advertisers:
        check_names("query in an advertiser's effect", advertiser.effect, QUERIES)
        check_names("manufacturer", {advertiser.manufacturer} - {None}, MANUFACTURERS)
        check_names("component", {advertiser.component} - {None}, COMPONENTS)
    reserves = zip(pinned.regular_reserve or (), pinned.promoted_reserve or (), strict=False)
    if any(promoted < regular for regular, promoted in reserves):
        raise RulesError(
            f"instance.promoted_reserve {pinned.promoted_reserve} is below instance.regular_reserve "
            f"{pinned.regular_reserve}; it must be at least as high at every level"
        )
    return pinned
