"""Parsing of a rules mapping into the public rules and the pinned markets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from bidhall.auction_design import FAMILIES, Rules
from bidhall.errors import RulesError
from bidhall_games.auction_design.markets import RoundMarket
from bidhall_games.settings import check_names, convert

MAX_ACTIONS = 2000
"""The limit on seats × rounds. A record can store that many auctions of the maximum size."""
MAX_SAMPLES = 3_000_000
"""The limit on rounds × samples per bidder. The server keeps every turn, for agents that reconnect."""


class DesignInstance(Struct, frozen=True, forbid_unknown_fields=True):
    markets: tuple[RoundMarket, ...] = ()


class DesignSettings(NamedTuple):
    """A validated rules mapping."""

    rules: Rules
    pinned: tuple[RoundMarket, ...]


def parse_settings(settings: Mapping[str, Any], seats: int) -> DesignSettings:
    """Validate `settings` for a game with `seats` seats. Raises `RulesError` with the invalid key."""
    check_names("setting", settings, [*Rules.__struct_fields__, "instance"])
    pinned = convert(settings.get("instance", {}), DesignInstance, "instance").markets
    public = {key: value for key, value in settings.items() if key != "instance"}
    if pinned:
        public.setdefault("rounds", len(pinned))
    for key in ("samples", "bidders", "families"):
        if isinstance(public.get(key), int | str):
            public[key] = [public[key]]
    rules = convert(public, Rules)
    check_names("family", rules.families, FAMILIES)
    if pinned and len(pinned) != rules.rounds:
        raise RulesError(f"instance.markets has {len(pinned)} entries for {rules.rounds} rounds")
    if seats * rules.rounds > MAX_ACTIONS:
        raise RulesError(f"seats times rounds is {seats * rules.rounds:,}; the maximum is {MAX_ACTIONS:,}")
    sample_count = rules.rounds * max([market.samples for market in pinned] or rules.samples)
    if sample_count > MAX_SAMPLES:
        raise RulesError(f"rounds times samples is {sample_count:,}; the maximum is {MAX_SAMPLES:,}")
    return DesignSettings(rules, pinned)
