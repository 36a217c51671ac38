"""Creating and renaming teams, and the aliases that keep students' names private."""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import select

from bidhall_server.course.tokens import IssuedTokens, list_members
from bidhall_server.course.transaction import Transaction
from bidhall_server.db.models import StudentRow, TeamRow
from bidhall_server.errors import ConflictError
from bidhall_server.import_export.roster import Student
from bidhall_server.names import clean_name, get_name_key

MAX_TEAMS = 5000
_ALIAS_NUMBERS = range(10_000, 100_000)


def identifies_student(team_name: str, members: Sequence[Student | StudentRow]) -> bool:
    """Return whether `team_name` holds a member's name, login or id, or any part of a sole member's name."""
    team_words = _split_words(team_name)
    for member in members:
        name_words = _split_words(member.name)
        if len(members) == 1 and any(word.isalpha() and len(word) > 1 for word in name_words & team_words):
            return True
        identifiers = [_split_words(text) for text in (member.login, member.student_id) if len(text) > 3]
        if any(words and words <= team_words for words in (name_words, *identifiers)):
            return True
    return False


class TeamDirectory:
    """The rows of all teams in one transaction. It keeps their names and aliases unique."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.teams_by_id = {team.id: team for team in transaction.session.scalars(select(TeamRow))}
        self._team_count = len(self.teams_by_id)
        self._teams_by_key = {team.key: team for team in self.teams_by_id.values()}
        self._teams_by_key |= {
            get_name_key(team.alias): team for team in self.teams_by_id.values() if team.alias
        }

    def find_team(self, name: str) -> TeamRow | None:
        """Return the team with the name or alias `name`, if there is one."""
        return self._teams_by_key.get(get_name_key(name))

    def add_teams(self, names: Iterable[str], tokens: IssuedTokens, *, from_roster: bool) -> None:
        """Create a team for each of `names`, and add its token to `tokens`."""
        teams = []
        for name in map(clean_name, names):
            if self._team_count >= MAX_TEAMS:
                raise ConflictError(f"a server holds at most {MAX_TEAMS} teams")
            self._team_count += 1
            teams.append(team := TeamRow(from_roster=from_roster))
            self._set_name(team, name)
            tokens.issue_token(team)
            self._transaction.log_change(f"added the team {name}")
        self._transaction.session.add_all(teams)
        self._transaction.session.flush()
        self.teams_by_id |= {team.id: team for team in teams}

    def rename_teams(self, new_names: Mapping[TeamRow, str]) -> None:
        """Rename teams, which may exchange names. Each keeps its games, points and tokens."""
        for team in new_names:
            del self._teams_by_key[team.key]
            team.key = f"\n{team.id}"  # frees the unique key; no name holds a newline
        self._transaction.session.flush()
        for team, name in new_names.items():
            self._transaction.log_change(f"renamed the team {team.name} to {name}")
            self._set_name(team, name)
            if identifies_student(name, list_members(self._transaction, team)):
                self.ensure_alias(team)
            else:
                team.alias = None

    def ensure_alias(self, team: TeamRow) -> None:
        """Give `team` an alias unless it has one. It is random, since the order of a roster reveals names."""
        while team.alias is None:
            alias = f"Team {secrets.choice(_ALIAS_NUMBERS)}"
            if self._teams_by_key.setdefault(get_name_key(alias), team) is team:
                team.alias = alias

    def _set_name(self, team: TeamRow, name: str) -> None:
        key = get_name_key(name)
        if (other := self._teams_by_key.setdefault(key, team)) is not team:
            raise ConflictError(
                f"{name!r} is the name of the team {other.name!r}; letter case and spacing do not tell "
                "names apart"
            )
        team.name, team.key = name, key


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", get_name_key(text)))
