"""An assignment whose attempts are submissions, which the course's workers play."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall_server.course.scores import NO_DEADLINE, SeatScore
from bidhall_server.course.stages.assignment import AssignmentStage
from bidhall_server.course.stages.base import Competition, ScoredAttempt
from bidhall_server.db.models import AttemptAllowanceRow, StageRow, SubmissionRow, SubmittedAttemptRow

MAX_VALIDATION_DELAY = timedelta(minutes=15)
"""A longer wait for a validation is reported in the stage's notice."""


@dataclass(frozen=True)
class SubmittedAttempt:
    team_id: int
    index: int
    submission_id: int
    submitted: datetime


class SubmittedAssignmentStage(AssignmentStage):
    """An attempt exists from when its submission is accepted, and is then played whatever the time.

    A team's *cutoffs* are its due time and the end of its late period, or the time at which the staff closed
    the stage. At each, its newest accepted submission is *collected*: graded, if it has not been.
    """

    drains_when_closing = True

    def __init__(
        self, session: Session, row: StageRow, competition: Competition, active_team_ids: Collection[int]
    ) -> None:
        super().__init__(session, row, competition, active_team_ids)
        self._close_requested = row.close_requested or NO_DEADLINE
        allowances = select(AttemptAllowanceRow.team_id, AttemptAllowanceRow.collected_until)
        self._collected_until = dict(
            session.execute(allowances.where(AttemptAllowanceRow.stage_id == row.id)).all()
        )
        attempts = (
            select(
                SubmittedAttemptRow.team_id,
                SubmittedAttemptRow.attempt_index,
                SubmissionRow.id,
                SubmissionRow.submitted,
            )
            .join(SubmissionRow)
            .where(SubmittedAttemptRow.stage_id == row.id)
            .order_by(SubmittedAttemptRow.attempt_index)
        )
        self.attempts: dict[int, list[SubmittedAttempt]] = {}
        """By team id."""
        for values in session.execute(attempts):
            self.attempts.setdefault(values.team_id, []).append(SubmittedAttempt(*values))

    def list_submission_ids(self) -> Collection[int]:
        return [attempt.submission_id for attempts in self.attempts.values() for attempt in attempts]

    def count_started_attempts(self, team_id: int) -> int:
        return len(self.attempts.get(team_id, ()))

    def count_used_attempts(self, seats: Sequence[SeatScore]) -> Counter[int]:
        counts = Counter({team_id: len(attempts) for team_id, attempts in self.attempts.items()})
        return counts + Counter(self.inherited_attempts)

    def has_attempt_left(self, team_id: int, reserved_count: int = 0) -> bool:
        """Return whether the team may make another attempt, beside `reserved_count` that it has requested."""
        next_index = self.count_started_attempts(team_id) + reserved_count
        return self.to_attempt_number(team_id, next_index) <= self.get_attempt_limit(team_id)

    def find_playable_attempt(self, team_id: int, now: datetime) -> int | None:
        pending = self.competition.pending_submissions
        reserved_count = sum(each.team_id == team_id and each.assignment_id == self.id for each in pending)
        is_open = now < self.get_team_deadline(team_id) and self.has_attempt_left(team_id, reserved_count)
        return self.count_started_attempts(team_id) + reserved_count if is_open else None

    def get_attempt_deadline(self, team_id: int, attempt_index: int) -> datetime:
        return self.get_team_deadline(team_id)

    def iter_due_cutoffs(self, now: datetime) -> Iterator[tuple[int, datetime]]:
        """Yield each team whose newest submission can be collected at `now`, with the cutoff that applies."""
        for team_id in self.team_ids:
            cutoff = self._get_next_cutoff(team_id)
            if cutoff is not None and cutoff <= now and not self._is_validating(team_id, cutoff):
                yield team_id, cutoff

    def iter_queued_games(self) -> Iterator[tuple[SubmittedAttempt, int, str]]:
        """Yield the attempt, offset and slot of each game left to start, oldest attempt first."""
        return (game for game in self._queued_games if game[2] not in self.occupied_slots)

    def has_games_to_start(self, now: datetime) -> bool:
        return (
            now < min(self.last_deadline, self._close_requested)
            or any(self._get_next_cutoff(team_id) for team_id in self.team_ids)
            or any(self.iter_queued_games())
        )

    def get_notice(self, now: datetime) -> str | None:
        pending = self.competition.pending_submissions
        if self.starts_games and any(now - each.submitted > MAX_VALIDATION_DELAY for each in pending):
            return "Validations are delayed, and submissions keep their times. See the server's log."
        return super().get_notice(now)

    def get_forfeiting_team_ids(self, attempts: Sequence[ScoredAttempt]) -> list[int]:
        submitters = {
            *self.competition.newest_submissions,
            *(each.team_id for each in self.competition.pending_submissions),
        }
        return [team_id for team_id in super().get_forfeiting_team_ids(attempts) if team_id not in submitters]

    def score_team_attempts(
        self, team_ids: Collection[int], seats: Sequence[SeatScore], now: datetime
    ) -> list[ScoredAttempt]:
        finished = defaultdict(list)
        for seat in seats:
            if seat.ended:
                finished[self._parse_slot(seat.slot)].append((seat, self.get_counted_score(seat)))
        scored = []
        for team_id in sorted(team_ids):
            if team_id not in self.attempts:
                is_final = self._get_next_cutoff(team_id) is None
                scored.append(
                    ScoredAttempt(team_id, 1, [], is_final, None, self.config.games if is_final else 0)
                )
            for attempt in self.attempts.get(team_id, ()):
                games = finished[team_id, attempt.index]
                scored.append(
                    ScoredAttempt(
                        team_id,
                        self.to_attempt_number(team_id, attempt.index),
                        games,
                        is_final=len(games) == self.config.games,
                        credited_at=max(attempt.submitted, self.config.opens or attempt.submitted),
                        late_days=self.count_late_days(team_id, attempt.submitted),
                    )
                )
        return scored

    @cached_property
    def _queued_games(self) -> list[tuple[SubmittedAttempt, int, str]]:
        attempts = (attempt for team_id in self.team_ids for attempt in self.attempts.get(team_id, ()))
        return [
            (attempt, offset, slot)
            for attempt in sorted(attempts, key=lambda attempt: attempt.submitted)
            for offset, slot in self.get_free_slots(attempt.team_id, attempt.index).items()
        ]

    def _get_next_cutoff(self, team_id: int) -> datetime | None:
        """Return the team's first cutoff at which it has not been collected, or None if there is none."""
        collected_until = self._collected_until.get(team_id)
        for deadline in (self.get_due_time(team_id), self.get_team_deadline(team_id)):
            cutoff = min(deadline, self._close_requested)
            if collected_until is None or collected_until < cutoff:
                return cutoff
        return None

    def _is_validating(self, team_id: int, cutoff: datetime) -> bool:
        pending = self.competition.pending_submissions
        return any(each.team_id == team_id and each.submitted <= cutoff for each in pending)

    def _get_team_ids(self, row: StageRow, active_team_ids: Collection[int]) -> Collection[int]:
        # A team with no students left stays if it has submitted, since its former members keep its points.
        return sorted({*active_team_ids, *self.competition.newest_submissions})
