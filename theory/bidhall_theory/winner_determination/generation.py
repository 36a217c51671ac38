"""Generating an auction with a given number of non-dominated bids."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from bidhall.errors import RulesError, brief, suggest_name
from bidhall.parameters import Parameter
from bidhall.winner_determination import Auction, Bid
from bidhall_theory.winner_determination.dominance import find_undominated_bids
from bidhall_theory.winner_determination.families import FAMILIES

GOOD_COUNT_RANGE = range(8, 2049)
BID_COUNT_RANGE = range(1, 20_001)
MAX_BIDDERS_PER_BID = 12
"""The number of bidders to draw per requested bid before the family is considered exhausted."""


class AuctionSpec(NamedTuple):
    """The inputs that determine a generated auction. The field names are columns of the study's CSV."""

    family: str
    goods: int
    bids: int
    seed: int
    parameters: Mapping[str, float] = {}

    def resolve_parameters(self) -> "AuctionSpec":
        """Return a copy with the canonical family name and all parameters. Raise `RulesError` if invalid."""
        family = resolve_family_name(self.family)
        for field, count, allowed in (
            ("goods", self.goods, GOOD_COUNT_RANGE),
            ("bids", self.bids, BID_COUNT_RANGE),
        ):
            if count not in allowed:
                raise RulesError(f"{field} must be from {allowed[0]} to {allowed[-1]:,}, not {brief(count)}")
        values = FAMILIES[family].get_defaults()
        for key, value in self.parameters.items():
            if key not in values:
                raise RulesError(f"{family} has no parameter {brief(key)}; {suggest_name(key, values)}")
            try:
                coerced = Parameter(values[key], *FAMILIES[family].ranges[key]).coerce(key, value)
            except ValueError as error:
                raise RulesError(f"{family}: {error}") from None
            values[key] = type(values[key])(coerced)
        return self._replace(family=family, parameters=values)

    def generate_auction(self) -> Auction:
        """Return the auction. It has fewer than `bids` bids if the family has no more non-dominated ones."""
        family, good_count, bid_count, seed, parameters = self.resolve_parameters()
        bidders = FAMILIES[family].generate_bidders(np.random.default_rng(seed), good_count, **parameters)
        candidates = _iter_bids(islice(bidders, MAX_BIDDERS_PER_BID * bid_count + 100), good_count)
        bids: list[Bid] = []
        drawn_count = 0
        # The batch size grows with `drawn_count`, so there are few batches even if most bids are dominated.
        while len(bids) < bid_count and (
            batch := list(islice(candidates, max(bid_count - len(bids), drawn_count // 8)))
        ):
            drawn_count += len(batch)
            bids += batch
            bids = [bids[index] for index in find_undominated_bids(bids)]
        return _build_auction(bids[:bid_count], good_count)


def generate(family: str, goods: int, bids: int, seed: int = 0, **parameters: float) -> Auction:
    """Return an auction from `family` with exactly `bids` non-dominated bids on `goods` goods.

    `parameters` override the family's defaults. Raise `RulesError` if an argument is invalid, or if the
    family does not produce enough non-dominated bids.
    """
    auction = AuctionSpec(family, goods, bids, seed, parameters).generate_auction()
    if len(auction.bids) < bids:
        raise RulesError(
            f"{family} produced only {len(auction.bids):,} of {bids:,} non-dominated bids on {goods} goods; "
            "lower bids or raise goods"
        )
    return auction


def resolve_family_name(name: str) -> str:
    """Return the key of `FAMILIES` that equals `name`, ignoring case. Raise `RulesError` if there is none."""
    for family in FAMILIES:
        if family.lower() == str(name).lower():
            return family
    raise RulesError(f"there is no family {brief(name)}; {suggest_name(name, FAMILIES)}")


def _iter_bids(bidders: Iterable[list[Bid]], good_count: int) -> Iterator[Bid]:
    """Yield the non-dominated bids of each of `bidders`, adding a unique dummy good if it has several."""
    for dummy, bidder in enumerate(bidders, good_count):
        bids = [bidder[index] for index in find_undominated_bids(bidder)] if len(bidder) > 1 else bidder
        yield from bids if len(bids) == 1 else (Bid(bid.price, (*bid.goods, dummy)) for bid in bids)


def _build_auction(bids: list[Bid], good_count: int) -> Auction:
    """Return an auction of `bids`, whose dummy goods are renumbered consecutively from `good_count`."""
    dummy_offsets: dict[int, int] = {}
    for index, bid in enumerate(bids):
        if (last_good := bid.goods[-1]) >= good_count:
            dummy = good_count + dummy_offsets.setdefault(last_good, len(dummy_offsets))
            bids[index] = Bid(bid.price, (*bid.goods[:-1], dummy))
    return Auction(good_count, tuple(bids), len(dummy_offsets))
