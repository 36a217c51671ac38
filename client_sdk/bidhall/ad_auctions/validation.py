"""Validation of a `BidBundle`, which both the client and the referee run."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, TypeVar

import msgspec

from bidhall.ad_auctions.catalogue import ADS, GENERIC, QUERIES
from bidhall.ad_auctions.messages import Bid, BidBundle, Result, Setup, Turn
from bidhall.errors import ActionError, brief, suggest_name
from bidhall.messages import Messages, number

MAX_BID = 1e6
MAX_LIMIT = 1e9

StructT = TypeVar("StructT", Bid, BidBundle)
_EMPTY_BIDS: dict[str, Any] = dict.fromkeys(QUERIES)
_ADS = {ad: ad for ad in ADS}
_decode_bundle = msgspec.json.Decoder(BidBundle).decode
# the hook decodes 1e999 as infinity
_decode_json = msgspec.json.Decoder(float_hook=float).decode


class AdAuctionMessages(Messages[Setup, Turn, BidBundle, Result]):
    game = "ad-auctions"
    setup = Setup
    turn = Turn
    action = BidBundle
    result = Result
    turn_name = "day"
    after_miss = "yesterday's bundle stays in force"
    starter = "bidhall.ad_auctions.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> BidBundle:
        if not isinstance(action, BidBundle):
            raise ActionError(f"the action is {brief(action)}, not a BidBundle({{query: Bid(amount)}})")
        submitted_bids = action.bids
        if type(submitted_bids) is not dict and not isinstance(submitted_bids, Mapping):
            raise ActionError(f"the bids are {brief(submitted_bids)}, not a dict of query: Bid")
        # Merging puts the keys in query order, and replaces NumPy strings with plain ones.
        bids = {**_EMPTY_BIDS, **submitted_bids}
        if len(bids) > len(QUERIES):
            _validate_queries(submitted_bids)
        if len(submitted_bids) < len(QUERIES):
            bids = {query: bid for query, bid in bids.items() if query in submitted_bids}
        if not _is_canonical(bids.values()):
            bids = {query: _validate_bid(bid, query) for query, bid in bids.items()}
        return BidBundle(bids, _validate_limit(action.limit, "the total limit"))

    def decode_action(self, data: bytes | msgspec.Raw) -> object:
        data = bytes(data)
        if b"null" not in data:
            with suppress(msgspec.DecodeError, UnicodeError):
                return _decode_bundle(data)
        # The bundle is invalid. Decode it without types, so that `check` gives the same message as for a
        # bundle that was built in Python.
        try:
            bundle = _build_unvalidated_struct(BidBundle, _decode_json(data))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ActionError(f"the action is not valid JSON ({error})") from None
        if isinstance(bundle, BidBundle) and isinstance(bundle.bids, dict):
            _validate_queries(bundle.bids)
            return BidBundle(
                {q: _build_unvalidated_struct(Bid, bid, q) for q, bid in bundle.bids.items()}, bundle.limit
            )
        return bundle


def _is_canonical(bids: Iterable[Bid]) -> bool:
    """Return whether all `bids` are valid without conversion. This fast path covers nearly every bundle."""
    for bid in bids:
        if not (
            type(bid) is Bid
            and type(bid.amount) is float
            and 0.0 <= bid.amount <= MAX_BID
            and (bid.ad is GENERIC or (type(bid.ad) is str and bid.ad in _ADS))
            and (bid.limit is None or (type(bid.limit) is float and 0.0 <= bid.limit <= MAX_LIMIT))
        ):
            return False
    return True


def _validate_queries(queries: Iterable[object]) -> None:
    for query in queries:
        if query not in _EMPTY_BIDS:
            raise ActionError(f"there is no query {brief(query)}; {suggest_name(query, QUERIES)}")


def _validate_bid(bid: object, query: str) -> Bid:
    """Return `bid` with plain Python values. Raise `ActionError`, naming `query`, if it is invalid."""
    if not isinstance(bid, Bid):
        raise ActionError(f"the entry is {brief(bid)}, not a Bid(amount)", query)
    amount = number(bid.amount, "the bid", 0, MAX_BID, query)
    if not isinstance(bid.ad, str) or bid.ad not in _ADS:
        raise ActionError(
            f"the ad is {brief(bid.ad)}, not 'generic' or a product; {suggest_name(bid.ad, ADS)}", query
        )
    return Bid(amount, _ADS[bid.ad], _validate_limit(bid.limit, "the limit", query))


def _validate_limit(limit: object, description: str, query: str | None = None) -> float | None:
    if limit is None:
        return None
    try:
        return number(limit, description, 0, MAX_LIMIT, query)
    except ActionError as error:
        # JSON's null arrives here as NaN, and local and live play give the same message.
        alternative = ", or null in JSON" if isinstance(limit, Real) and limit != limit else ""
        raise ActionError(f"{error}{alternative}; for no limit, leave the field out", query) from None


def _build_unvalidated_struct(
    struct_type: type[StructT], decoded: Any, query: str | None = None
) -> StructT | Any:
    """Return the JSON object `decoded` as a `struct_type`. Any other JSON value is returned unchanged."""
    if not isinstance(decoded, dict):
        return decoded
    fields = struct_type.__struct_fields__
    for key in decoded:
        if key not in fields:
            raise ActionError(
                f"a {struct_type.__name__} has no field {brief(key)}; {suggest_name(key, fields)}", query
            )
    if fields[0] not in decoded:
        raise ActionError(f"a {struct_type.__name__} needs the field {fields[0]!r}", query)
    # JSON encoders write NaN as null, which must not be read as "no limit".
    nan_values: dict[str, Any] = {key: math.nan for key in ("amount", "limit") if decoded.get(key, 0) is None}
    return struct_type(**decoded | nan_values)
