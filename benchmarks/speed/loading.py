"""Filling a database with many tests, or many outcomes."""

from contextlib import closing

import sqlalchemy as sa

from benchmarks.speed import designs
from benchmarks.speed.backends import execute_autocommit
from benchmarks.speed.report import check_equal
from benchmarks.speed.servers import Server
from murphy.store.database import open_database
from murphy.store.tables import PER_TEST_TABLES, assignments, tests

_DAY = 86_400
_MIX = [
    designs.build_threshold(window_seconds=_DAY, default=0),
    *[designs.build_threshold()] * 3,
    *[designs.build_best_arm()] * 2,
    *[designs.build_beats_control(2)] * 2,
    designs.build_best_move(),
    designs.build_tree_threshold(),
]


def add_tests(server: Server, count: int) -> list[str]:
    """Of several questions. Every tenth has a window pending."""
    ids = [designs.create_test(server.http, _MIX[index % len(_MIX)]) for index in range(count)]
    for test in ids[:: len(_MIX)]:
        designs.create_assignments(server.http, test, 1)
    return ids


def _copy_rows(
    connection: sa.Connection, table: sa.Table, filters: dict, **overrides: object
) -> None:
    """A column overridden with None gets its default."""
    values = {column.name: column for column in table.c} | {
        name: None if value is None else sa.literal(value) for name, value in overrides.items()
    }
    values = {name: value for name, value in values.items() if value is not None}
    rows = sa.select(*values.values()).select_from(table).filter_by(**filters)
    connection.execute(table.insert().from_select(list(values), rows))


def _copy_test(connection: sa.Connection, test: str, copy: str) -> None:
    _copy_rows(connection, tests, {"id": test}, pk=None, id=copy)
    old, new = (connection.scalar(sa.select(tests.c.pk).filter_by(id=id)) for id in (test, copy))
    for table in PER_TEST_TABLES:
        _copy_rows(connection, table, {"test": old}, test=new)


def add_outcomes(server: Server, outcome_count: int, copies: int) -> str:
    """One test filled over HTTP, and copies of all its rows, which are far quicker to make."""
    test = designs.create_with_outcomes(server.http, designs.build_threshold(), outcome_count)
    with closing(open_database(server.database)) as database:
        for index in range(copies):
            with database.begin_write() as connection:
                _copy_test(connection, test, f"copy-{index}")
            designs.check_stored_outcomes(server.http, f"copy-{index}", outcome_count)
        with database.open_connection() as connection:
            rows = connection.scalar(sa.select(sa.func.count()).select_from(assignments))
    check_equal("Stored assignments", rows, outcome_count * (1 + copies))
    return test


def run_maintenance(server: Server) -> None:
    """Run the maintenance that a bulk load triggers, so that it slows no later measurement."""
    if server.database.startswith("sqlite"):
        execute_autocommit(server.database, "PRAGMA wal_checkpoint(TRUNCATE)")
    else:
        execute_autocommit(server.database, "VACUUM ANALYZE")
