"""Real servers on loopback, with methods for the requests that tests and benchmarks send to them."""

import base64
import csv
import io
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress

import tomli_w

import bidhall
from bidhall import Client
from bidhall_games import Record
from bidhall_server.config import ServerConfig
from bidhall_server.serving import Server, create_listener, get_local_url
from bidhall_server.state import AppState
from harness.agents import FixedBidAgent
from harness.waiting import TIMEOUT_SECONDS, wait_until
from harness.websocket_client import WebSocketTestClient


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def build_command(*arguments):
    return [sys.executable, "-m", "bidhall", *map(str, arguments)]


def parse_csv(content):
    """Return the rows of CSV bytes or text as dicts."""
    text = content.decode() if isinstance(content, bytes) else content
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


class RunningServer:
    """`admin` is an instructor's client, and `tokens` holds tokens by team name or student id."""

    def __init__(self, url, token):
        self.url, self.token = url, token
        self.admin = Client(url, token)
        self.tokens = {}
        self.cleanup = ExitStack()
        self.cleanup.callback(self.admin.close)

    def create_competition(self, name="ads", days=6, update=False, confirm="", **settings):
        """Create or update a competition of short games, with `settings` as its file would hold them."""
        if "game" not in settings:
            settings = {"seats": 4, **settings, "rules": {"days": days, **settings.get("rules", {})}}
        toml = tomli_w.dumps({"name": name, "deadline": 60, "grace": TIMEOUT_SECONDS, **settings})
        method, path = ("PUT", f"/competitions/{name}") if update else ("POST", "/competitions")
        return self.admin.request(method, path, body={"toml": toml, "confirm": confirm}).json()

    def add_teams(self, *names):
        self.tokens |= self.admin.post("/teams", names=names)["tokens"]

    def import_roster(self, text, apply=True, **options):
        content = base64.b64encode(text.encode()).decode()
        response = self.admin.post("/roster", filename="class.csv", content=content, apply=apply, **options)
        self.tokens |= response["tokens"] | response["student_tokens"]
        return response

    def get_grades(self, stage, competition="ads"):
        """Return each student's points in `stage`, or None, by student id."""
        rows = parse_csv(self.admin.request("GET", f"/competitions/{competition}/grades.csv").content)
        cells = {row["Student ID"]: row[f"{competition} {stage}"] for row in rows}
        return {student_id: float(cell) if cell else None for student_id, cell in cells.items()}

    def create_client(self, holder=None):
        """Return a client with the token of `holder`, or with none."""
        return self.cleanup.enter_context(Client(self.url, self.tokens[holder] if holder else ""))

    def start_scrimmage(self, *teams, competition="ads", **options):
        """Start unranked games among `teams`, and return their stage's name."""
        return self.admin.post(f"/competitions/{competition}/games", teams=teams, **options)["name"]

    def get_stage(self, stage, competition="ads"):
        return self.admin.get(f"/competitions/{competition}/stages/{stage}")

    def post_to_stage(self, stage, action, competition="ads", **body):
        return self.admin.post(f"/competitions/{competition}/stages/{stage}/{action}", **body)

    def wait_until_closed(self, stage, competition="ads"):
        """Wait for `stage` to close, and return its standings by team."""
        wait_until(lambda: self.get_stage(stage, competition)["state"] == "closed")
        return {row["team"]: row for row in self.admin.standings(competition, stage)}

    def get_record(self, game_id):
        return Record.from_bytes(self.admin.record(game_id))

    def connect_agent(self, holder, agent=FixedBidAgent, **options):
        """Run `connect` in a thread, and return a future of its result. `messages` has what it printed."""
        future, options = Future(), {"server": self.url, "token": self.tokens.get(holder), **options}
        future.messages = []

        def run_agent():
            try:
                future.set_result(bidhall.connect(agent, say=future.messages.append, **options))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run_agent, daemon=True).start()
        return future

    def play_attempt(self, holder, agent=FixedBidAgent, assignment="hw", **options):
        return self.connect_agent(holder, agent, assignment=assignment, **options).result(TIMEOUT_SECONDS)

    def wait_until_ready(self, *teams):
        """Wait until the agents of `teams` have requested a game."""
        wait_until(
            lambda: set(teams) <= {agent["team"] for agent in self.admin.get("/agents") if agent["ready"]}
        )

    def open_socket(self, holder, ready=True, **hello):
        """Return a frame-level client that has sent its hello and, with `ready`, requested a game."""
        client = self.cleanup.enter_context(WebSocketTestClient(self.url, self.tokens[holder]))
        client.send_frame(**{"type": "hello", "protocol": 1, "game": "ad-auctions", **hello})
        if ready:
            client.expect_frame("welcome")
            client.send_frame(type="ready")
        return client

    def spawn_command(self, *arguments, **options):
        """Run a bidhall command until the server is closed."""
        process = self.cleanup.enter_context(subprocess.Popen(build_command(*arguments), **options))
        self.cleanup.callback(process.kill)
        return process

    def spawn_starter(self, team, game, working_directory):
        """Run the built-in starter agent of `game` for `team`, in its own process."""
        options = ("--game", game, "--server", self.url, "--token", self.tokens[team])
        return self.spawn_command(
            "connect", "starter", *options, cwd=working_directory, stderr=subprocess.DEVNULL
        )

    def close(self):
        with suppress(bidhall.BidhallError):  # revoking their tokens ends the agents' threads
            if self.tokens and (names := [team["name"] for team in self.admin.get("/teams")]):
                self.admin.post("/teams/revoke", names=names)
        self.cleanup.close()


class ThreadServer(RunningServer):
    """A server in this process. `state` holds its components."""

    def __init__(self, data_directory, database=None, port=0, token=None, **config):
        self.state = AppState(ServerConfig(data_directory, database, **config))
        listener = create_listener("127.0.0.1", port)
        super().__init__(get_local_url(listener), self.state.issue_admin_token() or token)
        self.uvicorn = Server(self.state)
        self._thread = threading.Thread(target=self.uvicorn.serve_socket, args=[listener], daemon=True)
        self._thread.start()
        wait_until(lambda: self.uvicorn.started)

    def stop_serving(self):
        """Shut down as Ctrl-C would, leaving every token valid."""
        self.uvicorn.request_exit()
        self._thread.join(TIMEOUT_SECONDS)

    def close(self):
        super().close()
        self.stop_serving()


class ProcessServer(RunningServer):
    """`bidhall serve` in its own process, which can be killed and started again."""

    def __init__(self, data_directory, database=None, *options):
        port, token_path = find_free_port(), data_directory / "token"
        self.log = data_directory / "server.log"
        self._arguments = [
            "serve",
            "--data",
            data_directory,
            "--port",
            port,
            "--admin-token-file",
            token_path,
            *options,
        ]
        self._environment = os.environ | ({"BIDHALL_DATABASE": database} if database else {})
        self.start_process()
        super().__init__(f"http://127.0.0.1:{port}", token_path.read_text().strip())

    def start_process(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                build_command(*self._arguments), env=self._environment, stdout=subprocess.PIPE, stderr=log
            )
        with self.process.stdout as output:
            assert b"Serving" in output.readline(), self.log.read_text()

    def kill_process(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        super().close()
        self.kill_process()
