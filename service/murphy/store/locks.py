"""Locking a test's row, without letting lock waits exhaust the connection pool."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from murphy.store.database import Database
from murphy.store.design_cache import find_test
from murphy.store.errors import is_lock_timeout
from murphy.store.lock_waiters import LockWaitLimiter, on_stall
from murphy.store.serialization import TestRow

# Half of a worker's connections.
_MAX_LONG_WAITS = 4
_LOCKED = "A long write holds this test. Retry shortly."


@contextmanager
def suppress_lock_timeout() -> Iterator[None]:
    """Exits the block if PostgreSQL's `lock_timeout` expires."""
    try:
        yield
    except sa.exc.OperationalError as error:
        if not is_lock_timeout(error):
            raise
        on_stall.get()()


class TestLocks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters = LockWaitLimiter(_MAX_LONG_WAITS, _LOCKED)

    @contextmanager
    def lock_test(self, test_id: str) -> Iterator[tuple[sa.Connection, TestRow]]:
        """A transaction with the test locked."""
        with ExitStack() as transaction:
            yield self._acquire_lock(test_id, transaction)

    def _acquire_lock(self, test_id: str, transaction: ExitStack) -> tuple[sa.Connection, TestRow]:
        def try_lock(long_timeout: bool) -> tuple[sa.Connection, TestRow]:
            with ExitStack() as attempt:
                connection = attempt.enter_context(self._database.begin_write(long_timeout))
                test = find_test(connection, test_id, lock=True)
                transaction.push(attempt.pop_all())
            return connection, test

        if not self._waiters.has_slot(test_id):
            with suppress_lock_timeout():
                return try_lock(long_timeout=False)
        with self._waiters.acquire_slot(test_id):
            return try_lock(long_timeout=True)
