"""The game's public settings, which a competition's `[rules]` table can override."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_AUCTIONS = 1_000_000
MAX_PRICE = 1e9

Spread = Annotated[float, Meta(ge=0, le=1)]

# fmt: off
HOURLY_TRAFFIC = (
    1.43, 0.96, 0.79, 0.83, 1.03, 1.40, 2.01, 2.92, 4.37, 6.01, 7.06, 7.33,
    7.27, 7.15, 6.93, 6.66, 6.29, 5.83, 5.40, 4.93, 4.36, 3.76, 3.07, 2.22,
)
"""The percentage of a day's traffic in each hour, from Avito's BAT benchmark."""
# fmt: on


class Rules(Struct, frozen=True, kw_only=True):
    """The settings that every seat knows. Prices and click rates are calibrated to the iPinYou data set."""

    slots: Annotated[int, Meta(ge=1, le=1440)] = 96
    budget: Annotated[float, Meta(ge=1e-12, le=1e15)]
    """Each campaign's budget. The default is 1/16 of the total cost of a typical day's impressions."""
    jump_weight: Annotated[float, Meta(ge=0, le=1e6)] = 0.5
    """The score penalty, in clicks, for each unit of jump (see `compute_jump`)."""
    score: Literal["clicks", "expected_clicks"] = "clicks"
    """The quantity that is scored. Expected clicks exclude the sampling noise of actual clicks."""

    # A typical day
    auctions: Annotated[int, Meta(ge=1, le=MAX_AUCTIONS)] = 100_000
    traffic: Annotated[
        tuple[Annotated[float, Meta(ge=1e-6, le=1e9)], ...], Meta(min_length=1, max_length=1440)
    ] = HOURLY_TRAFFIC
    """The relative traffic in equal intervals of the day, on any scale."""
    mean_price: Annotated[float, Meta(ge=1e-9, le=MAX_PRICE)] = 78.0
    """The mean of the outside market's price for an impression."""
    click_rate: Annotated[float, Meta(ge=1e-6, le=1)] = 0.003
    """The mean probability that an impression is clicked."""
    overlap: Annotated[float, Meta(ge=0.1, le=1)] = 0.5
    """The correlation between two campaigns' log click rates for the same impression."""

    # The deviation of a generated day from a typical day
    volume_spread: Spread = 0.3
    """The maximum relative deviation of a day's auction count from `auctions`."""
    price_spread: Annotated[float, Meta(ge=0, le=0.5)] = 0.19
    """The maximum relative deviation of a day's mean price from `mean_price`."""
    traffic_drift: Spread = 0.4
    """The standard deviation, over the whole day, of a random walk in the log of the traffic."""
    price_drift: Spread = 0.15
    """The standard deviation, over the whole day, of a random walk in the log of the mean price."""


def compute_jump(previous: float, current: float) -> float:
    """Return the change from the bid `previous` to the bid `current`, as a fraction of the larger one.

    The result is 0 if `previous` is 0, so the first bid has no penalty.
    """
    return abs(current - previous) / max(previous, current) if previous > 0 else 0.0
