"""Removing deleted rows from the database's files. A `DELETE` only marks their space as free."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from murphy.store.database import Database, SqliteDatabase
from murphy.store.errors import is_lock_timeout
from murphy.store.tables import PER_TEST_TABLES, erasures, tests

# A rewrite blocks requests, so the background job skips a larger file or PostgreSQL table.
MAX_REWRITE_BYTES = 16 * 2**20
# Deletions within this time share one erasure.
DELAY_SECONDS = 10
RETRY_SECONDS = 60
_LOCK_TIMEOUT_MILLISECONDS = 200
_SNAPSHOT_TIMEOUT_SECONDS = 2

_HAS_OLDER_SNAPSHOT = sa.text(
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
    "AND age(backend_xmin) >= age(CAST(:transaction_id AS xid))"
)


def request_erasure(connection: sa.Connection, now: float) -> None:
    """Call it in the transaction that deletes, so that the request survives a crash."""
    connection.execute(erasures.insert().values(due_at=now + DELAY_SECONDS))


def run_due_erasures(database: Database, now: float) -> None:
    """Safe in concurrent processes: postponing the requests leases them."""
    with database.open_connection() as connection:
        if not connection.scalar(sa.select(sa.exists().where(erasures.c.due_at <= now))):
            return
    unleased = erasures.update().where(erasures.c.due_at <= now + DELAY_SECONDS)
    lease = unleased.values(due_at=now + RETRY_SECONDS).returning(erasures.c.pk)
    with database.begin_write() as connection:
        leased = connection.scalars(lease).all()
    if leased and erase_deleted_rows(database, MAX_REWRITE_BYTES):
        with database.begin_write() as connection:
            connection.execute(erasures.delete().where(erasures.c.pk.in_(leased)))


def erase_deleted_rows(database: Database, max_rewrite_bytes: float) -> bool:
    """Returns False if a long transaction, such as a backup's, may still read the rows."""
    if isinstance(database, SqliteDatabase):
        return _erase_on_sqlite(database, max_rewrite_bytes)
    try:
        return _erase_on_postgresql(database, max_rewrite_bytes)
    except sa.exc.OperationalError as error:
        if is_lock_timeout(error):
            return False
        raise


@contextmanager
def _open_unpooled_connection(database: Database, setting: str) -> Iterator[sa.Connection]:
    with database.open_connection() as connection:
        try:
            connection.exec_driver_sql(setting)
            yield connection
        finally:
            connection.invalidate()


def _erase_on_sqlite(database: SqliteDatabase, max_rewrite_bytes: float) -> bool:
    """`secure_delete` has zeroed the rows, but not their copies in the WAL or in split pages."""
    setting = f"PRAGMA busy_timeout = {_LOCK_TIMEOUT_MILLISECONDS}"
    with _open_unpooled_connection(database, setting) as connection:

        def run_checkpoint(mode: str) -> bool:
            is_busy = connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").one()[0]
            return not is_busy

        run_checkpoint("PASSIVE")  # copies most pages without blocking writers
        with database.hold_write_lock():
            if not run_checkpoint("TRUNCATE"):
                return False
            if database.path.stat().st_size <= max_rewrite_bytes:
                connection.exec_driver_sql("VACUUM")
            return run_checkpoint("TRUNCATE")


def _erase_on_postgresql(database: Database, max_rewrite_bytes: float) -> bool:
    """A plain `VACUUM` frees the rows' space for reuse, and only `FULL` drops their bytes."""
    setting = f"SET lock_timeout = {_LOCK_TIMEOUT_MILLISECONDS}"
    with _open_unpooled_connection(database, setting) as connection:
        if not _wait_for_older_snapshots(connection):
            return False
        for table in (tests, *PER_TEST_TABLES):
            size = connection.execute(sa.select(sa.func.pg_total_relation_size(table.name)))
            is_full = size.scalar_one() <= max_rewrite_bytes
            # The planner's statistics hold sample values too.
            connection.exec_driver_sql(f'VACUUM (FULL {is_full}, ANALYZE) "{table.name}"')
    return True


def _wait_for_older_snapshots(connection: sa.Connection) -> bool:
    """`VACUUM` keeps every row that an open snapshot can see."""
    values = {"transaction_id": connection.scalar(sa.text("SELECT pg_current_xact_id()::xid"))}
    deadline = time.monotonic() + _SNAPSHOT_TIMEOUT_SECONDS
    while connection.scalar(_HAS_OLDER_SNAPSHOT, values):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
