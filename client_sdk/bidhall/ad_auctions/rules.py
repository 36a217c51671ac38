"""The public constants of a game. Each is a setting that a competition's `[rules]` may change."""

from typing import Annotated

from msgspec import Meta, Struct

Probability = Annotated[float, Meta(ge=0, le=1)]
Effect = Annotated[float, Meta(ge=0.001, le=0.9)]
Money = Annotated[float, Meta(ge=0, le=1000)]
Bonus = Annotated[float, Meta(ge=0.2, le=5)]
Capacity = Annotated[int, Meta(ge=1, le=1_000_000)]
PromotedSlots = Annotated[int, Meta(ge=0, le=2)]
Transitions = tuple[Probability, Probability, Probability, Probability, Probability, Probability]
"""The probability of a transition to each of `STATES`."""
ProbabilityRange = tuple[Probability, Probability]
EffectRange = tuple[Effect, Effect]
MoneyRange = tuple[Money, Money]

MAX_SLOTS = 8


class Rules(Struct, frozen=True, kw_only=True):
    """The settings that every seat knows before a game. The defaults are the preset `2010`.

    Unless stated otherwise, a setting with three entries has one for each query level. A range is the minimum
    and maximum of a uniform distribution.
    """

    preset: str = "2010"
    days: Annotated[int, Meta(ge=1, le=1000)] = 60
    report_delay: Annotated[int, Meta(ge=1, le=10)] = 2
    """The turn for day d includes the report of day d - report_delay."""
    position_sample: Annotated[int, Meta(ge=0, le=1000)] = 10
    """The number of a query's searches that are sampled for the seats' mean positions; 0 for all."""

    # Users
    users: Annotated[int, Meta(ge=1, le=100_000)] = 10_000
    """The number of users of each product."""
    warm_up_days: Annotated[int, Meta(ge=0, le=100)] = 5
    """The number of days of user transitions, without searches, before day 0."""
    transitions: tuple[Transitions, Transitions, Transitions, Transitions, Transitions, Transitions] = (
        (0.99, 0.01, 0.0, 0.0, 0.0, 0.0),
        (0.05, 0.2, 0.6, 0.1, 0.05, 0.0),
        (0.1, 0.0, 0.7, 0.2, 0.0, 0.0),
        (0.1, 0.0, 0.0, 0.7, 0.2, 0.0),
        (0.1, 0.0, 0.0, 0.0, 0.9, 0.0),
        (0.8, 0.0, 0.0, 0.0, 0.0, 0.2),
    )
    """A row for each of `STATES`."""
    burst_transitions: Transitions = (0.8, 0.2, 0.0, 0.0, 0.0, 0.0)
    """The row that replaces the row of NS on the day of a burst."""
    burst_probability: Probability = 0.1
    repeat_burst_probability: Probability = 0.2
    """The probability of a burst within `burst_memory` days after another."""
    burst_memory: Annotated[int, Meta(ge=0, le=100)] = 3

    # Auctions
    slots: Annotated[int, Meta(ge=1, le=MAX_SLOTS)] = 5
    promoted_slots_range: tuple[PromotedSlots, PromotedSlots] = (0, 1)
    squashing_range: ProbabilityRange = (0.0, 1.0)
    squashing_root: Annotated[float, Meta(ge=0.01, le=100)] = 4.0
    """The squashing is this root of a draw from `squashing_range`."""
    reserve_ranges: tuple[MoneyRange, MoneyRange, MoneyRange] = ((0.08, 0.29), (0.29, 0.46), (0.46, 0.6))
    shared_reserves: bool = False
    """Whether one random draw sets the reserves of all three levels within their ranges."""
    promoted_reserve_margin: Money = 0.5
    promoted_reserve_cap: Money = 1000.0
    """A promoted reserve is drawn from the regular reserve up to the margin above it, but not above this cap.
    """

    # Clicks
    effect_ranges: tuple[EffectRange, EffectRange, EffectRange] = ((0.2, 0.3), (0.3, 0.4), (0.4, 0.5))
    continuation_ranges: tuple[ProbabilityRange, ProbabilityRange, ProbabilityRange] = (
        (0.2, 0.5),
        (0.3, 0.6),
        (0.4, 0.7),
    )
    targeting_bonus: Bonus = 1.5
    promotion_bonus: Bonus = 1.5

    # Sales
    conversion: tuple[Probability, Probability, Probability] = (0.11, 0.23, 0.36)
    gatherers_buy: bool = False
    """Whether users in the state IS can buy."""
    component_bonus: Bonus = 1.6
    revenue: Money = 10.0
    specialty_revenue: Money = 14.0
    """The revenue of a sale if the user's manufacturer is the seat's specialty."""
    capacities: tuple[Capacity, Capacity, Capacity] = (300, 450, 600)
    """The low, medium and high capacities, in sales per capacity window."""
    capacity_window: Annotated[int, Meta(ge=1, le=100)] = 5
    """The number of days, including the current one, whose sales count against capacity."""
    discount_rate: Annotated[float, Meta(gt=0, le=1)] = 0.996
    """Each sale over capacity multiplies conversion rates by this."""


PRESETS = {
    "2010": Rules(),
    "2009": Rules(
        preset="2009",
        position_sample=0,
        repeat_burst_probability=0.1,
        reserve_ranges=((0.02, 0.05),) * 3,
        shared_reserves=True,
        promoted_reserve_cap=0.4,
        conversion=(0.1, 0.2, 0.3),
        gatherers_buy=True,
        component_bonus=1.5,
        specialty_revenue=15.0,
        capacities=(300, 400, 500),
        discount_rate=0.995,
    ),
}
