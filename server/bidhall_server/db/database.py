"""Opening and migrating the database, and its sessions."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, InternalError, OperationalError
from sqlalchemy.orm import Session

from bidhall_server.errors import StorageError

T = TypeVar("T")
FILE_NAME = "bidhall.sqlite"
TRANSIENT_ERRORS = (OperationalError, InterfaceError, InternalError)
"""What a database raises while it is down, locked, full or read-only."""


def get_database_url(data_directory: Path, url_text: str | None = None) -> URL:
    """Parse `url_text`, or without it return the URL of SQLite in `data_directory`."""
    if url_text is None:
        return get_sqlite_url(data_directory / FILE_NAME)
    try:
        url = make_url(url_text)
    except (ArgumentError, ValueError):
        raise StorageError(
            "the database URL must have the form postgresql://USER:PASSWORD@HOST/NAME"
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return get_sqlite_url(Path(str(url.database)))
    raise StorageError("the database must be PostgreSQL (postgresql://...) or an SQLite file (sqlite:///...)")


def get_sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.resolve()))


class Database:
    """One database. Reads are concurrent and writes are serialized, so each write sees all earlier ones."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _create_sqlite_engine(url) if self.is_sqlite else _create_postgresql_engine(url)
        self._write_lock = threading.Lock()
        # A dedicated thread, so that slow requests cannot delay the storing of a finished game.
        self._write_executor = ThreadPoolExecutor(1, thread_name_prefix="database")

    def __str__(self) -> str:
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.set(query={}).render_as_string(hide_password=True)

    def migrate(self) -> None:
        """Upgrade the tables to the latest revision. Raise `StorageError` if they are from a later one."""
        config = Config()
        config.set_main_option("script_location", "bidhall_migrations:")
        try:
            with self.translate_open_errors(), self.engine.begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError:
            raise StorageError(f"{self} was written by a newer bidhall; upgrade to open it") from None

    @contextmanager
    def translate_open_errors(self) -> Iterator[None]:
        """Turn the driver's failure to open the database into a `StorageError`."""
        try:
            yield
        except DBAPIError as error:
            raise StorageError(f"cannot open {self}: {error.orig}") from None

    def open_session(self) -> Session:
        """Return a session for reading."""
        return Session(self.engine)

    @contextmanager
    def begin_transaction(self) -> Iterator[Session]:
        """Yield a session for writing, and commit it unless the block raises."""
        with self._write_lock, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    async def run_transaction(self, operation: Callable[[Session], T]) -> T:
        """Call `operation` in a transaction, on the writer thread."""

        def run_operation() -> T:
            with self.begin_transaction() as session:
                return operation(session)

        return await asyncio.get_running_loop().run_in_executor(self._write_executor, run_operation)

    def flush_wal(self) -> None:
        """Copy SQLite's write-ahead log into the database file, without blocking readers or writers."""
        if self.is_sqlite:
            # A raw connection, since a checkpoint cannot run in a transaction. A failed one loses nothing.
            with closing(self.engine.raw_connection()) as connection, suppress(sqlite3.OperationalError):
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        """Wait for the write in progress, and close every connection. SQLite then removes its log."""
        self._write_executor.shutdown(cancel_futures=True)
        self.engine.dispose()


def _create_engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,  # keeps seeds and students out of logged errors
        pool_size=8,
        max_overflow=40,  # one for each thread that serves requests
        **options,
    )


def _create_postgresql_engine(url: URL) -> Engine:
    # The default timeouts for an unreachable host are 15 minutes to 2 hours.
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    return _create_engine(url, pool_pre_ping=True, connect_args=timeouts)


def _create_sqlite_engine(url: URL) -> Engine:
    path = Path(str(url.database))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # it holds students' names and running games' seeds
    except OSError as error:
        raise StorageError(f"cannot create {path}: {error.strerror}") from None
    engine = _create_engine(url, connect_args={"timeout": 30, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    @event.listens_for(engine, "begin")
    def emit_begin(connection: Any) -> None:
        connection.exec_driver_sql("BEGIN")  # Python's driver emits none for a read or a schema change

    return engine
