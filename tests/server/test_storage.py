"""Migrations, the instance lock, backups and database outages."""

import subprocess
import sys
from contextlib import closing

import psutil
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from bidhall.errors import ApiError
from bidhall_server import state
from bidhall_server.config import ServerConfig
from bidhall_server.db.backup import restore_backup
from bidhall_server.db.database import Database, get_database_url
from bidhall_server.db.models import Base
from bidhall_server.errors import StorageError
from bidhall_server.state import AppState
from harness.servers import ProcessServer, ThreadServer, build_command
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.conftest import new_postgresql


def test_migrations_match_declared_tables(tmp_path, database):
    with closing(Database(get_database_url(tmp_path, database))) as opened_database:
        opened_database.migrate()
        opened_database.migrate()
        with opened_database.engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_database_from_newer_version_is_rejected(tmp_path, database):
    with closing(Database(get_database_url(tmp_path, database))) as opened_database:
        opened_database.migrate()
        with opened_database.begin_transaction() as session:
            session.execute(text("UPDATE alembic_version SET version_num = '999'"))
        with pytest.raises(StorageError, match="newer bidhall"):
            opened_database.migrate()


def test_second_server_on_same_database_is_rejected(server, tmp_path, database):
    options = ["--database", database] if database else []
    process = subprocess.run(
        build_command("serve", "--port", 0, "--data", tmp_path, *options),
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == 1
    assert b"another bidhall server" in process.stderr


def test_connection_error_omits_password(tmp_path):
    with pytest.raises(StorageError, match="cannot open") as error_info:
        AppState(ServerConfig(tmp_path, f"postgresql://me:hunter2@/db?host={tmp_path.as_posix()}"))
    assert "hunter2" not in str(error_info.value)


@pytest.mark.parametrize("target_kind", ["sqlite", "postgresql"])
def test_backup_during_game_restores_into_either_database(server, tmp_path, target_kind, request):
    server.create_competition()
    server.add_teams("A")
    client = server.open_socket("A")
    stage = server.start_scrimmage("A", games=2)
    client.play_game()
    client.send_frame(type="ready")
    client.expect_frame("turn")
    server.admin.download_file("/backup", backup := tmp_path / "backup.sqlite")
    target = request.getfixturevalue("second_postgresql") if target_kind == "postgresql" else None
    restore_backup(backup, get_database_url(tmp_path / "restored", target))
    with pytest.raises(StorageError, match="not empty"):
        restore_backup(backup, get_database_url(tmp_path / "restored", target))
    with closing(ThreadServer(tmp_path / "restored", target, token=server.token)) as restored:
        restored.tokens = server.tokens
        assert restored.admin.record(1) == server.admin.record(1)
        restored.connect_agent("A")
        assert restored.wait_until_closed(stage)["A"]["games"] == 2
        assert [game["status"] for game in restored.admin.games()] == ["finished", "aborted", "finished"]


@pytest.fixture
def second_postgresql():
    with new_postgresql() as url:
        yield url


@pytest.mark.parametrize("content", [b"", b"not a database at all, whatever its name" * 100])
def test_restore_rejects_other_files(tmp_path, content):
    (path := tmp_path / "backup.sqlite").write_bytes(content)
    with pytest.raises(StorageError, match="not a bidhall backup"):
        restore_backup(path, get_database_url(tmp_path / "data"))


def test_game_that_ends_during_postgresql_outage_is_stored_afterwards(
    tmp_path, postgresql, monkeypatch, caplog
):
    monkeypatch.setattr(state, "MAINTENANCE_SECONDS", 0.1)
    cluster_url, _, name = postgresql.rpartition("/")
    with (
        closing(ThreadServer(tmp_path, postgresql)) as server,
        psycopg.connect(f"{cluster_url}/postgres", autocommit=True) as connection,
    ):
        server.create_competition(days=2)
        server.add_teams("A")
        client = server.open_socket("A")
        stage = server.start_scrimmage("A")
        turn = client.expect_frame("turn")
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        client.answer_turn(turn)
        client.answer_turn(client.expect_frame("turn"))
        wait_until(lambda: "could not store a game" in caplog.text)
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert client.expect_frame("end")["result"]["scores"] == server.get_record(1).scores
        assert server.wait_until_closed(stage)["A"]["games"] == 1
        lock_query = (
            "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE objsubid = 1 AND datname = %s"
        )
        wait_until(lambda: connection.execute(lock_query, [name]).fetchone())
        with pytest.raises(StorageError, match="another bidhall server"):
            AppState(ServerConfig(tmp_path, postgresql))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_game_that_ends_on_full_disk_is_stored_when_space_is_freed(tmp_path):
    with closing(ProcessServer(tmp_path)) as server:
        server.create_competition(days=2, seats=2)
        server.add_teams("A", "B")
        clients = [server.open_socket(team) for team in "AB"]
        stage, process = server.start_scrimmage("A", "B"), psutil.Process(server.process.pid)
        for day in range(2):
            turns = [client.expect_frame("turn") for client in clients]
            if day == 1:  # only the server's log, which is far smaller than the database, can still grow
                process.rlimit(psutil.RLIMIT_FSIZE, (server.log.stat().st_size + 4096, psutil.RLIM_INFINITY))
            for client, turn in zip(clients, turns, strict=True):
                client.answer_turn(turn)
        wait_until(lambda: "could not store a game" in server.log.read_text())
        with pytest.raises(ApiError, match="disk is full"):
            server.add_teams("C")
        assert server.admin.game(1)["status"] == "running"
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        assert clients[0].expect_frame("end")["result"]["scores"] == server.get_record(1).scores
        assert server.wait_until_closed(stage)["A"]["games"] == 1
