"""A day's auctions, generated or read from a bid log. All are drawn before the first bid."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidhall.pacing import Rules
from bidhall_games.base import Seating
from bidhall_games.pacing.settings import BidLog, PacingInstance

Floats = NDArray[np.float64]

# A price is an integer number of ticks up to `MAX_TICKS`, with a normal logit. By default a tick is 1.
MAX_TICKS = 300
TYPICAL_TICKS = 78
PRICE_LOGIT_SD = 1.45
LOG_CLICK_RATE_SD = 0.4
PRICE_CORRELATION = 0.275
"""The correlation of a log click rate with the price's logit, which gives 0.27 with the log price."""


class Day(NamedTuple):
    """A day's auctions. The last axis of `prices`, `click_rates` and `click_thresholds` is the auction."""

    starts: NDArray[np.int64]
    """The index of each slot's first auction, followed by the auction count."""
    prices: Floats
    """The outside market's prices."""
    click_rates: Floats
    """The predicted click rates, with one row per seat."""
    click_thresholds: Floats
    """The user clicks an ad whose click rate exceeds this threshold."""
    instance: dict[str, Any]


def compute_typical_traffic(rules: Rules) -> Floats:
    """Return the fraction of a typical day's auctions in each slot, under `rules`."""
    cumulative_traffic = np.cumsum([0, *rules.traffic]) / sum(rules.traffic)
    edges: Floats = np.interp(
        np.linspace(0, 1, rules.slots + 1), np.linspace(0, 1, len(cumulative_traffic)), cumulative_traffic
    )
    return np.diff(edges)


def generate_day(rules: Rules, pinned: PacingInstance, seating: Seating) -> Day:
    """Generate a day from `seating`'s streams, using any values that `pinned` sets.

    A seat's click rates do not depend on the number of later seats.
    """
    rng = seating.stream("instance")
    multipliers = 1 + rng.uniform(-1, 1, 2) * (rules.volume_spread, rules.price_spread)
    volume = float(multipliers[0]) if pinned.volume is None else pinned.volume
    price_level = float(multipliers[1]) if pinned.price_level is None else pinned.price_level
    walks = rng.normal(size=(2, rules.slots)).cumsum(axis=1) / np.sqrt(rules.slots)
    traffic = compute_typical_traffic(rules) * np.exp(rules.traffic_drift * walks[0])
    traffic /= traffic.sum()
    price_levels = np.exp(rules.price_drift * walks[1])
    price_levels *= price_level / (price_levels @ traffic)
    counts = rng.poisson(volume * rules.auctions * traffic)

    rng = seating.stream("auctions")
    price_factor, common_factor = rng.standard_normal((2, counts.sum()))
    click_thresholds = rng.random(len(price_factor))
    mean_logits = np.interp(TYPICAL_TICKS * price_levels, *_build_logit_table())
    prices = _to_ticks(mean_logits.repeat(counts) + PRICE_LOGIT_SD * price_factor).round()
    prices *= rules.mean_price / TYPICAL_TICKS

    shared_factor = (
        PRICE_CORRELATION * price_factor + np.sqrt(rules.overlap - PRICE_CORRELATION**2) * common_factor
    )
    rates = rng.standard_normal((len(seating), len(prices)))
    rates *= LOG_CLICK_RATE_SD * np.sqrt(1 - rules.overlap)
    rates += LOG_CLICK_RATE_SD * shared_factor + (np.log(rules.click_rate) - LOG_CLICK_RATE_SD**2 / 2)
    # The last bit of `exp` differs between processors. Rounding lets one verify another's record.
    np.exp(rates, out=rates).round(9, out=rates).clip(max=1, out=rates)
    instance = {"volume": volume, "price_level": price_level}
    return Day(np.cumsum([0, *counts]), prices, rates, click_thresholds, instance)


def extract_log_day(log: BidLog, day_index: int, auction_count: int) -> BidLog:
    """Return the day `day_index` of `log` as a separate log of `auction_count` auctions."""
    day_slice = slice(day_index * auction_count, (day_index + 1) * auction_count)
    return BidLog(
        log.clicks[day_slice], log.prices[day_slice], log.click_rates[day_slice], log.first_day + day_index
    )


def build_day_from_log(rules: Rules, log: BidLog, seat_count: int) -> Day:
    """Return the day in `log`, with the same click rates for all `seat_count` seats.

    A log has no timestamps, so its auctions are divided among the slots by the typical traffic of `rules`.
    """
    starts = np.cumsum([0, *compute_typical_traffic(rules) * rules.auctions]).round().astype(np.int64)
    click_thresholds = np.where(log.clicks, -np.inf, np.inf)
    rates = np.tile(log.click_rates, (seat_count, 1))
    return Day(starts, np.array(log.prices), rates, click_thresholds, {"day": log.first_day})


def _to_ticks(logits: Floats) -> Floats:
    return np.asarray(MAX_TICKS / (1 + np.exp(-logits)))


@cache
def _build_logit_table() -> tuple[Floats, Floats]:
    """Return a lookup table: mean prices in ticks, and the mean logit that produces each."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(32)
    mean_logits = np.linspace(-8, 8, 321)
    return _to_ticks(mean_logits[:, None] + PRICE_LOGIT_SD * nodes) @ weights / weights.sum(), mean_logits
