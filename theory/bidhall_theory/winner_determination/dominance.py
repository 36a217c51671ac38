"""Removing dominated bids.

A bid is dominated if another bid offers at least the same price for a subset of its goods.
"""

from collections import defaultdict
from collections.abc import Sequence

from bidhall.winner_determination import Bid

_BLOCK_SIZE = 8192


def find_undominated_bids(bids: Sequence[Bid]) -> list[int]:
    """Return the indices of the `bids` that have a positive price and are not dominated.

    Of several equal bids, the first is kept. Some optimal allocation contains only the returned bids.
    """
    # In this order, a bid can be dominated only by an earlier one.
    order = sorted(find_positive_bids(bids), key=[len(bid.goods) for bid in bids].__getitem__)
    order.sort(key=[bid.price for bid in bids].__getitem__, reverse=True)
    undominated: list[int] = []
    for start in range(0, len(order), _BLOCK_SIZE):
        # A subset of the block is a bitmask. The first bid is the highest bit, so the integers get shorter.
        block = order[start : start + _BLOCK_SIZE][::-1]
        mask_by_good = _build_good_masks([bids[index] for index in block])
        remaining_mask = (1 << len(block)) - 1
        for index in undominated:
            if dominated_mask := _find_supersets(bids[index], remaining_mask, mask_by_good):
                remaining_mask ^= dominated_mask
        while remaining_mask:
            undominated.append(block[remaining_mask.bit_length() - 1])
            remaining_mask ^= _find_supersets(bids[undominated[-1]], remaining_mask, mask_by_good)
    return sorted(undominated)


def find_positive_bids(bids: Sequence[Bid]) -> list[int]:
    """Return the indices of the `bids` whose price is above 0."""
    return [index for index, bid in enumerate(bids) if bid.price > 0]


def _build_good_masks(bids: Sequence[Bid]) -> dict[int, int]:
    """Return, for each good, the bitmask of the `bids` that contain it."""
    masks: dict[int, bytearray] = defaultdict(lambda: bytearray(len(bids) // 8 + 1))
    for index, bid in enumerate(bids):
        byte, bit = index // 8, 1 << index % 8
        for good in bid.goods:
            masks[good][byte] |= bit
    return {good: int.from_bytes(masks.pop(good), "little") for good in list(masks)}


def _find_supersets(bid: Bid, mask: int, mask_by_good: dict[int, int]) -> int:
    """Return the bitmask of the bids in `mask` that contain all goods of `bid`."""
    for good in reversed(bid.goods):  # a dummy good is last, and excludes the most bids
        if not (mask := mask & mask_by_good.get(good, 0)):
            break
    return mask
