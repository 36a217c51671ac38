"""Tournaments: a fixed set of teams plays a balanced schedule against each other."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property

import msgspec
from sqlalchemy.orm import Session

from bidhall.timing import FREE_SECONDS
from bidhall_games.schedule import Match, count_rounds, create_schedule
from bidhall_server.course.scores import SeatScore, load_frozen_results
from bidhall_server.course.stages.base import Competition, ScoredAttempt, Stage
from bidhall_server.db.models import StageRow
from bidhall_server.schemas.competition_config import MAX_TOURNAMENT_TEAMS

MAX_SCHEDULED_SEATS = 50_000
"""The limit on a tournament's number of teams times its games per team."""


class Pairing(msgspec.Struct, frozen=True, array_like=True):
    """One game of a schedule. It is stored as an array in this field order."""

    team_ids: list[int | None]
    """One for each seat, with None for a house agent."""
    roles: list[str]
    seed: str | None = None


def get_size_error(team_count: int, games_per_team: int) -> str | None:
    """Return the reason that a tournament of this size is not allowed, or None if it is."""
    if not 1 <= team_count <= MAX_TOURNAMENT_TEAMS:
        return f"it has {team_count} teams, and a tournament takes 1 to {MAX_TOURNAMENT_TEAMS}"
    if team_count * games_per_team > MAX_SCHEDULED_SEATS:
        return f"{team_count} teams can have at most {MAX_SCHEDULED_SEATS // team_count} games each"
    return None


def serialize_schedule(
    team_ids: Sequence[int], matches: Sequence[Match], first_seed: int | None = None
) -> list[object]:
    """Convert `matches`, whose entrants index `team_ids`, to the JSON form of a list of `Pairing`."""
    pairings = [
        Pairing(
            [None if entrant is None else team_ids[entrant] for entrant in match.entrants],
            list(match.roles),
            None if first_seed is None else str(first_seed + index),
        )
        for index, match in enumerate(matches)
    ]
    return list(msgspec.to_builtins(pairings))


class TournamentStage(Stage):
    """A ranked tournament of all teams. A slot is an index into `schedule`."""

    has_public_results = True

    def __init__(
        self, session: Session, row: StageRow, competition: Competition, active_team_ids: Collection[int]
    ) -> None:
        super().__init__(session, row, competition, active_team_ids)
        self.schedule = msgspec.convert(row.schedule or [], list[Pairing]) if self.is_in_progress else []
        self.submission_ids = {int(team_id): value for team_id, value in (row.submission_ids or {}).items()}
        """In a submitted tournament, each team's submission, by team id."""
        skipped_team_ids = set(row.skipped_team_ids or ())
        self.expected_team_ids = {t for t in self.team_ids if t in active_team_ids} - skipped_team_ids
        """The teams that can still connect, less those that the staff have continued without."""

    @property
    def is_paced(self) -> bool:
        return self.config.is_submitted and self.least_turn_time > 0

    @property
    def scheduled_game_count(self) -> int | None:
        return len(self.schedule) if self.is_in_progress else None

    @cached_property
    def affects_grades(self) -> bool:
        """Whether the stage has `points`, or selects the teams of a stage that affects grades."""
        return bool(self.config.points) or any(
            isinstance(stage, TournamentStage) and stage.affects_grades
            for stage in self.competition.stages.values()
            if stage.config.after == self.config.name
        )

    def list_submission_ids(self) -> Collection[int]:
        return self.submission_ids.values()

    def get_start_error(self) -> str | None:
        if self.config.is_submitted:
            opens = self.config.opens
            if opens and any(each.submitted <= opens for each in self.competition.pending_submissions):
                return "submissions from before `opens` are still being validated"
            if self.competition.newest_submissions.keys().isdisjoint(self.team_ids):
                return "no team has an accepted submission"
        return get_size_error(self.team_count, self.config.games)

    def get_notice(self, now: datetime) -> str | None:
        free_slots = self.cancellations.keys() - self.occupied_slots
        slots = [slot for slot in free_slots if self.get_required_team_ids(slot, now)]
        if self.state != "running" or not slots:
            return self.pause_reason
        return (
            f"Cancelled games ({len(slots)}) are played again when their teams are connected. "
            "The staff can continue without those teams."
        )

    def draw_schedule(self, team_count: int) -> list[Match]:
        """Return the schedule that the stage has, or would have, with `team_count` teams."""
        seat_count = self.competition_config.seat_count
        return create_schedule(team_count, seat_count, self.config.games, self.roles, self.seed)

    def estimate_longest_seconds(self, matches: Sequence[Match], max_games: int) -> tuple[float, float]:
        """Return the longest duration of one game, and of all `matches` with `max_games` at a time."""
        config, clock = self.competition_config, self.competition_config.create_clock()
        turn_count = config.game_type.length(config.parse_rules())
        game_seconds = min(
            turn_count * max(clock.deadline, self.least_turn_time),
            turn_count * max(FREE_SECONDS, self.least_turn_time) + config.seat_count * clock.bank,
        )
        round_count = max(count_rounds(matches), math.ceil(len(matches) / max_games))
        return game_seconds, config.grace + game_seconds * round_count

    def iter_playable_games(self, now: datetime) -> Iterator[tuple[str, Pairing]]:
        """Yield the slot and pairing of each game left to start. After `closes`, only cancelled ones are."""
        is_open = now < self.closes
        for index, pairing in enumerate(self.schedule):
            slot = str(index)
            if slot not in self.occupied_slots and (is_open or self._can_replay(slot, now)):
                yield slot, pairing

    def get_required_team_ids(self, slot: str, now: datetime) -> set[int]:
        """Return the teams that the game in `slot` waits for beyond `grace`, because it was cancelled."""
        if self.config.is_submitted or not self._can_replay(slot, now) or not self.affects_grades:
            return set()
        return self.cancellations[slot].team_ids & self.expected_team_ids

    def initialize_row(self, session: Session, row: StageRow) -> None:
        team_ids = self._select_teams(session)
        row.team_ids = team_ids
        if self.config.is_submitted:
            newest = self.competition.newest_submissions
            row.submission_ids = {
                str(team_id): newest[team_id].id for team_id in team_ids if team_id in newest
            }
        row.schedule = serialize_schedule(team_ids, self.draw_schedule(len(team_ids))) if team_ids else []

    def has_games_to_start(self, now: datetime) -> bool:
        if now < self.closes:
            return len(self.occupied_slots) < len(self.schedule)
        return any(self._can_replay(slot, now) for slot in self.cancellations.keys() - self.occupied_slots)

    def score_attempts(self, seats: Sequence[SeatScore], now: datetime) -> list[ScoredAttempt]:
        finished: dict[int | None, list[tuple[SeatScore, float]]] = defaultdict(list)
        unfinished_team_ids = {seat.team_id for seat in seats if not seat.ended}
        for seat in seats:
            if seat.ended and not seat.excused:
                finished[seat.team_id].append((seat, self.get_counted_score(seat)))
        if not self.is_ending:
            unfinished_team_ids.update(*(pairing.team_ids for _, pairing in self.iter_playable_games(now)))
        start_time = min((seat.started for seat in seats), default=None)
        return [
            ScoredAttempt(team_id, 1, finished[team_id], team_id not in unfinished_team_ids, start_time)
            for team_id in self.team_ids
        ]

    def _can_replay(self, slot: str, now: datetime) -> bool:
        return slot in self.cancellations and now < self.cancellations[slot].replay_deadline

    def _select_teams(self, session: Session) -> list[int]:
        return self.team_ids

    def _get_team_ids(self, row: StageRow, active_team_ids: Collection[int]) -> Collection[int]:
        return active_team_ids if row.team_ids is None else row.team_ids


class ScrimmageStage(TournamentStage):
    """An unranked tournament. No grade depends on it, so it replays no cancelled game after `closes`."""

    def _can_replay(self, slot: str, now: datetime) -> bool:
        return False


class FinalStage(TournamentStage):
    """A tournament of the `top` teams of the stage `after`."""

    @property
    def team_count(self) -> int:
        return min(len(self.team_ids), self.config.top or 0)

    @property
    def standings_team_ids(self) -> Sequence[int]:
        return [] if self.state == "waiting" else self.team_ids

    def get_start_error(self) -> str | None:
        if self._get_qualifying_stage().state != "closed":
            return f"it takes its teams from {self.config.after}, which has not closed"
        return super().get_start_error()

    def _get_qualifying_stage(self) -> Stage:
        return self.competition.get_stage(str(self.config.after))

    def _select_teams(self, session: Session) -> list[int]:
        results = load_frozen_results(session, self._get_qualifying_stage().id)
        ranked = [int(row.entrant) for row in results.standings if row.games] if results else []
        eligible = set(self.team_ids)
        return [team_id for team_id in ranked if team_id in eligible][: self.config.top]
