"""A combinatorial auction: bids on bundles of goods, in which no two winning bids may share a good."""

import math
from collections.abc import Iterable

from msgspec import Struct


class Bid(Struct, frozen=True, array_like=True, gc=False):
    """An offer of `price` for the whole bundle `goods`. In JSON it is `[price, [good, ...]]`."""

    price: float
    goods: tuple[int, ...]
    """In ascending order."""


class Auction(Struct, frozen=True, omit_defaults=True):
    """Bids on the goods numbered from 0 to `goods + dummies - 1`. A bid is identified by its index."""

    goods: int
    bids: tuple[Bid, ...]
    dummies: int = 0
    """The number of dummy goods. A bidder adds the same one to all its bids, so that at most one wins."""
    ids: tuple[int, ...] = ()
    """The ids of the bids in a CATS file. Empty if they equal the indices."""

    def __repr__(self) -> str:
        return f"<Auction of {self.goods} goods and {self.dummies} dummies, with {len(self.bids)} bids>"

    def get_bid_id(self, index: int) -> int:
        """Return the id in a CATS file of the bid at `index`."""
        return self.ids[index] if self.ids else index

    def revenue(self, winners: Iterable[int]) -> float:
        """Return the total price of the bids at the indices `winners`."""
        return math.fsum(self.bids[index].price for index in winners)

    def pack(self, order: Iterable[int]) -> list[int]:
        """Accept each bid index in `order` whose goods are all still unsold, and return those accepted."""
        winners: list[int] = []
        sold_goods: set[int] = set()
        for index in order:
            if sold_goods.isdisjoint(goods := self.bids[index].goods):
                winners.append(index)
                sold_goods.update(goods)
        return winners
