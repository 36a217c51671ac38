"""Parsing and validation of the public rules, and of the auctions that a scenario or an instance fixes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from bidhall.errors import RulesError
from bidhall.files import MAX_SCENARIO_FILES
from bidhall.winner_determination import Auction, Rules, parse_cats
from bidhall_games.base import SECRET_KEYS
from bidhall_games.settings import check_names, convert
from bidhall_theory.winner_determination.generation import resolve_family_name

MAX_BIDS = 20_000
MAX_ENTRIES = 500_000
"""The maximum total size of an auction's bundles, which limits the size of a turn and the LP's time."""


class AuctionSource(Struct, frozen=True, forbid_unknown_fields=True):
    """One round's auction: a family and the seed that generates it, or the name of a scenario file."""

    source: str
    seed: Annotated[int, Meta(ge=0)] = 0


class WinnerDeterminationInstance(Struct, frozen=True, forbid_unknown_fields=True):
    auctions: tuple[AuctionSource, ...] = ()


class WinnerDeterminationSettings(NamedTuple):
    """The validated public and secret rules."""

    rules: Rules
    scenario: Mapping[str, Auction]
    pinned_sources: tuple[AuctionSource, ...]


def parse_settings(settings: Mapping[str, Any]) -> WinnerDeterminationSettings:
    """Validate `settings`. Raise a `RulesError` that names any invalid key."""
    check_names("setting", settings, [*Rules.__struct_fields__, *SECRET_KEYS])
    files = convert(settings.get("scenario", {}), dict[str, str], "scenario")
    scenario = {name: parse_scenario_file(text, name) for name, text in files.items()}
    sources = convert(settings.get("instance", {}), WinnerDeterminationInstance, "instance").auctions
    public_settings = {key: value for key, value in settings.items() if key not in SECRET_KEYS}
    if auction_count := len(sources or scenario):
        public_settings.setdefault("rounds", auction_count)
    rules = convert(public_settings, Rules)
    if rules.goods * rules.bids > MAX_ENTRIES:
        raise RulesError(f"goods times bids is {rules.goods * rules.bids:,}; the maximum is {MAX_ENTRIES:,}")
    if sources and len(sources) != rules.rounds:
        raise RulesError(f"instance.auctions has {len(sources)} entries for {rules.rounds} rounds")
    if scenario:
        check_names("scenario file called", (entry.source for entry in sources), scenario)
    else:
        sources = tuple(replace(entry, source=resolve_family_name(entry.source)) for entry in sources)
    rules = replace(rules, families=tuple(map(resolve_family_name, rules.families)))
    return WinnerDeterminationSettings(rules, scenario, sources)


@lru_cache(MAX_SCENARIO_FILES)  # every game of a stage parses the same files
def parse_scenario_file(text: str, name: str) -> Auction:
    """Return the auction in the CATS `text`, without its bid ids.

    Raise a `RulesError` that starts with `name` if the text is invalid or the game cannot use the auction.
    """
    auction = parse_cats(text, name)
    if not any(bid.price for bid in auction.bids):
        raise RulesError(f"{name} has no bid with a price above 0, so every allocation has a revenue of 0")
    entry_count = sum(len(bid.goods) for bid in auction.bids)
    if len(auction.bids) > MAX_BIDS or entry_count > MAX_ENTRIES:
        raise RulesError(
            f"{name} has {len(auction.bids):,} bids with a total bundle size of {entry_count:,}; "
            f"the maximums for a game are {MAX_BIDS:,} and {MAX_ENTRIES:,}"
        )
    return replace(auction, ids=())
