"""The commands that students are sent, and the mail-merge file that holds them."""

from sqlalchemy.orm import Session

from bidhall_games.tabular.csv_writer import to_csv
from bidhall_server.course.grades import list_students
from bidhall_server.course.tokens import IssuedTokens
from bidhall_server.import_export.roster import Student

_COLUMNS = ("Name", "Email", "Team", "Token", "Command", "Student ID", "Login")


def format_connect_line(server_url: str, token: str) -> str:
    return f"bidhall connect my_agent.py --server {server_url} --token {token}"


def write_mail_merge(session: Session, tokens: IssuedTokens, server_url: str) -> str:
    """Return CSV with a row for each new token of a student, or of a team without students; "" if none."""
    students = list_students(session)
    populated_teams = {student.team for student in students}
    holders = [
        (student, tokens.by_student_id[student.student_id])
        for student in students
        if student.student_id in tokens.by_student_id
    ]
    holders += [
        (Student("", "", team=team), token)
        for team, token in tokens.by_name.items()
        if team not in populated_teams
    ]
    rows = [
        (
            each.name,
            each.email,
            each.team,
            token,
            format_connect_line(server_url, token),
            each.student_id,
            each.login,
        )
        for each, token in holders
    ]
    return to_csv(_COLUMNS, rows).decode() if rows else ""
