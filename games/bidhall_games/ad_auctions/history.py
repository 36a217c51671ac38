"""A game's history as arrays by day, and its conversion to reports, actions and a record's arrays."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bidhall.ad_auctions import ADS, PRODUCTS, QUERIES, Bid, BidBundle, QueryReport, Report
from bidhall_games.ad_auctions.market import ACCOUNT, METRICS, MICROS, OFFER, StructuredArray
from bidhall_games.ad_auctions.users import GROUPS

_MICRO_COLUMNS = ("offers.bid", "offers.limit", "tallies.cost")
_UNLIMITED = -1
_group_by_query = itemgetter(*(slice(query, None, len(QUERIES)) for query in range(len(QUERIES))))
"""Split a flat sequence, ordered by seat and then query, into one sequence of seats for each query."""


@dataclass(frozen=True)
class History:
    """The arrays of one game. The module `market` defines the fields of the structured arrays."""

    offers: StructuredArray  # by day, seat and query
    metrics: StructuredArray  # by day, seat and query
    accounts: StructuredArray  # by day and seat
    users: NDArray[np.int64]  # by day, product and group, at the start of the day
    bursts: NDArray[np.bool_]  # by day and product; a burst changes the next day's users

    @classmethod
    def create_empty(cls, day_count: int, seat_count: int) -> Self:
        return cls(
            np.zeros((day_count, seat_count, len(QUERIES)), OFFER),
            np.zeros((day_count, seat_count, len(QUERIES)), METRICS),
            np.zeros((day_count, seat_count), ACCOUNT),
            np.zeros((day_count, len(PRODUCTS), len(GROUPS)), np.int64),
            np.zeros((day_count, len(PRODUCTS)), np.bool_),
        )

    def build_reports(self, day: int) -> list[Report]:
        """Return each seat's report of `day`. Converting whole columns is several times faster than rows."""
        metrics, balances = self.metrics[day].ravel(), self.accounts[day]["balance"].tolist()
        impressions, ad_indices = metrics["impressions"].tolist(), self.offers[day]["ad"].tobytes()
        ads = [ADS[ad] if shown else None for ad, shown in zip(ad_indices, impressions, strict=True)]
        positions = _compute_means(metrics["sampled_position_sum"].tolist(), metrics["sampled"].tolist())
        entries = map(
            QueryReport,
            impressions,
            metrics["promoted_impressions"].tolist(),
            metrics["clicks"].tolist(),
            metrics["cost"].tolist(),
            metrics["conversions"].tolist(),
            metrics["revenue"].tolist(),
            _compute_means(metrics["position_sum"].tolist(), impressions),
            _group_by_query(tuple(positions)) * len(balances),
            _group_by_query(tuple(ads)) * len(balances),
        )
        # Each seat's `zip` consumes the next 16 entries. Passing `strict` would make it 25% slower.
        return [Report(day, balance, dict(zip(QUERIES, entries))) for balance in balances]  # noqa: B905

    def iter_actions(self) -> Iterator[dict[int, BidBundle]]:
        """Yield each day's accepted bundles, by seat."""
        for offers, accounts in zip(self.offers, self.accounts, strict=True):
            yield {
                seat: BidBundle(
                    {
                        query: Bid(bid, ADS[ad], _to_optional_limit(limit))
                        for query, (bid, limit, ad, sent) in zip(QUERIES, offers[seat].tolist(), strict=True)
                        if sent
                    },
                    _to_optional_limit(accounts["limit"][seat].item()),
                )
                for seat in np.flatnonzero(accounts["answered"]).tolist()
            }

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return plain arrays for a record.

        Bids, query limits and costs are in millionths; -1 is no limit.
        """
        arrays = {name: array[field] for name, array, field in self._iter_columns()}
        for name in _MICRO_COLUMNS:
            arrays[name] = np.where(arrays[name] == math.inf, _UNLIMITED, np.rint(arrays[name] * MICROS))
        arrays |= {"users": self.users, "bursts": self.bursts}
        return {name: _to_smallest_dtype(values) for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Invert `to_arrays`. Raise `ValueError` if an array in `arrays` has the wrong shape."""
        history = cls.create_empty(*arrays["accounts.balance"].shape)
        for name, array, field in history._iter_columns():
            if (values := arrays[name]).shape != array.shape:
                raise ValueError(f"{name} has the shape {values.shape}, not {array.shape}")
            if name in _MICRO_COLUMNS:
                values = np.where(values == _UNLIMITED, math.inf, values / MICROS)
            array[field] = values
        history.users[:], history.bursts[:] = arrays["users"], arrays["bursts"]
        return history

    def _iter_columns(self) -> Iterator[tuple[str, StructuredArray, str]]:
        """Yield each column's key in a record, its structured array and its field. Records store the keys."""
        for prefix, array in (
            ("offers", self.offers),
            ("tallies", self.metrics),
            ("accounts", self.accounts),
        ):
            for field in array.dtype.names or ():
                yield f"{prefix}.{field}", array, field


def _compute_means(sums: list[int], counts: list[int]) -> list[float | None]:
    return [total / count if count else None for total, count in zip(sums, counts, strict=True)]


def _to_optional_limit(limit: float) -> float | None:
    return None if limit == math.inf else limit


def _to_smallest_dtype(values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy of `values`. Whole numbers get the smallest integer type, which compresses best."""
    values = values.copy()
    if values.dtype.kind == "b" or (values.dtype.kind == "f" and (values != np.floor(values)).any()):
        return values
    largest = np.abs(values).max()
    return values if largest == math.inf else values.astype(np.min_scalar_type(-int(largest) - 1))
