"""Run a seeded soak test: live games of every type among faulty agents, with server and database crashes.

    python -m benchmarks.soak [GAMES] [SEED]

It creates its own PostgreSQL cluster, with the programs that `pg_config` names. The server is killed at
random during the first third of the games, and then keeps running, to show whether its memory grows.
PostgreSQL is stopped in immediate mode throughout. The exit code is 1 if any check fails.
"""

import logging
import math
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path
from statistics import fmean, median

import psutil

from benchmarks.faulty_agents import FaultyAgents
from bidhall import BidhallError
from bidhall_games import list_game_names, verify
from harness.agents import SHORT_RULES
from harness.servers import ProcessServer, find_free_port
from harness.waiting import wait_until

TEAMS = [f"Team {number}" for number in range(8)]
SEAT_COUNT = 2
DEADLINE_SECONDS = 0.25
RULE_OVERRIDES = {"winner-determination": {"seconds": 0.1}}
"""The server rejects a solver time limit that does not fit `DEADLINE_SECONDS`."""
GAMES_BETWEEN_CRASHES = (20, 80)
STALL_TIMEOUT_SECONDS = 120
"""The soak fails if no game is started for this long."""


class PostgresCluster:
    def __init__(self, directory):
        pg_config = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True, check=True)
        self._bin_directory = Path(pg_config.stdout.strip())
        self._directory, self._port = directory, find_free_port()
        self._user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # cannot run as root
        directory.mkdir()
        if self._user:
            directory.parent.chmod(0o755)
            shutil.chown(directory, self._user)
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._run_program("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start_cluster()

    def start_cluster(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run_program("pg_ctl", "start", "-w", "-l", self._directory / "log", "-o", options)

    def close(self):
        self._run_program("pg_ctl", "stop", "-m", "immediate")

    def _run_program(self, program, *arguments):
        command = [self._bin_directory / program, "-D", self._directory, *arguments]
        subprocess.run(command, user=self._user, cwd=self._directory, stdout=subprocess.DEVNULL, check=True)


def read_tracebacks(server):
    """Return the first three tracebacks in the log of `server`."""
    log_text = server.log.read_text("utf-8")
    return re.findall(r"Traceback.*?(?=^\d{4}-|\Z)", log_text, re.DOTALL | re.MULTILINE)[:3]


def run_with_crashes(server, postgres, rng, game_count):
    """Crash the server and PostgreSQL until all stages close. Return the crash counts and memory samples."""
    crash_counts, memory_samples, started_count, progress_time = Counter(), [], 0, time.monotonic()
    next_crash = started_count + rng.uniform(*GAMES_BETWEEN_CRASHES)
    while True:
        time.sleep(rng.uniform(0.1, 0.3))
        with suppress(BidhallError):
            stages = [server.get_stage("soak", game) for game in list_game_names()]
            if all(stage["state"] == "closed" for stage in stages):
                return crash_counts, memory_samples
            counts = (
                game_count // len(stages) if stage["started"] is None else stage["started"]
                for stage in stages
            )
            if (started := sum(counts)) > started_count:
                started_count, progress_time = started, time.monotonic()
        is_stalled = time.monotonic() - progress_time >= STALL_TIMEOUT_SECONDS
        assert not is_stalled, "\n".join(["no new game has started", *read_tracebacks(server)])
        if started_count > game_count / 3:
            memory_samples.append((started_count, psutil.Process(server.process.pid).memory_info().rss / 1e6))
        if started_count < next_crash:
            continue
        if started_count < game_count / 3 and rng.random() < 0.5:
            server.kill_process()
            server.start_process()
            crash_counts["server kills"] += 1
        else:
            postgres.close()
            time.sleep(rng.uniform(0, 1))
            postgres.start_cluster()
            crash_counts["PostgreSQL crashes"] += 1
        next_crash = started_count + rng.uniform(*GAMES_BETWEEN_CRASHES)


def verify_competition(server, game, games_per_team, received_scores):
    """Check the stored games of `game` against its schedule, its standings and `received_scores`."""
    games, errors = list(server.admin.games(game)), []
    records = {row["id"]: server.get_record(row["id"]) for row in games if row["status"] == "finished"}
    scores = defaultdict(list)
    for game_id, record in records.items():
        if differences := verify(record):
            errors.append(f"game {game_id} does not verify: {differences}")
        for player, score in zip(record.players, record.scores, strict=True):
            scores[player.stands_in_for or player.name].append(0 if player.stands_in_for else max(score, 0))
    for game_id, expected_scores in received_scores.items():
        if game_id not in records or records[game_id].scores != expected_scores:
            errors.append(f"game {game_id} is not stored with the scores that its agents received")
    for row in server.admin.standings(game, "soak"):
        team_scores, counted_games = scores[row["team"]], row["games"] + row["absences"]
        has_all_games = len(team_scores) == counted_games == games_per_team
        if not has_all_games or not math.isclose(row["mean"], fmean(team_scores), abs_tol=1e-9):
            errors.append(f"{game}: the standings of {row['team']} differ from a recount")
    statuses = Counter(row["status"] for row in games)
    if statuses.keys() - {"finished", "aborted"}:
        errors.append(f"{game}: some games are neither finished nor aborted")
    missed_turns = Counter(missed_turn.kind for record in records.values() for missed_turn in record.faults)
    print(f"{game}: {dict(statuses)}; {len(received_scores)} results received; missed {dict(missed_turns)}")
    return errors


def format_memory(samples):
    """Return the median megabytes in each fifth of `samples`, which are (game count, megabytes) pairs."""
    fifths = [samples[index * len(samples) // 5 : (index + 1) * len(samples) // 5] for index in range(5)]
    return ", ".join(
        f"{median(size for _, size in part):.0f} MB by game {part[-1][0]}" for part in fifths if part
    )


def main(games="3000", seed="0"):
    logging.disable(logging.ERROR)  # the agents log their injected faults
    rng, game_names = random.Random(seed), list_game_names()
    games_per_team = math.ceil(int(games) * SEAT_COUNT / len(TEAMS) / len(game_names))
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(PostgresCluster(Path(directory, "postgres"))) as postgres,
        closing(ProcessServer(Path(directory), postgres.url)) as server,
    ):
        server.add_teams(*TEAMS)
        stages = [{"name": "soak", "kind": "qualifying", "games": games_per_team}]
        settings = {"seats": SEAT_COUNT, "deadline": DEADLINE_SECONDS, "grace": 5, "stages": stages}
        for game in game_names:
            rules = SHORT_RULES.get(game, {}) | RULE_OVERRIDES.get(game, {})
            server.create_competition(game, game=game, rules=rules, **settings)
        agents_by_game = {
            game: FaultyAgents(server, game, TEAMS, rng, Path(directory)) for game in game_names
        }
        for game in game_names:
            server.post_to_stage("soak", "start", game)
        crash_counts, memory_samples = run_with_crashes(server, postgres, rng, int(games))
        wait_until(lambda: server.admin.get("/health"))
        errors = []
        for game, agents in agents_by_game.items():
            errors += verify_competition(server, game, games_per_team, agents.received_scores)
            errors += agents.list_errors()
        print(dict(sum((agents.fault_counts for agents in agents_by_game.values()), crash_counts)))
        errors += read_tracebacks(server)
    print("the server's memory:", format_memory(memory_samples))
    print("\n".join(errors) or "No game was lost or counted twice, and every record verifies.")
    sys.exit(bool(errors))


if __name__ == "__main__":
    main(*sys.argv[1:])
