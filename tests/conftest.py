"""Fixtures for all tests: the shared data directory, databases and servers."""

import os
import secrets
import signal
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from harness.servers import ThreadServer

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, which the commands that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def skip_or_fail(reason):
    """Skip a test that lacks an external dependency, or fail it in CI, which installs all of them."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """Return the directory of third-party papers, logs and data, which is outside the repository."""
    directory = Path(os.environ.get("BIDHALL_SHARED", ROOT.parent / "shared"))
    if not directory.is_dir():
        skip_or_fail(f"{directory} is not a directory; set BIDHALL_SHARED to the shared data")
    return directory


@contextmanager
def new_postgresql():
    """Create an empty PostgreSQL database, yield its URL, and drop it."""
    if not (server := os.environ.get("BIDHALL_TEST_POSTGRES")):
        skip_or_fail("BIDHALL_TEST_POSTGRES does not hold the URL of a PostgreSQL server")
    name = f"bidhall_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgresql():
    with new_postgresql() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Return a value for `--database`: a PostgreSQL URL, or None for SQLite in the data directory."""
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else None


@pytest.fixture
def server(tmp_path, database, monkeypatch):
    """Start a server on each kind of database."""
    monkeypatch.chdir(tmp_path)  # agents keep their memory in the working directory
    with closing(ThreadServer(tmp_path, database)) as thread_server:
        yield thread_server


@pytest.fixture
def sqlite_server(tmp_path, monkeypatch):
    """Start a server on SQLite only, for a test that does not depend on the database."""
    monkeypatch.chdir(tmp_path)
    with closing(ThreadServer(tmp_path)) as thread_server:
        yield thread_server
