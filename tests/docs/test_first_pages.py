"""The student's and the instructor's tutorials, run command by command."""

import os
import re
import shlex
import subprocess
import zipfile
from contextlib import ExitStack, closing

import httpx

from harness.servers import RunningServer, ThreadServer, build_command, parse_csv
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.docs.pages import get_code_blocks, get_commands
from tests.support.sandbox import require_sandbox

STUDENT_PAGE = "docs/students/first-agent.md"
INSTRUCTOR_PAGE = "docs/instructors/first-competition.md"


def split_commands(page, first_sandbox_command):
    """Return the commands of `page` before `first_sandbox_command`, and the rest, which need the sandbox."""
    commands = get_commands(page)
    index = next(index for index, arguments in enumerate(commands) if first_sandbox_command in arguments)
    return commands[:index], commands[index:]


def run_command(directory, arguments, **environment):
    process = subprocess.run(
        build_command(*arguments),
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == 0, (arguments, process.stderr)


def start_server_command(cleanup, directory, *arguments):
    """Start a command that serves until `cleanup` closes. Return its output so far, and its URL."""
    process = subprocess.Popen(
        build_command(*arguments), cwd=directory, stdout=subprocess.PIPE, encoding="utf-8"
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    output = ""
    while "http://" not in output:
        output += next(process.stdout)
    return output, re.search(r"http://\S+", output)[0]


def test_student_tutorial_ends_with_graded_game(tmp_path):
    with closing(ThreadServer(tmp_path / "data")) as server:
        server.create_competition(
            stages=[{"name": "homework", "kind": "assignment", "games": 1, "reference": "starter"}]
        )
        server.add_teams("A")
        server.post_to_stage("homework", "start")
        for documented_arguments in split_commands(STUDENT_PAGE, "submit")[0]:
            arguments = [
                {"URL": server.url, "TOKEN": server.tokens["A"]}.get(word, word)
                for word in documented_arguments
            ]
            if arguments[0] == "view":
                _, url = start_server_command(server.cleanup, tmp_path, *arguments, "--no-browser")
                assert "my_agent" in httpx.get(url, trust_env=False, timeout=TIMEOUT_SECONDS).text
            else:
                run_command(
                    tmp_path,
                    arguments + {"connect": ["--games", "1"], "lab": ["--games", "4"]}.get(arguments[0], []),
                )
        assert [game["kind"] for game in server.admin.games(status="finished")] == ["assignment", "practice"]


def test_instructor_tutorial_ends_with_grades_and_backup(tmp_path):
    (tmp_path / "class.csv").write_text(
        "Student ID,Name,Email,Team\n007,Ada,ada@example.edu,Team Alpha\n008,Bo,bo@example.edu,Team Beta\n"
    )
    serve_command, *admin_commands = split_commands(INSTRUCTOR_PAGE, "update")[0]
    with ExitStack() as cleanup:
        output, url = start_server_command(cleanup, tmp_path, *serve_command, "--port", "0")
        server = cleanup.enter_context(closing(RunningServer(url, re.search(r"staff_\S+", output)[0])))
        for arguments in admin_commands:
            if arguments[1] == "create":
                prepare_example(tmp_path / "competition.toml")
                connect_agents(server, tmp_path)
            if arguments[1] == "extend":
                for line in read_connect_lines(tmp_path):
                    run_command(tmp_path, [*shlex.split(line)[1:], "--assignment", "homework"])
                assert [row["games"] for row in server.admin.standings("ad-auctions", "homework")] == [12, 12]
            if arguments[1] == "roster":
                arguments.append("--yes")  # without it, the command prompts on a terminal
            run_command(tmp_path, arguments, BIDHALL_SERVER=url, BIDHALL_ADMIN_TOKEN=server.token)
            if arguments[1] == "start":
                assert len(server.wait_until_closed(arguments[-1], "ad-auctions")) == 2
    (grades_path,) = tmp_path.glob("*grades*.csv")
    assert "007" in grades_path.read_text("utf-8-sig")
    assert (tmp_path / "term.sqlite").exists()


def test_tutorials_grade_and_download_submission(tmp_path):
    require_sandbox()
    _, (submit_command,) = split_commands(STUDENT_PAGE, "submit")
    _, admin_commands = split_commands(INSTRUCTOR_PAGE, "update")
    (stage_toml,) = get_code_blocks(INSTRUCTOR_PAGE, "toml")
    competition_path = tmp_path / "competition.toml"
    with closing(ThreadServer(tmp_path / "data")) as server:
        server.add_teams("A")
        environment = {"BIDHALL_SERVER": server.url, "BIDHALL_ADMIN_TOKEN": server.token}
        placeholders = {"URL": server.url, "TOKEN": server.tokens["A"]}
        run_command(tmp_path, ["new", "my_agent.py"])
        run_command(tmp_path, ["admin", "example", competition_path.name], **environment)
        prepare_example(competition_path)
        run_command(tmp_path, ["admin", "create", competition_path.name], **environment)
        competition_path.write_text(f"{competition_path.read_text('utf-8')}\n{stage_toml}", "utf-8")
        for arguments in admin_commands:
            run_command(tmp_path, arguments, **environment)
            if arguments[1] == "start":
                run_command(tmp_path, [placeholders.get(word, word) for word in submit_command])
                wait_until(lambda: len(list(server.admin.games(status="finished"))) == 4)
                assert [row["games"] for row in server.admin.standings("ad-auctions", "project")] == [4]
        assert server.admin.get("/competitions/ad-auctions/similarity")["state"] == "finished"
    with zipfile.ZipFile(tmp_path / "submissions.zip") as archive:
        (agent_name,) = [name for name in archive.namelist() if name.endswith(".py")]
        assert archive.read(agent_name) == (tmp_path / "my_agent.py").read_bytes()


def prepare_example(path):
    """Edit the example at `path`, so that its games are short and its assignment is open."""
    text = re.sub(r"(?m)^opens = .*", "opens = 2001-01-01", path.read_text("utf-8"))
    path.write_text(text.replace("[rules]", "[rules]\ndays = 3").replace("time = 1", "time = 0"), "utf-8")


def read_connect_lines(directory):
    return [row["Command"] for row in parse_csv((directory / "connect-lines.csv").read_bytes())]


def connect_agents(server, directory):
    run_command(directory, ["new", "my_agent.py"])
    for line in read_connect_lines(directory):
        server.spawn_command(*shlex.split(line)[1:], cwd=directory)
    wait_until(lambda: len(server.admin.get("/agents")) == 2)
