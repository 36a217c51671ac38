"""Who may see and do what. Every such decision is made here."""

from dataclasses import replace

from bidhall.errors import brief
from bidhall_server.course.principal import PUBLIC, Principal
from bidhall_server.course.snapshot import Course, Team
from bidhall_server.course.stages import STAGE_CLASSES, Competition, Stage
from bidhall_server.db.game_repository import GameVisibility
from bidhall_server.db.models import GameRow, SeatRow
from bidhall_server.errors import AuthenticationError, ForbiddenError, NotFoundError
from bidhall_server.names import get_name_key

_PRIVATE_GAME_KINDS = (
    "practice",
    *{kind for (kind, _), cls in STAGE_CLASSES.items() if not cls.has_public_results},
)


def require_token(principal: Principal) -> None:
    if not principal.is_authenticated:
        raise AuthenticationError("this needs a token, in the header `Authorization: Bearer TOKEN`")


def require_staff(principal: Principal) -> None:
    require_token(principal)
    if not principal.is_staff:
        raise ForbiddenError("this is for the staff, and that is a team's token")


def require_instructor(principal: Principal) -> None:
    """Guard staff accounts and backups."""
    require_staff(principal)
    if principal.staff_role != "instructor":
        raise ForbiddenError(f"this is for instructors, and {principal.name} is an {principal.staff_role}")


def require_team(principal: Principal) -> int:
    """Return the id of the team that `principal` submits for."""
    require_token(principal)
    if principal.team_id is None:
        raise ForbiddenError(
            "this needs a student's or a team's token; the staff use `bidhall admin upload-agent`"
        )
    return principal.team_id


def get_submission_scope(principal: Principal) -> int | None:
    """Return the only team whose submissions `principal` may see, or None for the staff, who see all."""
    return None if principal.is_staff else require_team(principal)


def can_view_seat_log(principal: Principal, course: Course, game: GameRow, seat: SeatRow) -> bool:
    """Return whether `principal` may read what a seat's submission printed, which includes what it saw."""
    if principal.is_staff or not can_view_team_details(principal, seat.team_id):
        return principal.is_staff
    stage = course.stages.get(game.stage_id or 0)
    return not (stage and game.uses_secret_rules and course.has_active_secret(stage))


def can_view_team_details(principal: Principal, team_id: int | None) -> bool:
    """Return whether `principal` may see what is private to a team, such as its points."""
    is_own_team = team_id is not None and team_id == principal.team_id
    return (principal.is_staff or is_own_team) and not principal.is_projected


def get_team_name(principal: Principal, team: Team) -> str:
    """Return the name under which `principal` sees `team`."""
    return team.name if can_view_team_details(principal, team.id) else team.public_name


def get_visible_team(principal: Principal, course: Course, name: str) -> Team:
    """Return the team `name`. Raise the same `NotFoundError` whether it is unknown or hidden."""
    team = course.teams_by_key.get(get_name_key(name))
    if team and can_view_team_details(principal, team.id):
        return team
    if team and get_name_key(name) == get_name_key(team.public_name):
        stages = (stage for stage in course.stages.values() if can_view_standings(principal, stage))
        if any(team.id in stage.standings_team_ids for stage in stages):
            return team
    raise NotFoundError(f"there is no team {brief(name)}")


def can_view_competition(principal: Principal, competition: Competition) -> bool:
    """Return whether `principal` may see its name, rules and stages, which a team needs in order to play."""
    return not competition.config.private or principal.is_authenticated


def get_visible_competition(principal: Principal, course: Course, name: str) -> Competition:
    competition = course.get_competition(name)
    if not can_view_competition(principal, competition):
        raise NotFoundError(f"there is no competition {brief(name)}")
    return competition


def can_view_points_curve(principal: Principal) -> bool:
    """Return whether `principal` may see a stage's `points`, which turn a public mean into a grade."""
    return principal.is_authenticated


def can_view_standings(principal: Principal, stage: Stage) -> bool:
    """Return whether `principal` may see every team's row of the standings."""
    if not stage.has_public_results:
        return principal.is_staff and not principal.is_projected
    if principal.is_staff or not stage.competition.config.private:
        return True
    return stage.state != "waiting" and principal.team_id in stage.team_ids


def require_score_access(principal: Principal, stage: Stage) -> None:
    """Guard a stage's scores. A team may always ask, since it gets only the games that it can see."""
    if principal.team_id is None and not can_view_standings(principal, stage):
        raise ForbiddenError(f"the results of {stage} are private to each team and the staff")


def get_game_visibility(principal: Principal, course: Course) -> GameVisibility:
    """Return the games that `principal` may know of, with their players and scores."""
    if principal.is_staff:
        return GameVisibility(_PRIVATE_GAME_KINDS if principal.is_projected else ())
    private_ids = [
        competition.id for competition in course.competitions.values() if competition.config.private
    ]
    return GameVisibility(_PRIVATE_GAME_KINDS, private_ids, principal.team_id)


def can_view_record(principal: Principal, course: Course, game: GameRow) -> bool:
    """Return whether all of a visible `game` is open to `principal`: its seed, hidden values and actions."""
    if game.status not in ("finished", "void"):
        return False
    if principal.is_staff or game.stage_id is None:
        return True
    stage = course.stages[game.stage_id]
    if stage.config.is_ranked and stage.state != "closed":
        return False
    return not (game.uses_secret_rules and course.has_active_secret(stage))


def can_view_seat_details(principal: Principal, seat: SeatRow, *, is_record_open: bool) -> bool:
    """Return whether `principal` may see a seat's agent, role and thinking times."""
    return is_record_open or can_view_team_details(principal, seat.team_id)


def can_view_agent_name(principal: Principal, team: Team) -> bool:
    """Return whether `principal` may see the file name of a team's agent, which may be a student's name."""
    return team.alias is None or can_view_team_details(principal, team.id)


def find_own_seat(principal: Principal, game: GameRow) -> int | None:
    """Return the seat whose view of a closed record `principal` may have."""
    own_seats = (seat.seat for seat in game.seats if seat.team_id == principal.team_id)
    return None if principal.team_id is None else next(own_seats, None)


def get_stage_page_audience(principal: Principal, stage: Stage) -> Principal:
    """Return whose view a stage's page shows. A public stage's is shared by all, and safe to project."""
    return PUBLIC if can_view_standings(PUBLIC, stage) else principal


def get_projector_audience(principal: Principal, competition: Competition) -> Principal:
    """Return whose view the projector shows, which never includes a student's name or an assignment."""
    return replace(principal, is_projected=True) if competition.config.private else PUBLIC
