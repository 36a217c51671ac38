"""Detecting that a competition's file was edited from an outdated copy, and would undo a later save."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import CompetitionRow
from bidhall_server.schemas.competition_config import CompetitionConfig, StageConfig

MAX_DIGESTS_PER_SETTING = 20


class SettingHistory(msgspec.Struct):
    """The last change of one setting. It is stored as JSON under these field names."""

    author: str
    changed_at: datetime
    digests: list[str]
    """Of the setting's earlier values."""


def flatten_settings(config: CompetitionConfig, stage_configs: Iterable[StageConfig]) -> dict[str, Any]:
    """Return every setting by its dotted name, such as `rules.days` or `stages.homework.closes`."""
    settings = config.model_dump(mode="json")
    settings |= {f"rules.{key}": value for key, value in settings.pop("rules").items()}
    for stage in stage_configs:
        settings |= {
            f"stages.{stage.name}.{key}": value for key, value in stage.model_dump(mode="json").items()
        }
    return settings


def record_changes(
    transaction: Transaction, row: CompetitionRow, old: dict[str, Any], new: dict[str, Any]
) -> list[str]:
    """Add the changes from the settings `old` to `new` to `row.history`.

    Return a description of each that an outdated copy would explain: one that restores an earlier value, or
    overwrites another author's.
    """
    history = msgspec.convert(row.history or {}, dict[str, SettingHistory])
    conflicts = []
    for key in sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
        earlier = history.get(key)
        if earlier and (earlier.author != transaction.author or _hash_value(new.get(key)) in earlier.digests):
            conflicts.append(f"{key} (saved by {earlier.author} at {earlier.changed_at:%Y-%m-%d %H:%M} UTC)")
        digests = [*(earlier.digests if earlier else ()), _hash_value(old.get(key))]
        history[key] = SettingHistory(transaction.author, transaction.now, digests[-MAX_DIGESTS_PER_SETTING:])
    row.history = msgspec.to_builtins(history)
    return conflicts


def _hash_value(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
