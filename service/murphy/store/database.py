"""Connections and transactions. What differs between the two databases is here."""

import fcntl
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import IO, Any

import sqlalchemy as sa

from murphy.errors import UnavailableError
from murphy.json_values import encode_json
from murphy.store.lock_waiters import LOCK_TIMEOUT_SECONDS

type Clock = Callable[[], float]

_POOL_SIZE = 8
_MIGRATION_LOCK = int.from_bytes(b"murphy")
_POSTGRESQL_SETTINGS = (
    "-c synchronous_commit=on -c lock_timeout=1s "
    r"-c default_transaction_isolation=read\ committed "
    # Frees the tests that a frozen or unreachable node has locked.
    r"-c idle_in_transaction_session_timeout=20s "
    # Likewise if it stopped reading in mid-response. Also closes a lost node's connections.
    "-c tcp_user_timeout=20s -c tcp_keepalives_idle=10 "
    # Each query has an index. A plan cached while a table was small must use it too.
    "-c enable_seqscan=off -c enable_bitmapscan=off "
    "-c plan_cache_mode=force_generic_plan -c jit=off"
)
_BEGIN_WITH_LONG_TIMEOUT = f"BEGIN; SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'"
# Without these, an unreachable server would block a thread for hours.
_LIBPQ_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
# A mistyped URL or libpq's `host=... dbname=...`, which must not start an empty SQLite file.
_POSTGRESQL_LIKE = re.compile(r"\s*(postgres(ql)?[:+]|(host|dbname|user|password|port)\s*=)")
# Does not quote the location, since any part of a malformed URL may be the password.
_BAD_LOCATION = (
    "Give a SQLite file's path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST:PORT/NAME. "
    "In a password, write @ as %40."
)


class Database:
    def __init__(self, url: sa.URL, **connect_args: Any) -> None:
        self.engine = sa.create_engine(
            url,
            connect_args=connect_args,
            # Transactions are begun by `begin_write`, so that a read is one round trip, not three.
            isolation_level="AUTOCOMMIT",
            json_serializer=encode_json,
            pool_size=_POOL_SIZE,
            max_overflow=0,
            pool_timeout=LOCK_TIMEOUT_SECONDS,
            # The newest connection has the warmest page cache.
            pool_use_lifo=True,
            # Errors are logged, and parameters hold seeds and users' ids.
            hide_parameters=True,
        )

    def open_connection(self) -> sa.Connection:
        """In autocommit mode: each statement sees the latest commit."""
        return self.engine.connect()

    @contextmanager
    def begin_write(self, long_timeout: bool = True) -> Iterator[sa.Connection]:
        """A transaction that is durable at the block's end. Locks time out after 30 s, or 1 s."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql(_BEGIN_WITH_LONG_TIMEOUT if long_timeout else "BEGIN")
            yield connection

    def begin_optimistic_write(self) -> AbstractContextManager[sa.Connection]:
        """For reads that end in one `save_changes`, which on PostgreSQL needs no transaction."""
        return self.open_connection()

    @contextmanager
    def begin_migration(self) -> Iterator[sa.Connection]:
        """A transaction that only one process is in at a time."""
        with self.begin_write() as connection:
            _check_encoding(connection)
            # Another process's migration or restore may take arbitrarily long.
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            connection.exec_driver_sql("SET LOCAL lock_timeout = DEFAULT")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _check_encoding(connection: sa.Connection) -> None:
    """Not on every connection, so that such a database can still be backed up or moved."""
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding != "UTF8":
        raise ValueError(
            f"The database's encoding is {encoding}, and Murphy needs UTF8. Use `CREATE DATABASE "
            "NAME ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0`, and `murphy move` for any data."
        )


def is_postgresql(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql"


def get_driver_connection(connection: sa.Connection) -> Any:
    """For simple SQLite statements, which cost less than SQLAlchemy's overhead."""
    return connection.connection.driver_connection


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        url = sa.URL.create("sqlite", database=str(path))
        super().__init__(url, timeout=LOCK_TIMEOUT_SECONDS)
        self.path = path
        # A file lock belongs to the process, so its threads also need a mutex.
        self._mutex = Lock()
        self._lock_file: IO[bytes] | None = None
        self._writer: sa.Connection | None = None
        sa.event.listen(self.engine, "connect", self._configure_connection)

    @staticmethod
    def _configure_connection(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA synchronous = FULL")
        # On macOS, fsync alone leaves commits and checkpoints in the drive's cache.
        connection.execute("PRAGMA fullfsync = ON")

    @contextmanager
    def hold_write_lock(self) -> Iterator[None]:
        """Queue writers in the kernel. SQLite's busy handler polls, and starves some of them."""
        if not self._mutex.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise UnavailableError("A long write holds the database. Retry shortly.")
        try:
            if self._lock_file is None:
                self._lock_file = open(f"{self.path}.lock", "wb", buffering=0)  # noqa: SIM115
            fcntl.flock(self._lock_file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._lock_file, fcntl.LOCK_UN)
        finally:
            self._mutex.release()

    @contextmanager
    def begin_write(self, long_timeout: bool = True) -> Iterator[sa.Connection]:
        with self.hold_write_lock():
            # Writes are serialized anyway, and a single connection keeps its pages cached.
            self._writer = self._writer or self.engine.connect()
            try:
                with self._writer.begin():
                    get_driver_connection(self._writer).execute("BEGIN IMMEDIATE")
                    yield self._writer
            except sa.exc.DBAPIError:
                # A commit that fails may leave the transaction open, and every worker locked out.
                get_driver_connection(self._writer).rollback()
                raise

    def begin_optimistic_write(self) -> AbstractContextManager[sa.Connection]:
        return self.begin_write()

    @contextmanager
    def begin_migration(self) -> Iterator[sa.Connection]:
        with self.hold_write_lock():
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with self.open_connection() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.begin_write() as connection:
            yield connection

    def close(self) -> None:
        with self._mutex:
            for resource in (self._writer, self._lock_file):
                if resource:
                    resource.close()
            self._writer = self._lock_file = None
        super().close()


def _parse_location(location: str) -> sa.URL:
    if "://" not in location and not _POSTGRESQL_LIKE.match(location):
        return sa.URL.create("sqlite", database=location)
    with suppress(ValueError, sa.exc.ArgumentError):
        url = sa.make_url(location)
        if "@" not in (url.host or ""):
            return url
    raise ValueError(_BAD_LOCATION)


def open_database(location: str) -> Database:
    """From a PostgreSQL URL, a SQLite URL or a file's path."""
    url = _parse_location(location)
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return SqliteDatabase(Path(url.database).resolve())
    if backend in ("postgresql", "postgres"):
        options = f"{_POSTGRESQL_SETTINGS} {url.query.get('options', '')}"
        # Overrides PGCLIENTENCODING and the role's or database's default.
        query = {**_LIBPQ_DEFAULTS, **url.query, "options": options, "client_encoding": "utf8"}
        return Database(url.set(drivername="postgresql+psycopg", query=query))
    raise ValueError(_BAD_LOCATION)
