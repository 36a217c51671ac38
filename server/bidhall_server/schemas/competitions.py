"""Requests and responses for competitions and their stages."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Base64Bytes, ConfigDict, Field

from bidhall.files import MAX_SCENARIO_FILES, MAX_SETTINGS_BYTES
from bidhall_games.referee import SEED_BITS
from bidhall_server.db.models import StageState
from bidhall_server.schemas.base import MutationRequest, Names, ReasonRequiredRequest, Schema, TeamName
from bidhall_server.schemas.competition_config import MAX_STAGE_GAMES, ShortText, StageConfig

StageCommand = Literal["start", "pause", "resume", "continue", "abort", "close", "reopen", "regrade"]


class StageResponse(StageConfig):
    """A stage's settings and state. `points` is null without a token."""

    model_config = ConfigDict(use_attribute_docstrings=True)
    state: StageState
    notice: str | None
    """Why the server paused the stage, or what it is waiting for."""
    teams: int
    scheduled: int | None
    """A tournament's number of games, while it is in progress."""
    started: int | None
    """The number of running and finished games, while the stage is in progress."""


class CompetitionResponse(Schema):
    name: str
    title: str
    game: str
    seats: int
    house: list[str]
    deadline: float
    time_bank: float
    floor: float
    private: bool
    practice_quota: int
    time_zone: str | None
    rules: dict[str, Any]
    """Without the secret `instance` and `scenario`."""
    stages: list[StageResponse]


class CompetitionFileRequest(MutationRequest):
    toml: str = Field(max_length=MAX_SETTINGS_BYTES, examples=['name = "ads"'])
    """The text of the competition's file."""
    scenario: dict[ShortText, Base64Bytes] = Field(default={}, max_length=MAX_SCENARIO_FILES)
    """The files that `rules.scenario` names, by name, in base64."""
    version: int | None = None
    """For an update, the version of the file that was edited. A save of an older version is refused."""


class CompetitionFileResponse(Schema):
    toml: str
    version: int


class ScrimmageRequest(MutationRequest):
    games: int = Field(default=1, ge=1, le=MAX_STAGE_GAMES)
    """The number of games for each team."""
    teams: Names | None = None
    """By default, every team whose agent is connected."""
    seed: int | None = Field(default=None, ge=0, le=2**SEED_BITS - 1_000_000)
    """The first game's seed, incremented for each later game. By default each seed is random and secret."""


class TeamRequest(ReasonRequiredRequest):
    team: TeamName


class WithdrawalRequest(TeamRequest):
    withdrawn: bool = True
    """`false` reinstates the team."""


class ExtensionRequest(TeamRequest):
    until: ShortText = Field(examples=["2099-03-01"])
    """A time, in the competition's zone unless it has an offset. A date alone means the end of that day."""


class ExtensionResponse(Schema):
    until: datetime


class AttemptGrantResponse(Schema):
    attempts: int
    """The team's number of attempts, including the used ones."""


class OutlookResponse(Schema):
    teams: int
    games: int
    longest_game_seconds: float
    """The duration if every agent uses all of its time."""
    longest_stage_seconds: float
    connected: list[str]
    missing: list[str]
    notes: list[str]


class StandingResponse(Schema):
    """One team's row. Intervals are at 95%, and need two games. An assignment shows the best attempt."""

    rank: int
    team: str
    house: bool
    """Whether the row is a house agent that a ladder rates for comparison."""
    mean: float | None
    low: float | None
    high: float | None
    adjusted: float | None
    """The mean, adjusted to average luck."""
    adjusted_low: float | None
    adjusted_high: float | None
    raw: float | None
    """The mean of the game's own scores, before any floor or reference."""
    games: int
    absences: int
    missed_turns: int
    clear_of_next: bool
    """Whether the lead over the next team is statistically significant."""
    points: float | None
    """The team's grade, shown to the team itself and to the staff."""
    figures: dict[str, float]


class StandingsResponse(Schema):
    stage: StageResponse
    measure: str
    """The quantity that the means are of."""
    complete: bool
    """Whether this token sees every team's row. If not, it sees at most its own, which is not ranked."""
    rows: list[StandingResponse]


class RatingHistoryResponse(Schema):
    """One entrant's rating in a ladder over time, oldest first."""

    team: str
    house: bool
    times: list[datetime]
    means: list[float]
