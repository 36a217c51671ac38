"""The instance: the random parameters that are drawn once for each game."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from bidhall.ad_auctions import COMPONENTS, MANUFACTURERS, QUERIES, Rules, get_query_level
from bidhall.ad_auctions.rules import Capacity, Effect, Money, Probability, PromotedSlots

ROLES = ("low", "medium", "high")
"""The labels of `Rules.capacities`."""
LEVELS = np.array([get_query_level(query) for query in QUERIES])


class Advertiser(Struct, frozen=True):
    """The drawn parameters of one seat."""

    capacity: Capacity | None = None
    manufacturer: str | None = None
    component: str | None = None
    effect: dict[str, Effect] = {}


class Instance(Struct, frozen=True):
    """The drawn parameters, in the format of `rules["instance"]` and `record.instance`. All are optional."""

    squashing: Probability | None = None
    promoted_slots: PromotedSlots | None = None
    regular_reserve: tuple[Money, Money, Money] | None = None
    promoted_reserve: tuple[Money, Money, Money] | None = None
    continuation: dict[str, Probability] = {}
    advertisers: tuple[Advertiser, ...] = ()


StructT = TypeVar("StructT", Advertiser, Instance)


def list_capacity_roles(seat_count: int) -> list[str]:
    """Return the roles of `seat_count` seats: a quarter low, a quarter high, and the rest medium."""
    low, medium, high = ROLES
    return (
        [low] * (seat_count // 4) + [medium] * (seat_count - seat_count // 4 * 2) + [high] * (seat_count // 4)
    )


def draw_instance(rules: Rules, pinned: Instance, roles: Sequence[str], rng: np.random.Generator) -> Instance:
    """Draw an instance for seats with `roles`, and override it with the values in `pinned`.

    Pinned values are drawn from `rng` too, so pinning one value does not change the others.
    """
    regular, promoted = _draw_reserves(rules, pinned, rng)
    market = Instance(
        squashing=rng.uniform(*rules.squashing_range) ** (1 / rules.squashing_root),
        promoted_slots=int(rng.integers(*rules.promoted_slots_range, endpoint=True)),
        regular_reserve=tuple(regular.tolist()),
        promoted_reserve=tuple(promoted.tolist()),
        continuation=_to_query_dict(
            _scale_to_ranges(rules.continuation_ranges, LEVELS, rng.random(len(QUERIES)))
        ),
    )
    effects = _scale_to_ranges(rules.effect_ranges, LEVELS, rng.random((len(roles), len(QUERIES))))
    specialties = rng.integers((len(MANUFACTURERS), len(COMPONENTS)), size=(len(roles), 2)).tolist()
    drawn = [
        Advertiser(
            rules.capacities[ROLES.index(role)], MANUFACTURERS[m], COMPONENTS[c], _to_query_dict(effect)
        )
        for role, (m, c), effect in zip(roles, specialties, effects, strict=True)
    ]
    advertisers = tuple(map(_apply_pinned_values, drawn, pinned.advertisers) if pinned.advertisers else drawn)
    return replace(_apply_pinned_values(market, pinned), advertisers=advertisers)


def _draw_reserves(
    rules: Rules, pinned: Instance, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    draws = rng.random((2, 3))
    regular_draw, promoted_draw = draws[:, :1] if rules.shared_reserves else draws
    regular = np.array(
        pinned.regular_reserve or _scale_to_ranges(rules.reserve_ranges, np.arange(3), regular_draw)
    )
    if pinned.promoted_reserve:
        regular = np.minimum(regular, pinned.promoted_reserve)
    margin = np.clip(rules.promoted_reserve_cap - regular, 0, rules.promoted_reserve_margin)
    return regular, regular + promoted_draw * margin


def _scale_to_ranges(ranges: Sequence[tuple[float, float]], levels: NDArray[Any], draws: NDArray[Any]) -> Any:
    """Map uniform `draws` into the `ranges` of their query `levels`."""
    low, high = np.array(ranges)[levels].T
    return low + draws * (high - low)


def _to_query_dict(values: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(QUERIES, values.tolist(), strict=True))


def _apply_pinned_values(drawn: StructT, pinned: StructT) -> StructT:
    changes = {
        name: getattr(drawn, name) | value if isinstance(value, dict) else value
        for name, value in asdict(pinned).items()
        if value is not None
    }
    return replace(drawn, **changes)
