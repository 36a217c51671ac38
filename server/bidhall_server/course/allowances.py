"""A team's time and attempts in an assignment: extensions, extra attempts, and what a new team inherits."""

from collections.abc import Collection, Mapping
from datetime import datetime

from bidhall.errors import RulesError
from bidhall_server.course.cancellations import check_not_closed
from bidhall_server.course.scores import load_seat_scores
from bidhall_server.course.snapshot import Team
from bidhall_server.course.stages import AssignmentStage, Stage
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import AttemptAllowanceRow, ExtensionRow
from bidhall_server.errors import ConflictError, RequestError
from bidhall_server.schemas.competition_config import count_ranked_games, parse_datetime


def extend_deadline(transaction: Transaction, stage: Stage, team: Team, until: str) -> datetime:
    """Give `team` until the time `until` for an assignment, and return that time."""
    deadline = parse_datetime(until, stage.competition_config.time_zone, end_of_day=True)
    if not isinstance(stage, AssignmentStage) or stage.config.closes is None:
        raise ConflictError(f"{stage} is not an assignment with `closes`, so there is nothing to extend")
    check_not_closed(stage)
    # With a late period, an extension that has passed still removes days from the penalty.
    if deadline <= stage.closes or (deadline <= transaction.now and not stage.config.late_days):
        raise RequestError(
            f"until: {deadline.isoformat()} must be later than now and than {stage.closes.isoformat()}"
        )
    transaction.session.merge(ExtensionRow(stage_id=stage.id, team_id=team.id, until=deadline))
    transaction.log_change(f"extended {stage} for {team.name} until {deadline.isoformat()}")
    return deadline


def grant_attempt(transaction: Transaction, stage: Stage, team: Team) -> int:
    """Give `team` one more attempt at an assignment, and return its new limit."""
    if not isinstance(stage, AssignmentStage):
        raise ConflictError(f"{stage} is a {stage.config.kind} stage; only an assignment has attempts")
    check_not_closed(stage)
    if stage.get_team_deadline(team.id) <= transaction.now:
        raise ConflictError(
            f"the window of {team.name} in {stage} has ended; `bidhall admin extend` it first"
        )
    attempt_limit, config = stage.get_attempt_limit(team.id) + 1, stage.competition_config
    game_count = count_ranked_games(other.config for other in stage.competition.stages.values())
    game_count += stage.config.games * (attempt_limit - (stage.config.attempts or 1))
    try:
        config.game_type.check_ranked(config.parse_rules(), game_count)
    except RulesError as error:
        transaction.warnings.append(f"Another attempt exceeds the limit on ranked games: {error}.")
    get_allowance_row(transaction, stage, team.id).granted += 1
    transaction.log_change(f"granted {team.name} attempt {attempt_limit} of {stage}")
    return attempt_limit


def inherit_allowances(transaction: Transaction, source_team_ids: Mapping[int, Collection[int]]) -> None:
    """Start new teams with their members' highest attempt count, extra attempts and extension.

    `source_team_ids` maps the id of each new team to the ids of its members' previous teams.
    """
    for stage in transaction.course.iter_assignments() if source_team_ids else ():
        used_counts = stage.count_used_attempts(load_seat_scores(transaction.session, stage.id))
        for team_id, sources in source_team_ids.items():
            used_count = max(used_counts[source] for source in sources)
            granted_count = max(stage.granted_attempts.get(source, 0) for source in sources)
            if used_count or granted_count:
                allowance = get_allowance_row(transaction, stage, team_id)
                allowance.inherited += max(0, used_count - used_counts[team_id])
                allowance.granted = max(allowance.granted, granted_count)
            if extensions := [stage.extensions[t] for t in (team_id, *sources) if t in stage.extensions]:
                transaction.session.merge(
                    ExtensionRow(stage_id=stage.id, team_id=team_id, until=max(extensions))
                )


def get_allowance_row(transaction: Transaction, stage: Stage, team_id: int) -> AttemptAllowanceRow:
    if (row := transaction.session.get(AttemptAllowanceRow, (stage.id, team_id))) is None:
        row = AttemptAllowanceRow(stage_id=stage.id, team_id=team_id, inherited=0, granted=0)
        transaction.session.add(row)
    return row
