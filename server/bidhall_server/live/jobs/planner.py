"""Choosing the submitted games to start: tournaments first, then assignments, then ladders."""

import itertools
import random
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from bidhall_games.referee import generate_seed
from bidhall_games.schedule import create_solo_match
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import LadderStage, SubmittedAssignmentStage, TournamentStage
from bidhall_server.course.stages.ladder import LadderEntrant
from bidhall_server.live.game_spec import GameSpec, SeatAssignment, create_tournament_spec

_rng = random.SystemRandom()


def plan_submitted_games(course: Course, running: Sequence[GameSpec], now: datetime) -> Iterator[GameSpec]:
    """Yield the games that can start at `now`, most urgent first. The caller takes one for each worker."""
    stages = [stage for stage in course.stages.values() if stage.config.is_submitted and stage.starts_games]
    busy_stage_ids = {spec.stage_id for spec in running}
    for stage in stages:
        if isinstance(stage, TournamentStage):
            games = _plan_tournament_games(course, stage, now)
            yield from (
                itertools.islice(games, int(stage.id not in busy_stage_ids)) if stage.is_paced else games
            )
    for stage in stages:
        if isinstance(stage, SubmittedAssignmentStage):
            yield from _plan_assignment_games(course, stage)
    for stage in stages:
        if isinstance(stage, LadderStage) and stage.team_ids and stage.has_games_to_start(now):
            yield from _plan_ladder_games(course, stage, now)


def choose_ladder_entrants(
    entrants: Sequence[LadderEntrant], seat_count: int, interval: timedelta, now: datetime, rng: random.Random
) -> list[LadderEntrant]:
    """Return the entrants of the next game in random order, or none if no entrant is due for one.

    An entrant is due while it has priority, and `interval` after its last game. The most urgent one plays
    against a random sample of the more urgent half of the others, so that each meets the whole field.
    """
    shuffled = rng.sample(entrants, len(entrants))
    first, *others = sorted(
        shuffled, key=lambda each: (-each.priority_game_count, each.last_start_time or now - interval)
    )
    if not first.priority_game_count and first.last_start_time and now < first.last_start_time + interval:
        return []
    candidates = others[: max(2 * (seat_count - 1), len(others) // 2)]
    chosen = [first, *rng.sample(candidates, min(seat_count - 1, len(candidates)))]
    for entrant in chosen:
        entrant.priority_game_count, entrant.last_start_time = max(0, entrant.priority_game_count - 1), now
    return rng.sample(chosen, len(chosen))


def _plan_tournament_games(course: Course, stage: TournamentStage, now: datetime) -> Iterator[GameSpec]:
    for slot, pairing in stage.iter_playable_games(now):
        seats = [
            SeatAssignment()
            if team_id is None or team_id in stage.competition.withdrawn_team_ids
            else SeatAssignment(course.teams[team_id], submission_id=stage.submission_ids.get(team_id))
            for team_id in pairing.team_ids
        ]
        yield create_tournament_spec(course, stage, slot, pairing, seats)


def _plan_assignment_games(course: Course, stage: SubmittedAssignmentStage) -> Iterator[GameSpec]:
    for attempt, offset, slot in stage.iter_queued_games():
        seed = stage.get_regrade_seed(slot) or generate_seed()
        match = create_solo_match(offset, stage.competition_config.seat_count, stage.roles, seed)
        own_seat = SeatAssignment(course.teams[attempt.team_id], submission_id=attempt.submission_id)
        seats = [SeatAssignment() if entrant is None else own_seat for entrant in match.entrants]
        yield GameSpec(
            stage.competition, seats, stage, slot, list(match.roles), seed, True, stage.staff_submission_ids
        )


def _plan_ladder_games(course: Course, stage: LadderStage, now: datetime) -> Iterator[GameSpec]:
    seat_count, interval = stage.competition_config.seat_count, timedelta(days=1) / stage.config.games
    while entrants := choose_ladder_entrants(stage.entrants, seat_count, interval, now, _rng):
        seats = [
            SeatAssignment(
                course.teams.get(each.id),
                submission_id=each.submission_id,
                house_agent=stage.house_entrants.get(each.id),
            )
            for each in entrants
        ]
        seats = _rng.sample(seats + [SeatAssignment()] * (seat_count - len(seats)), seat_count)
        yield GameSpec(
            stage.competition,
            seats,
            stage,
            secrets.token_hex(8),
            staff_submission_ids=course.staff_submission_ids,
        )
