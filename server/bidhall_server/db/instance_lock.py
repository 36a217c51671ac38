"""One server per database. A second would abort the first one's games as left over from a crash."""

from filelock import FileLock, Timeout
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from bidhall_server.db.database import Database
from bidhall_server.errors import StorageError

_ADVISORY_KEY = int.from_bytes(b"bidhall")


class InstanceLock:
    """A lock that ends with its process: a file lock for SQLite, and an advisory lock for PostgreSQL.

    The constructor acquires it, and raises `StorageError` if another server holds it.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._file_lock: FileLock | None = None
        self._connection: Connection | None = None
        if database.is_sqlite:
            self._file_lock = FileLock(f"{database.url.database}.lock", thread_local=False)
            try:
                self._file_lock.acquire(timeout=1)
            except Timeout:
                raise self._create_error() from None
        else:
            with database.translate_open_errors():
                self._acquire_advisory_lock()

    def ensure_held(self) -> None:
        """Acquire the lock again if PostgreSQL has restarted, which releases it.

        Raise `StorageError` if another server acquired it first, and `DBAPIError` while the database is down.
        """
        if self._connection is not None:
            try:
                self._connection.scalar(select(1))
            except DBAPIError:
                self.release()
        if self._file_lock is None and self._connection is None:
            self._acquire_advisory_lock()

    def release(self) -> None:
        if self._file_lock is not None:
            self._file_lock.release()
        if self._connection is not None:
            self._connection.invalidate()  # a connection returned to the pool would keep the lock
            self._connection.close()
            self._connection = None

    def _acquire_advisory_lock(self) -> None:
        self._connection = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        # By default, PostgreSQL keeps the lock for two hours after this machine loses power.
        self._connection.exec_driver_sql("SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5")
        if not self._connection.scalar(select(func.pg_try_advisory_lock(_ADVISORY_KEY))):
            self.release()
            raise self._create_error()

    def _create_error(self) -> StorageError:
        return StorageError(f"another bidhall server is using {self._database}; stop it first")
