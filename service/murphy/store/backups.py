"""Atomic backup, restore, move and compaction. A failure raises `DatabaseUnusableError`."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
import tenacity

from murphy.store import migrate
from murphy.store.backup_file import has_valid_checksum, is_backup, write_checksum
from murphy.store.database import Clock, Database, SqliteDatabase, is_postgresql, open_database
from murphy.store.erasure import erase_deleted_rows
from murphy.store.migrate import DatabaseUnusableError, translate_errors
from murphy.store.ownership import suspend_restored
from murphy.store.restored import mark_tests_restored
from murphy.store.table_copy import copy_rows, copy_schema

# SQLite treats a file with such a suffix as part of the database beside it.
_SIDECAR_SUFFIXES = ("-wal", "-shm", "-journal")


def create_backup(location: str, file: Path) -> None:
    with (
        translate_errors("Cannot back up"),
        closing(_open_existing_database(location)) as database,
        _open_snapshot(database) as source,
        _create_atomically(file) as temporary,
    ):
        with _connect_temporary(temporary) as target:
            copy_rows(source, target, copy_schema(source, target))
        write_checksum(temporary)


def restore_backup(file: Path, location: str, clock: Clock = time.time) -> None:
    with translate_errors("Cannot restore"):
        if not is_backup(file):
            raise DatabaseUnusableError(f"{file} was not made by `murphy backup`.")
        if not has_valid_checksum(file):
            raise DatabaseUnusableError(f"{file} is truncated or modified: its checksum differs.")
        read_only = {"uri": "true", "immutable": "1"}
        with (
            _connect_sqlite(file.resolve().as_uri(), read_only) as source,
            closing(open_database(location)) as database,
            _create_database(database) as target,
        ):
            copy_rows(source, target, copy_schema(source, target))
            migrate.upgrade_schema(target)
            suspend_restored(target)
            mark_tests_restored(database, target, clock)


def move_database(location: str, new_location: str) -> None:
    """Writers block, and then find the source retired, so no write is lost."""
    with (
        translate_errors("Cannot move"),
        closing(_open_existing_database(location)) as database,
        database.begin_write() as source,
        closing(open_database(new_location)) as new_database,
        _create_database(new_database) as target,  # committed first
    ):
        tables = copy_schema(source, target)
        if is_postgresql(source):
            _lock_tables(source, tables)
        copy_rows(source, target, tables)
        migrate.upgrade_schema(target)
        # Without its version, a server that still runs on the source is not ready.
        for name in (*(table.name for table in tables), "alembic_version"):
            source.exec_driver_sql(f'ALTER TABLE "{name}" RENAME TO "{migrate.MOVED_PREFIX}{name}"')


def compact_database(location: str) -> None:
    """Rewrites the files without deleted rows, whatever their size. Requests wait meanwhile."""
    with translate_errors("Cannot compact"), closing(_open_existing_database(location)) as database:
        with database.open_connection() as connection:
            if migrate.read_revision(connection) is None:
                raise DatabaseUnusableError("This is not a database of Murphy's. Check --database.")
        if not erase_deleted_rows(database, max_rewrite_bytes=inf):
            raise DatabaseUnusableError("A backup or a long transaction is running. Retry later.")


# Requests lock tables in several orders, so this can be a deadlock's victim.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(sa.exc.OperationalError),
    stop=tenacity.stop_after_attempt(10) | tenacity.stop_after_delay(30),
    reraise=True,
)
def _lock_tables(source: sa.Connection, tables: list[sa.Table]) -> None:
    # Writers lock their test first.
    names = ", ".join(f'"{table.name}"' for table in tables)
    with source.begin_nested():
        source.exec_driver_sql(f"LOCK TABLE tests, {names} IN ACCESS EXCLUSIVE MODE")


def _open_existing_database(location: str) -> Database:
    database = migrate.open_live_database(location)
    if isinstance(database, SqliteDatabase) and not database.path.is_file():
        raise DatabaseUnusableError(f"There is no database at {database.path}. Check --database.")
    return database


@contextmanager
def _open_snapshot(database: Database) -> Iterator[sa.Connection]:
    """A consistent snapshot that blocks no writer."""
    with database.engine.connect() as connection:
        if is_postgresql(connection):
            connection.execution_options(isolation_level="REPEATABLE READ")
        else:
            connection.exec_driver_sql("BEGIN")
        yield connection


@contextmanager
def _create_database(database: Database) -> Iterator[sa.Connection]:
    if isinstance(database, SqliteDatabase):
        with (
            _create_atomically(database.path) as temporary,
            _connect_temporary(temporary) as connection,
        ):
            yield connection
    else:
        # A server that starts meanwhile waits.
        with database.begin_migration() as connection:
            yield connection


@contextmanager
def _connect_sqlite(name: str, options: dict[str, str]) -> Iterator[sa.Connection]:
    url = sa.URL.create("sqlite", database=name, query=options)
    with sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True).begin() as connection:
        yield connection


@contextmanager
def _connect_temporary(temporary: Path) -> Iterator[sa.Connection]:
    with _connect_sqlite(str(temporary), {}) as connection:
        # The file is synced once at the end, or discarded.
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        yield connection


def _check_path_unused(path: Path) -> None:
    if path.name.endswith(_SIDECAR_SUFFIXES):
        raise DatabaseUnusableError(f"SQLite reserves names like {path.name}. Give another.")
    for name in (f"{path}{suffix}" for suffix in ("", *_SIDECAR_SUFFIXES)):
        if os.path.lexists(name):
            raise DatabaseUnusableError(f"{name} exists. Give a new name, or move that file away.")


@contextmanager
def _create_atomically(path: Path) -> Iterator[Path]:
    """Yields a temporary file, which appears at `path` once it is complete and on disk."""
    _check_path_unused(path)
    if not path.parent.is_dir():
        raise DatabaseUnusableError(f"There is no directory {path.parent}.")
    with TemporaryDirectory(prefix=".murphy-", dir=path.parent) as directory:
        temporary = Path(directory, "incomplete")
        # It holds seeds and units' ids.
        temporary.touch(0o600)
        yield temporary
        _sync_path(temporary)
        try:
            # Unlike a rename, a link never replaces a file that has appeared meanwhile.
            os.link(temporary, path)
        except OSError:
            # Some file systems have no links.
            _check_path_unused(path)
            temporary.rename(path)
    _sync_path(path.parent)


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
