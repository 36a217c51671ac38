"""Parsing of a rules mapping into the public rules, the pinned instance values and an optional bid log."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from bidhall.errors import RulesError
from bidhall.pacing import Rules
from bidhall.pacing.rules import MAX_AUCTIONS, MAX_PRICE
from bidhall_games.base import SECRET_KEYS
from bidhall_games.settings import check_names, convert

DEFAULT_BUDGET_SHARE = 1 / 16
_DEFAULT_RULES = Rules(budget=1)

StructT = TypeVar("StructT", bound=Struct)


class BidLog(Struct, frozen=True):
    """A bid log, as stored in the rule `scenario`. Each list has one entry per auction, in order."""

    clicks: list[Annotated[int, Meta(ge=0, le=1)]]
    prices: Annotated[
        list[Annotated[float, Meta(ge=0, le=MAX_PRICE)]], Meta(min_length=1, max_length=MAX_AUCTIONS)
    ]
    click_rates: list[Annotated[float, Meta(ge=0, le=1)]]
    first_day: Annotated[int, Meta(ge=0)] = 0
    """The index of this log's first day in the original log. A record stores only the day that was played."""


class PacingInstance(Struct, frozen=True):
    """The pinned hidden values: `volume` and `price_level` for a generated day, `day` for a log."""

    volume: Annotated[float, Meta(ge=0, le=2)] | None = None
    """The day's auction count, as a multiple of a typical day's."""
    price_level: Annotated[float, Meta(ge=0.5, le=1.5)] | None = None
    """The day's mean price, as a multiple of a typical day's."""
    day: Annotated[int, Meta(ge=0)] | None = None


class PacingSettings(NamedTuple):
    """A validated rules mapping."""

    rules: Rules
    pinned: PacingInstance
    log: BidLog | None

    @property
    def day_count(self) -> int:
        """The number of complete days in the log, or 0 without a log."""
        return len(self.log.prices) // self.rules.auctions if self.log else 0


def parse_settings(mapping: Mapping[str, Any]) -> PacingSettings:
    """Validate `mapping` and fill in its defaults. Raises `RulesError` with the invalid key."""
    check_names("setting", mapping, [*Rules.__struct_fields__, *SECRET_KEYS])
    log = _parse_struct(mapping["scenario"], BidLog, "scenario") if "scenario" in mapping else None
    public = {key: value for key, value in mapping.items() if key not in SECRET_KEYS}
    rules = convert({"budget": 1} | (_get_log_defaults(log) if log else {}) | public, Rules)
    if "budget" not in public:
        rules = msgspec.structs.replace(
            rules, budget=DEFAULT_BUDGET_SHARE * rules.auctions * rules.mean_price
        )
    settings = PacingSettings(
        rules, _parse_struct(mapping.get("instance", {}), PacingInstance, "instance"), log
    )
    _validate_day_source(settings)
    return settings


def _get_log_defaults(log: BidLog) -> dict[str, Any]:
    """Return the defaults that `log` implies: the statistics that a campaign would know from earlier days."""
    count = len(log.prices)
    if not count == len(log.clicks) == len(log.click_rates):
        raise RulesError(
            "scenario: clicks, prices and click_rates must have the same length, "
            f"not {len(log.clicks):,}, {count:,} and {len(log.click_rates):,}"
        )
    means = {"mean_price": sum(log.prices) / count, "click_rate": sum(log.click_rates) / count}
    if not all(means.values()):
        raise RulesError("scenario: all of the log's prices, or all of its click rates, are 0")
    return {"auctions": min(count, _DEFAULT_RULES.auctions)} | {
        key: float(f"{mean:.3g}") for key, mean in means.items()
    }


def _validate_day_source(settings: PacingSettings) -> None:
    """Raise `RulesError` if the pinned values or `auctions` in `settings` conflict with its log."""
    rules, pinned, log = settings
    if log is None:
        if pinned.day is not None:
            raise RulesError("instance.day selects a day of a bid log, but there is no scenario")
    elif not settings.day_count:
        raise RulesError(f"auctions is {rules.auctions:,} per day, but the log has only {len(log.prices):,}")
    elif (pinned.volume, pinned.price_level) != (None, None):
        raise RulesError("instance.volume and instance.price_level are for generated days, not for a bid log")
    elif pinned.day is not None and pinned.day >= settings.day_count:
        raise RulesError(f"instance.day is {pinned.day}, but the log has days 0 to {settings.day_count - 1}")


def _parse_struct(value: Any, struct_type: type[StructT], name: str) -> StructT:
    if isinstance(value, Mapping):
        check_names(f"key of {name}", value, struct_type.__struct_fields__)
    return convert(value, struct_type, name)
