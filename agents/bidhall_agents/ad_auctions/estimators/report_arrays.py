"""A day's report and the offers that produced it, as arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import ADS, QUERIES, Bid, Report
from bidhall_agents.ad_auctions.value import Floats

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

NO_AD = -1
_AD_INDICES = {ad: index for index, ad in enumerate([None, *ADS], NO_AD)}


@dataclass(frozen=True)
class ReportArrays:
    """One seat's report of one day. Arrays are by query, with NaN where the report has no value."""

    day: int
    bid: Floats
    """The seat's bid; 0 if a limit excluded it from the start of the day."""
    limited: Flags
    """Whether a limit removed the seat before the end of the day."""
    impressions: Floats
    promoted_impressions: Floats
    clicks: Floats
    cost: Floats
    conversions: Floats
    position: Floats
    positions: Floats
    """By query and seat."""
    ads: Ints
    """By query and seat: an index into `ADS`, or `NO_AD` for a seat that was not shown."""

    @classmethod
    def from_report(cls, report: Report, bids: Mapping[str, Bid], total_limit: float | None = None) -> Self:
        """Convert `report`, given every query's `bids` and the `total_limit` on its day."""
        query_reports = [report.queries[query] for query in QUERIES]
        own_values = [
            (r.impressions, r.promoted_impressions, r.clicks, r.cost, r.conversions, r.position)
            for r in query_reports
        ]
        impressions, promoted, clicks, cost, conversions, position = np.array(own_values, float).T
        bid, limit = np.array([(bids[query].amount, bids[query].limit) for query in QUERIES], float).T
        total = math.inf if total_limit is None else total_limit
        return cls(
            report.day,
            np.where(bid < np.fmin(limit, total), bid, 0.0),
            bid >= np.fmin(limit - cost, total - cost.sum()),
            impressions,
            promoted,
            clicks,
            cost,
            conversions,
            position,
            np.array([query_report.positions for query_report in query_reports], float),
            np.array([[_AD_INDICES[ad] for ad in query_report.ads] for query_report in query_reports]),
        )

    @property
    def price(self) -> Floats:
        """Return the seat's mean cost per click."""
        return self.cost / np.where(self.clicks > 0, self.clicks, np.nan)

    @property
    def shown(self) -> Flags:
        """Return whether each seat was shown, by query and seat."""
        return self.ads > NO_AD
