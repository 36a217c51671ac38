"""The history of a pacing game, as stored in its record."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidhall.pacing import Bid
from bidhall_games.pacing.days import Day, Floats


@dataclass(frozen=True)
class PacingHistory:
    """Arrays indexed by slot and then by seat, unless stated otherwise. The field names are record keys."""

    auctions: NDArray[np.int64]
    market_cost: Floats
    """The total cost of each slot's impressions at the outside market's prices."""
    answered: NDArray[np.bool_]
    bids: Floats
    rates: Floats
    jumps: Floats
    bought: Floats
    """The impressions, clicks and expected clicks (the last axis) of each slot and seat."""
    left: Floats
    """The remaining budget before each slot, and after the last."""
    hindsight: Floats
    """The `OfflineOptimum` of each seat: its bound and its bid (the last axis)."""

    @classmethod
    def create_empty(cls, day: Day, budget: float) -> "PacingHistory":
        """Return the history of `day` before any bid, with `budget` remaining for every seat."""
        slot_count, seat_count = len(day.starts) - 1, len(day.click_rates)
        bids, rates, jumps = np.zeros((3, slot_count, seat_count))
        return cls(
            auctions=np.diff(day.starts),
            market_cost=np.diff(np.append(0, day.prices).cumsum()[day.starts]),
            answered=np.zeros((slot_count, seat_count), bool),
            bids=bids,
            rates=rates,
            jumps=jumps,
            bought=np.zeros((slot_count, seat_count, 3)),
            left=np.full((slot_count + 1, seat_count), budget),
            hindsight=np.zeros((seat_count, 2)),
        )

    def iter_actions(self) -> Iterator[dict[int, Bid]]:
        """Yield each slot's accepted bids, by seat."""
        for answered, bids, rates in zip(self.answered, self.bids.tolist(), self.rates.tolist(), strict=True):
            yield {seat: Bid(bids[seat], rates[seat]) for seat in np.flatnonzero(answered).tolist()}

    @property
    def traffic_left(self) -> Floats:
        """The fraction of the day's auctions that remain after each slot."""
        return np.asarray(1 - self.auctions.cumsum() / max(self.auctions.sum(), 1))

    def compute_totals(self) -> dict[str, Floats]:
        """Return each seat's totals for the day, which are the figures that the standings average."""
        impressions, clicks, expected_clicks = self.bought.sum(axis=0).T
        budget_left, bound = self.left[1:] / self.left[0], self.hindsight[:, 0]
        return {
            "impressions": impressions,
            "clicks": clicks,
            "expected_clicks": expected_clicks,
            "share_of_bound": np.divide(expected_clicks, bound, out=np.ones_like(bound), where=bound > 0),
            "spend": self.left[0] - self.left[-1],
            "jumps": self.jumps.sum(axis=0),
            "straying": np.abs(budget_left - self.traffic_left[:, None]).max(axis=0),
        }
