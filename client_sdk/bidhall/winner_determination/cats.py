"""The file format of the Combinatorial Auction Test Suite (CATS)."""

import io
import os
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from bidhall.errors import RulesError, brief, suggest_name
from bidhall.files import read_limited, reject_utf16
from bidhall.winner_determination.auction import Auction, Bid

MAX_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
MAX_LINE_LENGTH = 2**20
MAX_BIDS = 200_000
MAX_GOODS = 1_000_000
"""The same limit applies separately to dummy goods."""
MIN_PRICE, MAX_PRICE = 1e-100, 1e15
"""A price may also be 0."""
_HEADER_LIMITS = {"goods": MAX_GOODS, "bids": MAX_BIDS, "dummy": MAX_GOODS}


def read_cats(path: str | os.PathLike[str]) -> Auction:
    """Return the auction in the CATS file at `path`. Raise `RulesError` with the line and the cause."""
    return parse_cats(read_limited(Path(path), MAX_BYTES), str(path))


def write_cats(auction: Auction, path: str | os.PathLike[str], comment: str = "") -> None:
    """Write `auction` to `path` as a CATS file that starts with `comment`."""
    Path(path).write_text(format_cats(auction, comment), encoding="utf-8", newline="\n")


def format_cats(auction: Auction, comment: str = "") -> str:
    """Return `auction` as the text of a CATS file that starts with `comment`."""
    lines = [f"% {line}" for line in comment.splitlines()]
    lines += [f"goods {auction.goods}", f"bids {len(auction.bids)}", f"dummy {auction.dummies}", ""]
    for index, bid in enumerate(auction.bids):
        lines.append("\t".join(map(str, (auction.get_bid_id(index), bid.price, *bid.goods, "#"))))
    return "\n".join(lines) + "\n"


def parse_cats(data: bytes | str, name: str = "the CATS file") -> Auction:
    """Return the auction in the CATS text `data`. Raise `RulesError` with `name`, the line and the cause."""
    parser = _CatsParser()
    for line_number, tokens in _iter_line_tokens(data, name):
        try:
            parser.parse_line(line_number, tokens)
        except ValueError as error:
            raise RulesError(f"{name}, line {line_number}: {error}") from None
    if missing_key := parser.find_missing_header_key():
        raise RulesError(f"{name} has no line `{missing_key} N`, so it is not a CATS file")
    if len(parser.bids) < (declared_count := parser.header["bids"]):
        raise RulesError(
            f"{name}, line {parser.line_by_header_key['bids']}: the header declares {declared_count:,} bids, "
            f"but the file ends after {len(parser.bids):,}"
        )
    return parser.build_auction()


def _iter_line_tokens(data: bytes | str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each non-empty line. Only comments may have non-ASCII text."""
    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    reject_utf16(encoded, name)
    stream = io.TextIOWrapper(io.BytesIO(encoded), "utf-8-sig", "replace")
    for line_number, line in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH + 1), ""), 1):
        if line_number > MAX_LINES:
            raise RulesError(f"{name} has more than {MAX_LINES:,} lines")
        if len(line) > MAX_LINE_LENGTH:
            raise RulesError(
                f"{name}, line {line_number}: the line has more than {MAX_LINE_LENGTH:,} characters"
            )
        if tokens := line.partition("%")[0].replace("#", " # ").split():
            yield line_number, tokens


class _CatsParser:
    """The state of a partly parsed file. An invalid line raises `ValueError`."""

    def __init__(self) -> None:
        self.header: dict[str, int] = {}
        self.line_by_header_key: dict[str, int] = {}
        self.bids: list[Bid] = []
        self.line_by_bid_id: dict[int, int] = {}

    def find_missing_header_key(self) -> str | None:
        return next((key for key in ("goods", "bids") if key not in self.header), None)

    def parse_line(self, line_number: int, tokens: list[str]) -> None:
        if tokens[0][0].isalpha():
            self._parse_header_entry(line_number, tokens[0].lower(), tokens[1:])
        elif not self.header and len(tokens) == 3 and tokens[2] == "#":
            self._parse_header_entry(line_number, "goods", tokens[:1])
            self._parse_header_entry(line_number, "bids", tokens[1:2])
        elif tokens[0] == "#":
            raise ValueError("`#` ends a bid; a comment starts with `%`")
        elif missing_key := self.find_missing_header_key():
            raise ValueError(f"the header needs a line `{missing_key} N` before {brief(' '.join(tokens))}")
        else:
            self._parse_bid(line_number, tokens)

    def build_auction(self) -> Auction:
        good_count, ids = self.header["goods"], tuple(self.line_by_bid_id)
        total_good_count = max([good_count, *(bid.goods[-1] + 1 for bid in self.bids)])
        dummy_count = self.header.get("dummy", total_good_count - good_count)
        return Auction(
            good_count, tuple(self.bids), dummy_count, () if ids == tuple(range(len(ids))) else ids
        )

    def _parse_header_entry(self, line_number: int, key: str, values: list[str]) -> None:
        if key == "maximums":
            raise ValueError("`maximums` marks a multi-unit auction; only one unit of each good can be sold")
        if self.bids:
            raise ValueError(f"{brief(key)} is not a bid's id, and the header must precede the bids")
        if key not in _HEADER_LIMITS:
            suggestion = suggest_name(key, _HEADER_LIMITS)
            raise ValueError(f"there is no header key {brief(key)}; {suggestion}, or comment it out with `%`")
        if key in self.header:
            raise ValueError(f"`{key}` was already given on line {self.line_by_header_key[key]}")
        if len(values) != 1:
            raise ValueError(f"`{key}` takes one number, on a line of its own")
        if (count := _parse_integer(values[0], f"the count of `{key}`")) > _HEADER_LIMITS[key]:
            raise ValueError(f"`{key}` is {count:,}; the maximum is {_HEADER_LIMITS[key]:,}")
        self.header[key], self.line_by_header_key[key] = count, line_number

    def _parse_bid(self, line_number: int, tokens: list[str]) -> None:
        if len(self.bids) == self.header["bids"]:
            raise ValueError(f"the header declares {len(self.bids):,} bids, but the file has more")
        if tokens[-1] != "#" or tokens.count("#") > 1:
            raise ValueError("a bid is `id price good ... #`, on a line of its own that ends with the `#`")
        if len(tokens) < 4:
            raise ValueError("a bid needs an id, a price and at least one good before its `#`")
        first_line_number = self.line_by_bid_id.setdefault(_parse_integer(tokens[0], "the id"), line_number)
        if first_line_number != line_number:
            raise ValueError(f"bid {tokens[0]} is already on line {first_line_number}")
        price = _parse_price(tokens[1])
        goods = sorted([_parse_integer(token, "the good") for token in tokens[2:-1]])
        if len(set(goods)) < len(goods):
            duplicate = next(good for good, next_good in pairwise(goods) if good == next_good)
            raise ValueError(f"good {duplicate} is in the bid twice")
        good_limit = self.header["goods"] + self.header["dummy"] if "dummy" in self.header else MAX_GOODS
        if goods[-1] >= good_limit:
            raise ValueError(
                f"there is no good {goods[-1]}; including dummies, the range is 0 to {good_limit - 1}"
            )
        self.bids.append(Bid(price, tuple(goods)))


def _parse_integer(token: str, description: str) -> int:
    if not token.isdecimal() or len(token) > 18:
        raise ValueError(f"{description} is {brief(token)}, not a non-negative integer")
    return int(token)


def _parse_price(token: str) -> float:
    try:
        price = float(token)
    except ValueError:
        raise ValueError(f"the price is {brief(token)}, not a decimal number such as 1234.5") from None
    if price and not MIN_PRICE <= price <= MAX_PRICE:
        raise ValueError(f"the price is {brief(token)}, not 0 or from {MIN_PRICE:g} to {MAX_PRICE:g}")
    return price
