"""The settings of a competition's file. They are stored as JSON under these field names."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from bidhall.errors import brief
from bidhall.plugins import DEFAULT_GAME
from bidhall.timing import DEFAULT_DEADLINE, Clock
from bidhall_games import GameType, get_game_type
from bidhall_games.base import SECRET_KEYS
from bidhall_server.errors import RequestError

MAX_STAGE_GAMES = 1000
MAX_TOURNAMENT_TEAMS = 400
MAX_ATTEMPTS = 100
STAFF_AGENT_PREFIX = "staff:"
"""What marks a `house` or `reference` agent as one that an instructor has uploaded."""
SCORING_KEYS = {"seats", "house", "floor", "rules"}
"""The competition's settings that decide a score, and so cannot change while a stage is in progress."""

StageKind = Literal["scrimmage", "assignment", "qualifying", "final", "ladder"]
Slug = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,47}$")]
ShortText = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
HouseAgents = Annotated[
    list[ShortText],
    Field(min_length=1, max_length=16),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
TurnSeconds = Annotated[float, Field(ge=0, le=60)]
CurvePoint = Annotated[list[float], Field(min_length=2, max_length=2)]

_KIND_OF_KEY = {
    "reference": "assignment",
    "attempts": "assignment",
    "late_days": "assignment",
    "late_penalty": "assignment",
    "top": "final",
    "after": "final",
}
"""The stage settings that only one kind of stage accepts."""
_REQUIRED_KEY_EXAMPLES = {"reference": 'reference = "starter"', "top": "top = 8"}


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CompetitionConfig(StrictModel):
    """The settings for every game of a competition. Durations are in seconds."""

    name: Slug
    title: ShortText = ""
    game: ShortText = DEFAULT_GAME
    seats: int | None = None
    deadline: float = Field(DEFAULT_DEADLINE, ge=0.05, le=3600)
    time_bank: float | None = Field(default=None, ge=0, le=1e6)
    least_turn_time: TurnSeconds = 0
    house: HouseAgents | None = None
    grace: float = Field(60, ge=0, le=86400)
    floor: float = Field(0, ge=-1e12, le=1e12)
    private: bool = False
    live_scores: bool = True
    practice_quota: int = Field(40, ge=0, le=1000)
    time_zone: ShortText | None = None
    rules: dict[str, Any] = {}

    @property
    def game_type(self) -> GameType[Any]:
        return get_game_type(self.game)

    @property
    def seat_count(self) -> int:
        return self.game_type.usual_seats if self.seats is None else self.seats

    @property
    def house_agents(self) -> list[str]:
        return self.house or [self.game_type.filler]

    @property
    def public_rules(self) -> dict[str, Any]:
        """The rules without the secret `scenario` and `instance`."""
        return {key: value for key, value in self.rules.items() if key not in SECRET_KEYS}

    def has_secret_in_common(self, other: "CompetitionConfig") -> bool:
        """Return whether `other` has the same `scenario` or the same `instance`."""
        return any(key in self.rules and self.rules[key] == other.rules.get(key) for key in SECRET_KEYS)

    def parse_rules(self, *, with_secrets: bool = True) -> Any:
        return self.game_type.parse_rules(self.rules if with_secrets else self.public_rules, self.seat_count)

    def get_roles(self, *, with_secrets: bool = True) -> list[str]:
        return list(self.game_type.roles(self.parse_rules(with_secrets=with_secrets), self.seat_count))

    def create_clock(self) -> Clock:
        return Clock.from_settings(self.deadline, self.time_bank)


class StageConfig(StrictModel):
    """The settings of one stage. `games` is per team, and `points` maps mean scores to grades."""

    name: Slug
    kind: StageKind
    agents: Literal["connected", "submitted"] = "connected"
    games: int = Field(ge=1, le=MAX_STAGE_GAMES)
    attempts: int | None = Field(default=None, ge=1, le=MAX_ATTEMPTS)
    opens: AwareDatetime | None = None
    closes: AwareDatetime | None = None
    late_days: int | None = Field(default=None, ge=1, le=365)
    late_penalty: float | None = Field(default=None, ge=0, le=100)
    house: HouseAgents | None = None
    least_turn_time: TurnSeconds | None = None
    reference: ShortText | None = None
    top: int | None = Field(default=None, ge=2, le=MAX_TOURNAMENT_TEAMS)
    after: Slug | None = None
    points: Annotated[list[CurvePoint], Field(min_length=2, max_length=100)] | None = None

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValueError(f"`closes` ({self.closes}) must be later than `opens` ({self.opens})")
        for key, kind in _KIND_OF_KEY.items():
            if self.kind != kind and getattr(self, key) is not None:
                raise ValueError(f"`{key}` is only valid with kind = {kind!r}, not {self.kind!r}")
            if self.kind == kind and getattr(self, key) is None and key in _REQUIRED_KEY_EXAMPLES:
                raise ValueError(f"kind = {kind!r} requires `{key}`, e.g. {_REQUIRED_KEY_EXAMPLES[key]}")
        if (self.late_days is None) != (self.late_penalty is None) or (self.late_days and not self.closes):
            raise ValueError(
                "a late period requires `closes`, `late_days` and `late_penalty` (in percent for each day), "
                "e.g. late_days = 3 and late_penalty = 10"
            )
        if self.kind == "ladder" and not self.is_submitted:
            raise ValueError("a ladder plays submissions; remove `agents`")
        if self.points and not self.is_ranked:
            raise ValueError(f"a {self.kind} is ungraded; remove `points`")
        if self.points and not (np.diff(self.points, axis=0) >= (np.finfo(float).tiny, 0)).all():
            raise ValueError("`points` lists [score, points] pairs with both rising: [[0, 0], [100, 90]]")
        return self

    @property
    def is_ranked(self) -> bool:
        return self.kind not in ("scrimmage", "ladder")

    @property
    def is_submitted(self) -> bool:
        return self.agents == "submitted"

    def accepts_key(self, key: str) -> bool:
        """Return whether this kind of stage has the setting `key`."""
        return _KIND_OF_KEY.get(key, self.kind) == self.kind

    def get_points(self, mean_score: float, late_days: int = 0) -> float | None:
        """Interpolate `points` at `mean_score`, less the penalty for `late_days`. None if ungraded."""
        if not self.points:
            return None
        factor = max(0.0, 1 - late_days * (self.late_penalty or 0) / 100)
        return round(factor * float(np.interp(mean_score, *np.transpose(self.points))), 2)


def list_staff_agent_names(agents: Iterable[str | None]) -> list[str]:
    """Return the names of the staff agents among the `house` and `reference` values `agents`."""
    return [
        agent.removeprefix(STAFF_AGENT_PREFIX)
        for agent in agents
        if agent and agent.startswith(STAFF_AGENT_PREFIX)
    ]


def count_ranked_games(stages: Iterable[StageConfig]) -> int:
    """Return the most ranked games that one team can play in `stages`."""
    return sum(stage.games * (stage.attempts or 1) for stage in stages if stage.is_ranked)


def get_changed_keys(old: BaseModel, new: BaseModel) -> set[str]:
    """Return the fields whose values differ, ignoring another spelling of the same time or value."""
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    return {key for key in after if before[key] != after[key] and getattr(old, key) != getattr(new, key)}


def parse_datetime(value: object, time_zone: str | None, *, end_of_day: bool) -> datetime:
    """Convert a date, a datetime or ISO text to an aware datetime, by default in `time_zone`.

    A date alone means the start of that day, or its end if `end_of_day` is set.
    """
    parsed = _parse_iso_text(value.strip()) if isinstance(value, str) else value
    if not isinstance(parsed, date) or not 2000 <= parsed.year <= 2200:
        raise RequestError(
            f"{brief(str(value))} is not a valid time; write the year first, e.g. 2027-02-01 17:00:00 "
            "or a date alone"
        )
    if not isinstance(parsed, datetime):
        parsed = datetime.combine(parsed + timedelta(days=end_of_day), time())
    if parsed.tzinfo:
        return parsed
    if time_zone is None:
        raise RequestError(
            f'datetime {parsed} has no UTC offset and time_zone is not set; set it, e.g. "Europe/Paris"'
        )
    local = parsed.replace(tzinfo=ZoneInfo(time_zone))
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise RequestError(
            f"the clocks change at {parsed} in {time_zone}; add its UTC offset, e.g. {local.isoformat()}"
        )
    return local


def _parse_iso_text(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if len(text) <= len("2027-02-01") else datetime.fromisoformat(text)
    except ValueError:
        return None
