"""Distinguishing database and disk failures from bugs."""

import errno
import sqlite3

import psycopg
import sqlalchemy as sa

_DRIVER_ERRORS = (
    sqlite3.OperationalError,
    psycopg.OperationalError,
    psycopg.InterfaceError,
    # After a failover, the old primary.
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    # After a move, the old database.
    psycopg.errors.UndefinedTable,
)
_DISK_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.EMFILE}


def is_lock_timeout(error: BaseException) -> bool:
    return isinstance(getattr(error, "orig", None), psycopg.errors.LockNotAvailable)


def describe_storage_error(error: BaseException) -> str | None:
    """The cause of a storage failure, without row data. None for any other error."""
    original = getattr(error, "orig", error)
    if isinstance(original, OSError):
        return original.strerror if original.errno in _DISK_ERRNOS else None
    if isinstance(original, sa.exc.TimeoutError):
        return "Timed out waiting for a pooled connection."
    # SQLite reports a damaged file with its base class.
    if isinstance(original, _DRIVER_ERRORS) or type(original) is sqlite3.DatabaseError:
        return str(original).partition("\n")[0] or type(original).__name__
    return None
