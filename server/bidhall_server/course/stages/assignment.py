"""An assignment: each team plays attempts against house agents, and its best attempt counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from bidhall_server.course.scores import SeatScore
from bidhall_server.course.stages.base import Competition, ScoredAttempt, Stage
from bidhall_server.db.models import AttemptAllowanceRow, ExtensionRow, SeatRow, StageRow

MAX_PERCENTAGE = 200.0
"""The most that one game counts for, so that one bad game of the reference cannot decide a grade."""


def get_percentage(score: float, reference: float, floor: float) -> float:
    """Return `score` as a percentage of `reference`, both measured from `floor`."""
    if reference <= floor:
        return MAX_PERCENTAGE if score > floor else 100.0
    return min(MAX_PERCENTAGE, 100 * (max(score, floor) - floor) / (reference - floor))


class AssignmentStage(Stage):
    """A slot is "TEAM_ID:N", where N counts the team's games through all of its attempts.

    An attempt's index counts the team's own attempts from 0. Its number, which users see, counts from 1 and
    includes the attempts that the team inherited from its members' earlier teams.
    """

    has_public_results = False
    waits_for_time_bank = True

    def __init__(
        self, session: Session, row: StageRow, competition: Competition, active_team_ids: Collection[int]
    ) -> None:
        super().__init__(session, row, competition, active_team_ids)
        extensions = session.scalars(select(ExtensionRow).where(ExtensionRow.stage_id == row.id))
        self.extensions = {extension.team_id: extension.until for extension in extensions}
        allowances = session.scalars(
            select(AttemptAllowanceRow).where(AttemptAllowanceRow.stage_id == row.id)
        ).all()
        self.inherited_attempts = {allowance.team_id: allowance.inherited for allowance in allowances}
        self.granted_attempts = {allowance.team_id: allowance.granted for allowance in allowances}
        self._replay_deadlines: dict[tuple[int, int], datetime] = {}
        for slot, cancellation in self.cancellations.items():
            key, deadline = self._parse_slot(slot), cancellation.replay_deadline
            self._replay_deadlines[key] = max(deadline, self._replay_deadlines.get(key, deadline))

    @property
    def measure(self) -> str:
        return f"% of {self.config.reference}'s score"

    @property
    def last_deadline(self) -> datetime:
        """The end of the last team's window."""
        return max([self.closes, *self.extensions.values()]) + self._late_period

    @property
    def _late_period(self) -> timedelta:
        return timedelta(days=self.config.late_days or 0)

    def get_attempt_number(self, slot: str) -> int:
        return self.to_attempt_number(*self._parse_slot(slot))

    def to_attempt_number(self, team_id: int, attempt_index: int) -> int:
        return self.inherited_attempts.get(team_id, 0) + attempt_index + 1

    def to_attempt_index(self, team_id: int, attempt_number: int) -> int:
        return attempt_number - 1 - self.inherited_attempts.get(team_id, 0)

    def get_attempt_limit(self, team_id: int) -> int:
        """Return the number of attempts that the team may make, including the used ones."""
        return (self.config.attempts or 1) + self.granted_attempts.get(team_id, 0)

    def get_due_time(self, team_id: int) -> datetime:
        """Return until when the team's work is on time, with any extension."""
        return max(self.closes, self.extensions.get(team_id, self.closes))

    def get_team_deadline(self, team_id: int) -> datetime:
        """Return the end of the team's window, with any late period."""
        return self.get_due_time(team_id) + self._late_period

    def count_late_days(self, team_id: int, time: datetime) -> int:
        """Return the number of started days by which work at `time` is late."""
        days = math.ceil((time - self.get_due_time(team_id)) / timedelta(days=1))
        return min(max(0, days), self.config.late_days or 0)

    def get_attempt_deadline(self, team_id: int, attempt_index: int) -> datetime:
        """Return until when an attempt can be played. A cancelled game extends that."""
        deadline = self.get_team_deadline(team_id)
        return max(deadline, self._replay_deadlines.get((team_id, attempt_index), deadline))

    def get_slots(self, team_id: int, attempt_index: int) -> list[str]:
        first_game = attempt_index * self.config.games
        return [f"{team_id}:{first_game + offset}" for offset in range(self.config.games)]

    def get_free_slots(self, team_id: int, attempt_index: int) -> dict[int, str]:
        """Return the attempt's slots that have no running or finished game, by their offset in it."""
        slots = enumerate(self.get_slots(team_id, attempt_index))
        return {offset: slot for offset, slot in slots if slot not in self.occupied_slots}

    def count_started_attempts(self, team_id: int) -> int:
        """Count the team's own attempts that have any game, including a cancelled one."""
        count = 0
        while (team_id, count) in self._replay_deadlines or not self.occupied_slots.isdisjoint(
            self.get_slots(team_id, count)
        ):
            count += 1
        return count

    def count_used_attempts(self, seats: Sequence[SeatScore]) -> Counter[int]:
        """Count each team's inherited and complete attempts. A partial one earns its members no credit."""
        game_counts = Counter(self._parse_slot(seat.slot) for seat in seats if seat.ended)
        complete = Counter(
            team_id for (team_id, _), count in game_counts.items() if count == self.config.games
        )
        return complete + Counter(self.inherited_attempts)

    def find_playable_attempt(self, team_id: int, now: datetime) -> int | None:
        """Return the index of the team's first unfinished attempt, else of a new one, else None."""
        started_count = self.count_started_attempts(team_id)
        can_start = self.to_attempt_number(team_id, started_count) <= self.get_attempt_limit(team_id)
        indexes = range(started_count + can_start)
        return next((index for index in indexes if self._can_play(team_id, index, now)), None)

    def get_play_error(self, team_id: int, attempt_index: int, now: datetime) -> str | None:
        """Return the reason that no further game of an attempt can start, or None if one can."""
        if self.state == "waiting":
            opens = f"; it opens at {self.config.opens.isoformat()}" if self.config.opens else ""
            return f"the assignment {self} has not opened{opens}"
        if self.is_ending:
            return f"the assignment {self} is closed"
        if team_id in self.competition.withdrawn_team_ids:
            return f"your team is withdrawn from {self.competition.name}"
        if (deadline := self.get_attempt_deadline(team_id, attempt_index)) <= now:
            return f"your team's window for {self} ended at {deadline.isoformat(timespec='seconds')}"
        return None

    def initialize_row(self, session: Session, row: StageRow) -> None:
        """Write nothing: teams can enter an assignment until it closes."""

    def has_games_to_start(self, now: datetime) -> bool:
        return now < self.last_deadline or any(
            team_id in self.team_ids and self._can_play(team_id, index, now)
            for team_id, index in self._replay_deadlines
        )

    def get_counted_score(self, seat: SeatScore | SeatRow) -> float:
        return get_percentage(seat.score or 0.0, seat.reference or 0.0, self.competition_config.floor)

    def get_forfeiting_team_ids(self, attempts: Sequence[ScoredAttempt]) -> list[int]:
        graded_team_ids = {attempt.team_id for attempt in attempts if attempt.is_final}
        return [team_id for team_id in self.team_ids if team_id not in graded_team_ids]

    def score_attempts(self, seats: Sequence[SeatScore], now: datetime) -> list[ScoredAttempt]:
        return self.score_team_attempts(set(self.team_ids), seats, now)

    def score_team_attempts(
        self, team_ids: Collection[int], seats: Sequence[SeatScore], now: datetime
    ) -> list[ScoredAttempt]:
        """Do what `score_attempts` does, for `team_ids` only."""
        seats_by_attempt: dict[tuple[int, int], dict[str, SeatScore]] = defaultdict(dict)
        for seat in seats:
            seats_by_attempt[self._parse_slot(seat.slot)][seat.slot] = seat
        keys = {*seats_by_attempt, *self._replay_deadlines, *((team_id, 0) for team_id in team_ids)}
        return [
            self._score_attempt(team_id, index, seats_by_attempt[team_id, index], now)
            for team_id, index in sorted(keys)
            if team_id in team_ids
        ]

    def _score_attempt(
        self, team_id: int, index: int, seats: dict[str, SeatScore], now: datetime
    ) -> ScoredAttempt:
        """Score one attempt. Past its deadline an unplayed game counts 0, and a cancelled one is omitted."""
        slots, deadline = self.get_slots(team_id, index), self.get_attempt_deadline(team_id, index)
        finished = [(seat, self.get_counted_score(seat)) for seat in seats.values() if seat.ended]
        is_final = len(finished) == len(seats) and (
            len(finished) == len(slots) or self.is_ending or deadline <= now
        )
        forfeited_count = sum(slot not in seats and slot not in self.cancellations for slot in slots)
        end_times = [end for slot in slots if (end := self._get_first_end_time(slot, seats.get(slot)))]
        return ScoredAttempt(
            team_id,
            self.to_attempt_number(team_id, index),
            finished,
            is_final,
            credited_at=max(end_times) if len(end_times) == len(slots) else min(deadline, now),
            forfeited_count=forfeited_count if is_final else 0,
            late_days=self._count_attempt_late_days(team_id, slots, seats),
        )

    def _count_attempt_late_days(
        self, team_id: int, slots: Sequence[str], seats: dict[str, SeatScore]
    ) -> int:
        """Judge an attempt by the start of its last game. A cancellation does not make it later.

        A replayed game has the time of the cancelled one, as do the games that an abort delayed.
        """
        if not self.config.late_days:
            return 0
        cancellations = {slot: self.cancellations[slot] for slot in slots if slot in self.cancellations}
        start_times = [each.first_started for each in cancellations.values()]
        aborts = [each for each in cancellations.values() if each.was_aborted]
        for slot, seat in seats.items():
            is_delayed = any(each.first_started < seat.started <= each.replay_deadline for each in aborts)
            if slot not in cancellations and not is_delayed:
                start_times.append(seat.started)
        return self.count_late_days(team_id, max(start_times)) if start_times else 0

    def _get_first_end_time(self, slot: str, seat: SeatScore | None) -> datetime | None:
        cancellation = self.cancellations.get(slot)
        if cancellation and cancellation.first_finished:
            return cancellation.first_finished
        return seat.ended if seat else None

    def _can_play(self, team_id: int, attempt_index: int, now: datetime) -> bool:
        return now < self.get_attempt_deadline(team_id, attempt_index) and bool(
            self.get_free_slots(team_id, attempt_index)
        )

    def _parse_slot(self, slot: str) -> tuple[int, int]:
        """Return the team id and the attempt index of `slot`."""
        team_id, _, game_index = slot.partition(":")
        return int(team_id), int(game_index) // self.config.games

    def _get_team_ids(self, row: StageRow, active_team_ids: Collection[int]) -> Collection[int]:
        # A team with no students left stays if it has played, since its former members keep its points.
        played_team_ids = {self._parse_slot(slot)[0] for slot in self.occupied_slots}
        return sorted({*active_team_ids, *played_team_ids})
