"""Backups. A backup is an SQLite file, whichever database it came from, and restores into either."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, func, inspect, select

from bidhall_server.db.database import Database, get_sqlite_url
from bidhall_server.db.instance_lock import InstanceLock
from bidhall_server.db.models import ArchiveRow, Base
from bidhall_server.errors import StorageError

_BATCH_SIZE = 200
_ARCHIVE_BATCH_SIZE = 4
"""An archive may hold 10 MiB."""


def create_backup(database: Database, path: Path) -> None:
    """Write a consistent snapshot of `database` to `path`, without blocking games."""
    with closing(Database(get_sqlite_url(path))) as backup:
        backup.migrate()
        _copy_tables(database, backup)


def restore_backup(path: Path, url: URL) -> None:
    """Fill the empty database at `url` from the backup at `path`, which is not modified."""
    with tempfile.TemporaryDirectory() as temp_directory:
        copy_path = Path(shutil.copyfile(path, Path(temp_directory, path.name)))
        with closing(Database(get_sqlite_url(copy_path))) as backup, closing(Database(url)) as database:
            try:
                with backup.translate_open_errors():
                    if not inspect(backup.engine).has_table("competitions"):
                        raise StorageError
            except StorageError:
                raise StorageError(f"{path} is not a bidhall backup") from None
            backup.migrate()
            lock = InstanceLock(database)
            try:
                database.migrate()
                _copy_tables(backup, database)
            finally:
                lock.release()


def _copy_tables(source: Database, target: Database) -> None:
    tables = Base.metadata.sorted_tables
    with source.engine.connect() as reader, target.engine.begin() as writer:
        if any(writer.scalar(select(func.count()).select_from(table)) for table in tables):
            raise StorageError(f"{target} is not empty; restore into a new data directory or a new database")
        if not source.is_sqlite:  # an SQLite transaction is a snapshot already
            reader.execution_options(isolation_level="REPEATABLE READ")
        for table in tables:
            batch_size = _ARCHIVE_BATCH_SIZE if table is ArchiveRow.__table__ else _BATCH_SIZE
            rows = reader.execute(select(table).execution_options(yield_per=batch_size))
            for batch in rows.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in batch])
            if not target.is_sqlite and "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writer.execute(select(func.setval(sequence, func.max(table.c.id))))
