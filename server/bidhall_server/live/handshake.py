"""Validating an agent's token and hello."""

import secrets
from dataclasses import dataclass
from datetime import datetime

import msgspec

from bidhall import protocol
from bidhall.errors import BidhallError, brief, suggest_name
from bidhall.plugins import get_messages
from bidhall.protocol import CloseReason, Goodbye, Hello
from bidhall_server.course.principal import Principal
from bidhall_server.course.snapshot import Course
from bidhall_server.course.stages import AssignmentStage, Competition
from bidhall_server.live.agent_registry import AgentKey, AgentRegistry

MAX_PRACTICE_CONNECTIONS = 8
"""The limit for each team."""


class HandshakeError(Exception):
    def __init__(self, reason: CloseReason, message: str) -> None:
        self.goodbye = Goodbye(reason, message)


@dataclass(frozen=True)
class Admission:
    """An accepted hello."""

    key: AgentKey
    hello: Hello
    """With `competition` resolved."""
    assignment: AssignmentStage | None = None
    attempt_number: int = 0


class _ProtocolVersion(msgspec.Struct):
    protocol: object = None


def authenticate_team(course: Course, token: str | None) -> tuple[Principal, int]:
    """Return the holder of `token` and their team's id."""
    if token is None:
        raise HandshakeError("token", "no token came; send the header `Authorization: Bearer TOKEN`")
    if (principal := course.find_principal(token)) is None:
        raise HandshakeError(
            "token", "the server does not know this token: it is mistyped, or has been revoked"
        )
    if principal.team_id is None:
        raise HandshakeError(
            "token", "this is a staff token; an agent plays with a student's or a team's token"
        )
    return principal, principal.team_id


def parse_hello(data: str | bytes) -> Hello:
    try:
        version = msgspec.json.decode(data, type=_ProtocolVersion).protocol
        if version is not None and version != protocol.PROTOCOL:
            raise HandshakeError(
                "version",
                f"this agent speaks protocol version {version!s:.20}, not the server's {protocol.PROTOCOL}; "
                "install the version of bidhall that the course uses",
            )
        return msgspec.json.decode(data, type=Hello)
    except (ValueError, RecursionError) as error:
        raise HandshakeError("request", f"the first frame must be a hello: {str(error)[:300]}") from None


def admit_agent(
    course: Course, registry: AgentRegistry, team_id: int, hello: Hello, now: datetime
) -> Admission:
    """Resolve what `hello` requests for the team. Raise `HandshakeError` if it cannot be played."""
    try:
        get_messages(hello.game)
        competition = course.get_competition(hello.competition) if hello.competition else None
    except BidhallError as error:
        raise HandshakeError("request", f"on this server, {error}") from None
    if competition and competition.config.game != hello.game:
        raise HandshakeError(
            "request", f"{competition.name} plays {competition.config.game}, and this agent {hello.game}"
        )
    if hello.assignment is not None:
        return _admit_to_assignment(
            _find_assignment(course, competition, hello), registry, team_id, hello, now
        )
    if hello.practice:
        return _admit_to_practice(course, competition, registry, team_id, hello)
    return Admission(AgentKey(team_id, hello.game), _set_competition(hello, competition))


def list_notices(course: Course, admission: Admission, now: datetime) -> list[str]:
    """Return what the owner of an admitted agent should be told."""
    hello, team_id = admission.hello, admission.key.team_id
    if admission.assignment:
        return _list_assignment_notices(admission.assignment, team_id, now)
    if hello.practice:
        return []
    if all(competition.config.game != hello.game for competition in course.competitions.values()):
        return [f"This server has no competition of {hello.game} yet; the agent will wait for one."]
    if hello.builtin:
        return ["A built-in agent is refused in ranked games, so this one will play unranked games only."]
    return [
        f"The assignment {stage} is open, and this connection does not play it. To play graded attempt "
        f"{number} of {stage.get_attempt_limit(team_id)}, run: {_format_command(stage)}"
        for stage, number in course.iter_open_assignments(team_id, now)
        if stage.competition_config.game == hello.game and hello.competition in (None, stage.competition.name)
    ]


def _list_assignment_notices(stage: AssignmentStage, team_id: int, now: datetime) -> list[str]:
    notices = []
    if stage.state == "paused":
        notices.append(f"{stage} is paused; the agent will wait until it resumes.")
    if late_days := stage.count_late_days(team_id, now):
        penalty = min(100, late_days * (stage.config.late_penalty or 0))
        notices.append(
            f"{stage} is past its due time; an attempt played now loses {penalty:g}% of its points."
        )
    return notices


def _format_command(stage: AssignmentStage) -> str:
    verb = "submit" if stage.config.is_submitted else "connect"
    return f"bidhall {verb} AGENT --competition {stage.competition.name} --assignment {stage.config.name}"


def _admit_to_practice(
    course: Course, competition: Competition | None, registry: AgentRegistry, team_id: int, hello: Hello
) -> Admission:
    newest_first = reversed(course.competitions.values())
    competition = competition or next((each for each in newest_first if each.config.game == hello.game), None)
    if competition is None:
        raise HandshakeError("request", f"this server has no competition of {hello.game} to practise for")
    count = sum(
        agent.team_id == team_id and agent.connection is not None and agent.hello.practice
        for agent in registry
    )
    if count >= MAX_PRACTICE_CONNECTIONS:
        raise HandshakeError(
            "quota", f"your team has {MAX_PRACTICE_CONNECTIONS} practice connections open already"
        )
    key = AgentKey(team_id, hello.game, practice_process=hello.process or secrets.token_hex(8))
    return Admission(key, _set_competition(hello, competition))


def _find_assignment(course: Course, competition: Competition | None, hello: Hello) -> AssignmentStage:
    name = str(hello.assignment).lower()
    candidates = [
        stage
        for stage in course.iter_assignments()
        if stage.competition_config.game == hello.game and competition in (None, stage.competition)
    ]
    matches = [stage for stage in candidates if name in (stage.config.name, str(stage))]
    if not matches:
        suggestion = suggest_name(name, sorted({stage.config.name for stage in candidates}))
        raise HandshakeError("request", f"there is no assignment {brief(name)} of {hello.game}; {suggestion}")
    open_matches = [stage for stage in matches if stage.is_in_progress]
    if len(open_matches) > 1:
        names = " and ".join(map(str, open_matches))
        raise HandshakeError("request", f"the assignments {names} are open; choose one with --competition")
    return (open_matches or matches)[-1]


def _admit_to_assignment(
    stage: AssignmentStage, registry: AgentRegistry, team_id: int, hello: Hello, now: datetime
) -> Admission:
    if hello.practice:
        raise HandshakeError("request", "`practice` and `assignment` exclude each other; give one")
    if hello.builtin:
        raise HandshakeError("request", f"a built-in agent cannot play the assignment {stage}")
    if stage.config.is_submitted:
        raise HandshakeError(
            "request", f"the assignment {stage} takes submissions; run: {_format_command(stage)}"
        )
    if stage.state == "waiting":
        raise HandshakeError("request", str(stage.get_play_error(team_id, 0, now)))
    key = AgentKey(team_id, hello.game, assignment_id=stage.id)
    agent = registry.find_agent(key)
    if agent and agent.seats and agent.progress:
        attempt_number = agent.progress.attempt
    else:
        attempt_number = _choose_attempt(stage, team_id, hello.attempt, now)
    return Admission(key, _set_competition(hello, stage.competition), stage, attempt_number)


def _choose_attempt(stage: AssignmentStage, team_id: int, requested_number: int | None, now: datetime) -> int:
    """Return `requested_number` if the team has reached that attempt, and by default its next one."""
    started_count = stage.count_started_attempts(team_id)
    if requested_number and 0 <= stage.to_attempt_index(team_id, requested_number) < started_count:
        return requested_number
    if requested_number and stage.state == "closed":
        return requested_number  # a reconnection still gets the end of its last game
    index = stage.find_playable_attempt(team_id, now)
    if error := stage.get_play_error(team_id, started_count if index is None else index, now):
        raise HandshakeError("closed", error)
    if index is None:
        limit = stage.get_attempt_limit(team_id)
        raise HandshakeError("quota", f"your team has used every attempt at {stage} ({limit} of {limit})")
    attempt_number = stage.to_attempt_number(team_id, index)
    if requested_number not in (None, attempt_number):
        raise HandshakeError(
            "request", f"attempt is {requested_number}, and the team's next is {attempt_number}"
        )
    return attempt_number


def _set_competition(hello: Hello, competition: Competition | None) -> Hello:
    return msgspec.structs.replace(hello, competition=competition.name if competition else None)
