"""What every kind of stage has in common, and the competition that stages belong to."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import ClassVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall.errors import brief, suggest_name
from bidhall_server.course.scores import NO_DEADLINE, Cancellation, SeatScore, load_cancellations
from bidhall_server.course.submission_index import Submission
from bidhall_server.db.models import GameRow, SeatRow, StageRow, StageState
from bidhall_server.errors import NotFoundError
from bidhall_server.schemas.competition_config import CompetitionConfig, StageConfig


@dataclass(eq=False)
class Competition:
    id: int
    config: CompetitionConfig
    withdrawn_team_ids: set[int] = field(default_factory=set)
    stages: dict[str, "Stage"] = field(default_factory=dict)
    newest_submissions: dict[int, Submission] = field(default_factory=dict)
    """Each team's newest accepted submission, by team id."""
    pending_submissions: list[Submission] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def accepts_submissions(self) -> bool:
        return any(stage.config.is_submitted and stage.state != "closed" for stage in self.stages.values())

    def list_graded_submission_ids(self) -> list[int]:
        """Return each team's newest accepted submission, and every other that a stage has graded."""
        newest_ids = (submission.id for submission in self.newest_submissions.values())
        return sorted(set(newest_ids).union(*(stage.list_submission_ids() for stage in self.stages.values())))

    def get_stage(self, name: str) -> "Stage":
        """Return the stage called `name`. Raise `NotFoundError` if there is none."""
        if (stage := self.stages.get(name.lower())) is None:
            raise NotFoundError(f"{self.name} has no stage {brief(name)}; {suggest_name(name, self.stages)}")
        return stage


@dataclass
class ScoredAttempt:
    """The games of one team that are averaged into one grade."""

    team_id: int
    number: int
    seats: list[tuple[SeatScore, float]]
    """Each finished seat, with what it counts for."""
    is_final: bool
    """Whether none of its games is running or can still be played."""
    credited_at: datetime | None
    forfeited_count: int = 0
    """The number of unplayed games that count 0."""
    late_days: int = 0

    @cached_property
    def mean(self) -> float | None:
        scores = [counted for _, counted in self.seats] + [0.0] * self.forfeited_count
        return fmean(scores) if scores else None


class Stage(ABC):
    """An in-memory snapshot of one stage. `active_team_ids` are the teams that may enter a new stage."""

    has_public_results: ClassVar[bool]
    """Whether anyone but a team and the staff may see that team's games and scores."""
    waits_for_time_bank: ClassVar[bool] = False
    """Whether a silent seat is waited for until its time bank is empty, since it delays no other team."""
    drains_when_closing: ClassVar[bool] = False
    """Whether the stage still plays its queued games after the staff close it."""

    def __init__(
        self, session: Session, row: StageRow, competition: Competition, active_team_ids: Collection[int]
    ) -> None:
        self.id = row.id
        self.competition = competition
        self.config = StageConfig.model_validate(row.config)
        self.competition_config = competition.config
        """The competition's current settings or, for a closed stage, those that it closed with."""
        if row.competition_config is not None:
            self.competition_config = CompetitionConfig.model_validate(row.competition_config)
        self.state: StageState = row.state
        self.pause_reason = row.pause_reason
        self.close_requested = row.close_requested
        self.staff_submission_ids: dict[str, int] = row.staff_submission_ids or {}
        self.is_in_file = row.position is not None
        self.seed = int(row.seed)
        self.occupied_slots: set[str] = set()
        """The slots of running and finished games. Starting a game adds to this set."""
        self.cancellations: dict[str, Cancellation] = {}
        if self.is_in_progress:
            slots = session.scalars(select(GameRow.slot).where(GameRow.stage_id == row.id))
            self.occupied_slots = {slot for slot in slots if slot is not None}
            self.cancellations = load_cancellations(session, row.id)
        team_ids = self._get_team_ids(row, active_team_ids)
        self.team_ids = [team_id for team_id in team_ids if team_id not in competition.withdrawn_team_ids]
        """The teams in the stage. Before it starts, all that could be."""

    def __str__(self) -> str:
        return f"{self.competition.name}/{self.config.name}"

    @property
    def is_in_progress(self) -> bool:
        return self.state not in ("waiting", "closed")

    @property
    def is_ending(self) -> bool:
        """Whether the staff or the server have ended the stage, so that no game will start."""
        return self.state in ("closing", "closed")

    @property
    def starts_games(self) -> bool:
        return self.state == "running" or (self.state == "closing" and self.drains_when_closing)

    @property
    def is_paced(self) -> bool:
        """Whether its submitted games are shown one after another, at `least_turn_time`."""
        return False

    @property
    def house_agents(self) -> list[str]:
        return self.config.house or self.competition_config.house_agents

    @property
    def house_entrants(self) -> Mapping[int, str]:
        """The house agents that have a row in the standings, by a negative id."""
        return {}

    @property
    def closes(self) -> datetime:
        return self.config.closes or NO_DEADLINE

    @cached_property
    def roles(self) -> list[str]:
        return self.competition_config.get_roles()

    @property
    def least_turn_time(self) -> float:
        own_time = self.config.least_turn_time
        return self.competition_config.least_turn_time if own_time is None else own_time

    @property
    def team_count(self) -> int:
        """The number of teams that play, or will."""
        return len(self.team_ids)

    @property
    def standings_team_ids(self) -> Sequence[int]:
        """The teams that have a row in the standings."""
        return self.team_ids

    @property
    def scheduled_game_count(self) -> int | None:
        return None

    @property
    def measure(self) -> str:
        """The name of the quantity that a game counts for."""
        return self.competition_config.game_type.score_name

    def list_submission_ids(self) -> Collection[int]:
        """Return the submissions that the stage grades."""
        return ()

    def get_regrade_seed(self, slot: str) -> int | None:
        """Return the seed that the game in `slot` keeps, if it is being regraded."""
        return self.cancellations[slot].regrade_seed if slot in self.cancellations else None

    def is_finished(self, now: datetime) -> bool:
        """Return whether the stage will start no more games, and so closes once its running ones end."""
        if self.starts_games:
            return not self.has_games_to_start(now)
        return self.state == "closing"

    def get_start_error(self) -> str | None:
        """Return the reason that the stage cannot start, or None if it can."""
        return None

    def get_notice(self, now: datetime) -> str | None:
        """Return why the stage is not progressing at `now`, if it needs the staff's attention."""
        return self.pause_reason

    def get_attempt_number(self, slot: str) -> int | None:
        """Return the attempt that `slot` belongs to, or None if this kind of stage has no attempts."""
        return None

    def get_forfeiting_team_ids(self, attempts: Sequence[ScoredAttempt]) -> list[int]:
        """Return the teams whose grade would count unplayed games as 0, if the stage closed now."""
        return []

    def get_counted_score(self, seat: SeatScore | SeatRow) -> float:
        """Return what a finished seat counts for."""
        floor = self.competition_config.floor
        return floor if seat.absent or seat.score is None else max(seat.score, floor)

    @abstractmethod
    def initialize_row(self, session: Session, row: StageRow) -> None:
        """Write to `row` whatever is fixed when the stage starts."""

    @abstractmethod
    def has_games_to_start(self, now: datetime) -> bool:
        """Return whether any game can start at `now` or later, once the stage is running."""

    @abstractmethod
    def score_attempts(self, seats: Sequence[SeatScore], now: datetime) -> list[ScoredAttempt]:
        """Group `seats` into at least one attempt for each team, as they stand at `now`."""

    @abstractmethod
    def _get_team_ids(self, row: StageRow, active_team_ids: Collection[int]) -> Collection[int]:
        """Return the stage's teams, including withdrawn ones."""
