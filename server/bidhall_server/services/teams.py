"""Teams, their students, their tokens and their connected agents."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from starlette.concurrency import run_in_threadpool

from bidhall.urls import ServerAddress
from bidhall_server.course import memberships, rosters, tokens
from bidhall_server.course.connect_lines import write_mail_merge
from bidhall_server.course.grades import list_students
from bidhall_server.course.principal import Principal
from bidhall_server.course.scores import NO_DEADLINE
from bidhall_server.course.store import CourseStore
from bidhall_server.course.teams import TeamDirectory
from bidhall_server.course.tokens import IssuedTokens
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.database import Database
from bidhall_server.db.models import TeamRow, get_current_time
from bidhall_server.import_export.roster import Roster, read_roster
from bidhall_server.live.agent_registry import AgentRegistry
from bidhall_server.names import clean_name
from bidhall_server.schemas.accounts import (
    AgentResponse,
    MemberResponse,
    MeResponse,
    NamesRequest,
    OpenAssignmentResponse,
    RenameTeamRequest,
    RosterChanges,
    RosterOptions,
    RosterResponse,
    TeamResponse,
    TokensResponse,
    UndoMoveRequest,
)
from bidhall_server.schemas.base import MutationRequest
from bidhall_server.services import permissions

_HELLO_FIELDS = ("game", "agent", "sha256", "builtin", "practice", "competition", "assignment")


class TeamService:
    """`server_url` is, in each method, the address that goes into connect lines."""

    def __init__(self, store: CourseStore, database: Database, registry: AgentRegistry) -> None:
        self._store, self._database, self._registry = store, database, registry

    def get_team_name(self, principal: Principal, name: str) -> str:
        """Return the name under which `principal` sees the team `name`."""
        return permissions.get_team_name(
            principal, permissions.get_visible_team(principal, self._store.course, name)
        )

    def list_own_team_names(self, principal: Principal) -> list[str]:
        """Return the private and the public name of the team of `principal`, or nothing if it has none."""
        team = self._store.course.teams.get(principal.team_id or 0)
        return [team.name, team.public_name] if team else []

    def get_me(self, principal: Principal) -> MeResponse:
        course, team_id = self._store.course, principal.team_id
        if team_id is None:
            return MeResponse(name=principal.name, role="staff", staff_role=principal.staff_role)
        assignments = []
        for stage, number in course.iter_open_assignments(team_id, get_current_time()):
            deadline = stage.get_attempt_deadline(team_id, stage.to_attempt_index(team_id, number))
            due_time = stage.get_due_time(team_id) if stage.config.late_days else deadline
            assignments.append(
                OpenAssignmentResponse(
                    competition=stage.competition.name,
                    stage=stage.config.name,
                    attempt=number,
                    attempts=stage.get_attempt_limit(team_id),
                    agents=stage.config.agents,
                    closes=None if due_time == NO_DEADLINE else due_time,
                    late_until=deadline if stage.config.late_days else None,
                    late_penalty=stage.config.late_penalty,
                )
            )
        return MeResponse(
            name=principal.name,
            role="team",
            alias=course.teams[team_id].alias,
            student_id=principal.student_id,
            agents=self.list_agents(team_id),
            extensions={
                str(stage): stage.extensions[team_id].isoformat()
                for stage in course.iter_assignments()
                if team_id in stage.extensions
            },
            assignments=assignments,
        )

    def list_agents(self, team_id: int | None = None) -> list[AgentResponse]:
        """Return the connected agents of `team_id`, or by default of every team."""
        return [
            AgentResponse(
                team=self._store.course.teams[agent.team_id].name,
                ready=agent.requested_game_count > 0,
                playing=list(agent.seats),
                **{name: getattr(agent.hello, name) for name in _HELLO_FIELDS},
            )
            for agent in self._registry
            if agent.connection is not None and team_id in (None, agent.team_id)
        ]

    def count_active_teams(self) -> int:
        return sum(team.is_active for team in self._store.course.teams.values())

    def list_teams(self) -> list[TeamResponse]:
        members, agents = defaultdict(list), defaultdict(list)
        with self._database.open_session() as session:
            for student in list_students(session):
                members[student.team].append(MemberResponse.model_validate(student))
        for agent in self.list_agents():
            agents[agent.team].append(agent)
        course = self._store.course
        team_ids_with_tokens = {principal.team_id for principal in course.principals.values()}
        return [
            TeamResponse(
                name=team.name,
                alias=team.alias,
                active=team.is_active,
                has_token=team.id in team_ids_with_tokens,
                members=members[team.name],
                agents=agents[team.name],
                withdrawn_from=[
                    each.name for each in course.competitions.values() if team.id in each.withdrawn_team_ids
                ],
            )
            for team in course.teams.values()
        ]

    async def add_teams(self, principal: Principal, request: NamesRequest, server_url: str) -> TokensResponse:
        def apply_change(transaction: Transaction) -> IssuedTokens:
            issued = IssuedTokens()
            TeamDirectory(transaction).add_teams(request.names, issued, from_roster=False)
            return issued

        return await self._issue_tokens(principal, request, server_url, apply_change)

    async def rename_team(self, principal: Principal, request: RenameTeamRequest) -> None:
        def apply_change(transaction: Transaction) -> None:
            (team,) = _get_team_rows(transaction, [request.team])
            TeamDirectory(transaction).rename_teams({team: clean_name(request.name)})

        await self._store.apply_staff_change(principal, request, apply_change)

    async def rotate_team_tokens(
        self, principal: Principal, request: NamesRequest, server_url: str
    ) -> TokensResponse:
        def apply_change(transaction: Transaction) -> IssuedTokens:
            return tokens.rotate_team_tokens(transaction, _get_team_rows(transaction, request.names))

        return await self._issue_tokens(principal, request, server_url, apply_change)

    async def revoke_team_tokens(self, principal: Principal, request: NamesRequest) -> None:
        def apply_change(transaction: Transaction) -> None:
            tokens.revoke_team_tokens(transaction, _get_team_rows(transaction, request.names))

        await self._store.apply_staff_change(principal, request, apply_change)

    async def rotate_student_tokens(
        self, principal: Principal, request: NamesRequest, server_url: str
    ) -> TokensResponse:
        def apply_change(transaction: Transaction) -> IssuedTokens:
            return tokens.rotate_student_tokens(
                transaction, memberships.find_students(transaction, request.names)
            )

        return await self._issue_tokens(principal, request, server_url, apply_change)

    async def revoke_student_tokens(
        self, principal: Principal, request: NamesRequest, server_url: str
    ) -> TokensResponse:
        def apply_change(transaction: Transaction) -> IssuedTokens:
            return tokens.revoke_student_tokens(
                transaction, memberships.find_students(transaction, request.names)
            )

        return await self._issue_tokens(principal, request, server_url, apply_change)

    async def undo_move(
        self, principal: Principal, request: UndoMoveRequest, server_url: str
    ) -> TokensResponse:
        def apply_change(transaction: Transaction) -> IssuedTokens:
            return memberships.undo_move(
                transaction, *memberships.find_students(transaction, [request.student])
            )

        return await self._issue_tokens(principal, request, server_url, apply_change)

    async def import_roster(
        self, principal: Principal, filename: str, content: bytes, options: RosterOptions, server_url: str
    ) -> RosterResponse:
        """Apply the roster file `content`, or without `options.apply` report what that would change."""
        roster = await run_in_threadpool(self._read_roster, filename, content, options)

        def apply_change(transaction: Transaction) -> RosterResponse:
            changes, issued = rosters.import_roster(transaction, roster, options)
            new_tokens = (
                _to_tokens_response(transaction, issued, server_url) if options.apply else TokensResponse()
            )
            notes = _list_roster_notes(changes, issued, server_url)
            return RosterResponse(**dict(new_tokens), changes=changes, notes=notes)

        if options.apply:
            return await self._store.apply_staff_change(principal, options, apply_change)
        response, confirmation = await self._store.preview_staff_change(principal, options, apply_change)
        return response.model_copy(update={"confirmation": confirmation})

    def _read_roster(self, filename: str, content: bytes, options: RosterOptions) -> Roster:
        with self._database.open_session() as session:
            exclusions = rosters.get_exclusions(session, options)
        return read_roster(content, filename, exclusions)

    async def _issue_tokens(
        self,
        principal: Principal,
        request: MutationRequest,
        server_url: str,
        operation: Callable[[Transaction], IssuedTokens],
    ) -> TokensResponse:
        return await self._store.apply_staff_change(
            principal, request, lambda each: _to_tokens_response(each, operation(each), server_url)
        )


def _get_team_rows(transaction: Transaction, names: Iterable[str]) -> list[TeamRow]:
    team_ids = dict.fromkeys(transaction.course.get_team(name).id for name in names)
    return [transaction.session.get_one(TeamRow, team_id) for team_id in team_ids]


def _to_tokens_response(transaction: Transaction, issued: IssuedTokens, server_url: str) -> TokensResponse:
    mail_merge = write_mail_merge(transaction.session, issued, server_url)
    return TokensResponse(tokens=issued.by_name, student_tokens=issued.by_student_id, mail_merge=mail_merge)


def _list_roster_notes(changes: RosterChanges, issued: IssuedTokens, server_url: str) -> list[str]:
    notes = []
    if count := len(issued.by_student_id) - len(changes.new_students):
        notes.append(
            f"{count} enrolled students get personal tokens, because a team's shared token is retired when "
            "a member leaves. Send them their new connect lines."
        )
    if issued.by_student_id and ServerAddress.from_text(server_url).loopback:
        notes.append(
            f"The connect lines point at {server_url}, which only this machine can reach. To give students "
            "another address, start the server with --public-url before you import."
        )
    return notes
