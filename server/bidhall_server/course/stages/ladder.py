"""A ladder: the newest submissions play each other for weeks, and each is rated by its latest games."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bidhall_server.course.scores import SeatScore
from bidhall_server.course.stages.base import Competition, ScoredAttempt, Stage
from bidhall_server.db.models import GameRow, SeatRow, StageRow, get_current_time

MAX_RATED_GAMES = 100
"""A rating is the mean of at most this many of an entrant's latest games, so it follows a changing field."""
RETENTION_FACTOR = 1.5
"""The ladder keeps this many times the games that its ratings need, since entrants play unequally often."""
PRIORITY_PERIOD = timedelta(hours=24)
"""A team gets priority for one submission in this period."""


@dataclass(eq=False)
class LadderEntrant:
    """A team's newest submission, or a rated house agent. Planning a game updates it."""

    id: int
    """The team's id or, for a house agent, a negative number."""
    submission_id: int | None
    priority_game_count: int
    """The number of games that it still plays before any other entrant's."""
    last_start_time: datetime | None


class LadderStage(Stage):
    """Each entrant plays about `games` games a day. Slots are random, since no game is owed to anyone."""

    has_public_results = True

    def __init__(
        self, session: Session, row: StageRow, competition: Competition, active_team_ids: Collection[int]
    ) -> None:
        super().__init__(session, row, competition, active_team_ids)
        self.entrants = self._load_entrants(session) if self.state == "running" else []

    @property
    def house_agents(self) -> list[str]:
        """The agents for the seats that no entrant fills. The stage's own `house` are entrants instead."""
        return self.competition_config.house_agents

    @property
    def house_entrants(self) -> Mapping[int, str]:
        return {-1 - index: agent for index, agent in enumerate(dict.fromkeys(self.config.house or ()))}

    @property
    def max_stored_games(self) -> int:
        seat_count = (
            RETENTION_FACTOR
            * max(MAX_RATED_GAMES, self.config.games)
            * (self.team_count + len(self.house_entrants))
        )
        entrants_per_game = min(self.competition_config.seat_count, max(1, len(self.entrants)))
        return math.ceil(seat_count / entrants_per_game)

    def initialize_row(self, session: Session, row: StageRow) -> None:
        """Write nothing: a ladder always plays the newest submissions and staff agents."""

    def has_games_to_start(self, now: datetime) -> bool:
        return now < self.closes

    def score_attempts(self, seats: Sequence[SeatScore], now: datetime) -> list[ScoredAttempt]:
        """Return each entrant's latest games. A team's are those of its newest submission that has played."""
        house_ids = {agent: entrant_id for entrant_id, agent in self.house_entrants.items()}
        seats_by_entrant = defaultdict(list)
        for seat in seats:
            if seat.ended:
                seats_by_entrant[seat.team_id or house_ids.get(seat.name)].append(seat)
        attempts = []
        for entrant_id in (*self.team_ids, *self.house_entrants):
            newest_id = max((seat.submission_id or 0 for seat in seats_by_entrant[entrant_id]), default=0)
            rated = [seat for seat in seats_by_entrant[entrant_id] if (seat.submission_id or 0) == newest_id]
            games = [(seat, self.get_counted_score(seat)) for seat in rated[-MAX_RATED_GAMES:]]
            attempts.append(ScoredAttempt(entrant_id, 1, games, is_final=False, credited_at=None))
        return attempts

    def _load_entrants(self, session: Session) -> list[LadderEntrant]:
        columns = (SeatRow.team_id, SeatRow.submission_id, SeatRow.name)
        query = select(*columns, func.count(), func.max(GameRow.started)).join(GameRow).group_by(*columns)
        game_counts: Counter[tuple[int, int | None]] = Counter()
        last_start_times: dict[int, datetime] = {}
        house_ids = {agent: entrant_id for entrant_id, agent in self.house_entrants.items()}
        for team_id, submission_id, name, count, start_time in session.execute(
            query.where(GameRow.stage_id == self.id, GameRow.slot.is_not(None))
        ):
            entrant_id = team_id or house_ids.get(name, 0)
            game_counts[entrant_id, submission_id] += count
            game_counts[entrant_id, 0] += count
            last_start_times[entrant_id] = max(start_time, last_start_times.get(entrant_id, start_time))
        entrants, priority_start = [], get_current_time() - PRIORITY_PERIOD
        for entrant_id in (*self.team_ids, *self.house_entrants):
            submission = self.competition.newest_submissions.get(entrant_id)
            # Priority counts a new submission's own games or, for a newcomer to the ladder, all of its games.
            is_new = (
                submission is not None and submission.has_priority and submission.submitted > priority_start
            )
            played_count = game_counts[entrant_id, submission.id if submission and is_new else 0]
            priority_count = max(0, self.config.games - played_count)
            entrants.append(
                LadderEntrant(
                    entrant_id,
                    submission.id if submission else None,
                    priority_count,
                    last_start_times.get(entrant_id),
                )
            )
        return entrants

    def _get_team_ids(self, row: StageRow, active_team_ids: Collection[int]) -> Collection[int]:
        return [team_id for team_id in active_team_ids if team_id in self.competition.newest_submissions]
