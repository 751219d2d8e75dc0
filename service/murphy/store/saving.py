"""Writing a transaction's state, log, assignments and receipts."""

from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from murphy.engine.repository import Allocation, Changes
from murphy.engine.state import LiveTest
from murphy.errors import UnavailableError
from murphy.stats.sufficient_stats import SufficientStats
from murphy.store import serialization
from murphy.store.bulk_insert import BulkInsert
from murphy.store.migrate import REVISION, get_head_revision
from murphy.store.serialization import STATE_COLUMNS, RowValues, TestRow
from murphy.store.tables import allocations, assignments, log, receipts, tests

_ASSIGNMENTS = BulkInsert(
    assignments, update_columns=["arm", "allocation", "state", *SufficientStats._fields]
)
_LOG, _RECEIPTS = BulkInsert(log), BulkInsert(receipts)

_UNCHANGED = sa.and_(
    tests.c.pk == sa.bindparam("test_pk"),
    tests.c.log_hash == sa.bindparam("expected_hash"),
    sa.exists().where(sa.bindparam("revision", callable_=get_head_revision) == REVISION),
)
_SELECT_UNCHANGED = sa.select(tests.c.pk).where(_UNCHANGED)
_SAVE_STATE = (
    tests.update()
    .where(_UNCHANGED)
    .values({name: sa.bindparam(f"new_{name}") for name in STATE_COLUMNS})
)


class SavedRows(NamedTuple):
    state: dict[str, Any]
    assignments: list[RowValues]


class StaleStateError(UnavailableError):
    """The test or the schema changed, so nothing was saved. Under the lock, it is the schema."""

    def __init__(self) -> None:
        super().__init__("A newer release has migrated the database. Retry on one of its nodes.")


@cache
def _build_single_statement(inserts: tuple[BulkInsert, ...]) -> sa.Executable:
    saved = _SAVE_STATE.returning(tests.c.pk).cte("saved")
    ctes = (insert.build_postgresql_insert(saved.c.pk).cte() for insert in inserts)
    return sa.select(saved).add_cte(*ctes)


def save_changes(
    connection: sa.Connection, test: TestRow, live: LiveTest, changes: Changes
) -> SavedRows:
    """Takes effect only if the row still equals `test`. On PostgreSQL it is one statement."""
    entries = serialization.serialize_log_entries(changes.entries, test.log_hash)
    if entries:
        live.state.log_hash = entries[-1][-1]
        row = serialization.serialize_state(live)
    else:
        # Nothing changes without a log entry.
        row = {name: getattr(test, name) for name in STATE_COLUMNS}
    saved = SavedRows(row, serialization.serialize_assignments(changes.assignments))
    receipt_rows = serialization.serialize_receipts(changes.receipts)
    all_rows = {_ASSIGNMENTS: saved.assignments, _LOG: entries, _RECEIPTS: receipt_rows}
    inserts = {insert: rows for insert, rows in all_rows.items() if rows}
    if not inserts:
        return saved
    values = {f"new_{name}": value for name, value in row.items()}
    values |= {"test_pk": test.pk, "expected_hash": test.log_hash}
    on_sqlite = connection.dialect.name == "sqlite"
    if not on_sqlite:
        for insert, rows in inserts.items():
            values |= insert.encode_columns(rows)
    statement = _SAVE_STATE if on_sqlite else _build_single_statement(tuple(inserts))
    if not connection.execute(statement, values).rowcount:
        raise StaleStateError
    if on_sqlite:
        for insert, rows in inserts.items():
            insert.execute_on_sqlite(connection, test.pk, rows)
    return saved


def check_unchanged(connection: sa.Connection, test: TestRow) -> None:
    """For a response that depends on `test`, but has nothing to save."""
    values = {"test_pk": test.pk, "expected_hash": test.log_hash}
    if not connection.execute(_SELECT_UNCHANGED, values).first():
        raise StaleStateError


def save_allocation(connection: sa.Connection, test: TestRow, allocation: Allocation) -> None:
    key = {"test": test.pk, "version": allocation.version}
    connection.execute(allocations.delete().filter_by(**key))
    arrays = serialization.serialize_allocation(allocation)
    connection.execute(allocations.insert(), key | {"arrays": arrays})
