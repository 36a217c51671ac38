"""Truthful single-item auctions, defined by a monotone score curve for each bidder."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

MAX_POINTS = 1000
MAX_NUMBER = 1e18
"""The largest value, score or slope in a curve."""


class Curve(Struct, frozen=True):
    """A bidder's score as a piecewise linear function of its value, through (value, score) `points`.

    Below the first point the bidder cannot win. Two points at one value form a discontinuity, where the
    higher score applies. After the last point the curve continues with `slope`.
    """

    points: Sequence[tuple[float, float]]
    slope: float = 1.0

    @classmethod
    def steps(cls, values: Iterable[float], scores: Iterable[float]) -> "Curve":
        """Return a step function in which each of `scores` applies from its entry of `values` to the next."""
        corners = list(zip(values, scores, strict=True))
        points = corners[:1]
        for (_, previous_score), (value, score) in pairwise(corners):
            points += [(value, previous_score), (value, score)]
        return cls(points, slope=0.0)

    def compute_score(self, value: float) -> float:
        """Return the score at `value`, or minus infinity below the first point."""
        next_index = bisect_right(self.points, value, key=itemgetter(0))
        if not next_index:
            return -math.inf
        start_value, start_score = self.points[next_index - 1]
        if next_index == len(self.points):
            return start_score + self.slope * (value - start_value)
        end_value, end_score = self.points[next_index]
        return min(
            end_score,
            start_score + (end_score - start_score) * ((value - start_value) / (end_value - start_value)),
        )

    def find_min_value(self, score: float, strict: bool = False) -> float:
        """Return the lowest value at which the curve reaches `score`, or exceeds it if `strict`.

        The result is infinite if there is no such value.
        """
        bisect = bisect_right if strict else bisect_left
        next_index = bisect(self.points, score, key=itemgetter(1))
        if not next_index:
            return self.points[0][0]
        start_value, start_score = self.points[next_index - 1]
        if next_index == len(self.points):
            return start_value + (score - start_score) / self.slope if self.slope else math.inf
        end_value, end_score = self.points[next_index]
        return start_value + (end_value - start_value) * ((score - start_score) / (end_score - start_score))

    @property
    def reserve(self) -> float:
        """The lowest value that can win."""
        return self.find_min_value(0.0)


class Sale(NamedTuple):
    """The result of an auction: the winner's index (None if the item is unsold) and the price."""

    winner: int | None
    price: float


class Auction(Struct, frozen=True):
    """A single-item auction with one curve per bidder, or one curve for all bidders.

    The highest score wins unless it is negative, and a tie goes to the bidder with the lowest index. The
    winner pays the lowest bid that would still have won.
    """

    curves: Sequence[Curve]

    def expand_curves(self, bidder_count: int) -> Sequence[Curve]:
        """Return one curve for each of `bidder_count` bidders. Raises `ValueError` if the counts differ."""
        if len(self.curves) not in (1, bidder_count):
            raise ValueError(f"the auction is for {len(self.curves)} bidders, not {bidder_count}")
        return self.curves if len(self.curves) == bidder_count else [self.curves[0]] * bidder_count

    def run(self, bids: Sequence[float]) -> Sale:
        """Run the auction on `bids`, one per bidder.

        Raises `ValueError` if the curve count does not match.
        """
        curves = self.expand_curves(len(bids))
        scores = [curve.compute_score(bid) for curve, bid in zip(curves, bids, strict=True)]
        if (best_score := max(scores)) < 0:
            return Sale(None, 0.0)
        winner = scores.index(best_score)
        price_to_exceed = curves[winner].find_min_value(max(scores[:winner], default=-math.inf), strict=True)
        price_to_tie = curves[winner].find_min_value(max([0.0, *scores[winner + 1 :]]))
        return Sale(winner, min(bids[winner], max(price_to_exceed, price_to_tie)))


def second_price(reserve: float = 0.0) -> Auction:
    """Return a second-price auction, whose winner pays the higher of the second bid and `reserve`."""
    return Auction([Curve([(reserve, 0.0)])])
