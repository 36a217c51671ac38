"""Stopping the server loses no finished game, whatever state its database is in."""

import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

import psycopg
import pytest

from bidhall.errors import ApiError
from bidhall_games import verify
from bidhall_server.db.database import FILE_NAME
from bidhall_server.state import SPOOL_DIRECTORY_NAME
from harness.servers import ProcessServer, ThreadServer
from harness.waiting import wait_until

requires_sigterm = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle")
SQLITE_LOCK_TIMEOUT_SECONDS = 30


@contextmanager
def disable_writes(data_directory, database):
    """Make PostgreSQL refuse connections, or hold SQLite's write lock."""
    if database is None:
        with closing(sqlite3.connect(data_directory / FILE_NAME)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield
        return
    cluster_url, _, name = database.rpartition("/")
    with psycopg.connect(f"{cluster_url}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        yield
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@pytest.mark.parametrize("stop_method", [pytest.param("terminate", marks=requires_sigterm), "kill"])
def test_game_that_ends_while_database_is_down_survives_restart(tmp_path, database, stop_method):
    spool_directory = tmp_path / SPOOL_DIRECTORY_NAME
    with closing(ProcessServer(tmp_path, database)) as server:
        server.create_competition(days=2)
        server.add_teams("A")
        client = server.open_socket("A")
        stage = server.start_scrimmage("A")
        turn = client.expect_frame("turn")
        with disable_writes(tmp_path, database):
            client.answer_turn(turn)
            client.answer_turn(client.expect_frame("turn"))
            wait_until(lambda: list(spool_directory.glob("*.game")))
            with pytest.raises(ApiError, match="does not accept writes") as error_info:
                server.admin.get("/health")
            assert error_info.value.status == 503
            getattr(server.process, stop_method)()
            exit_code = server.process.wait(SQLITE_LOCK_TIMEOUT_SECONDS)
            assert stop_method == "kill" or exit_code == 0
        server.start_process()
        assert server.wait_until_closed(stage)["A"]["games"] == 1
        assert [game["status"] for game in server.admin.games()] == ["finished"]
        assert verify(server.get_record(1)) == []
        assert (list(spool_directory.iterdir()), server.admin.get("/health")["status"]) == ([], "ok")


def test_health_fails_while_database_answers_reads_but_not_writes(tmp_path, postgresql):
    cluster_url, _, name = postgresql.rpartition("/")
    with (
        closing(ThreadServer(tmp_path, postgresql)) as server,
        psycopg.connect(f"{cluster_url}/postgres", autocommit=True) as connection,
    ):
        assert server.admin.get("/health")["status"] == "ok"
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        assert list(server.admin.games()) == []
        with pytest.raises(ApiError, match="does not accept writes"):
            server.admin.get("/health")


@requires_sigterm
def test_sqlite_file_is_complete_after_sigterm(tmp_path):
    with closing(ProcessServer(tmp_path)) as server:
        server.add_teams("A")
        server.process.terminate()
        assert server.process.wait() == 0
    assert not (tmp_path / f"{FILE_NAME}-wal").exists()
    (copy_directory := tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / FILE_NAME, copy_directory)
    with closing(ThreadServer(copy_directory, token=server.token)) as copy:
        assert [team["name"] for team in copy.admin.get("/teams")] == ["A"]
