"""The tables, and the queries that a request makes."""

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from murphy.store import tables
from tests.support.client import build_totals


def test_the_migrations_build_the_declared_tables(store):
    with store.database.open_connection() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.parametrize(
    "change", [tables.log.update().values(kind="x"), tables.log.delete()], ids=["update", "delete"]
)
def test_the_log_is_append_only(api, store, change):
    test = api.create_test()
    with (
        pytest.raises(sa.exc.IntegrityError, match="append-only"),
        store.database.begin_write() as connection,
    ):
        connection.execute(change)
    assert len(test.get_log("created")) == 1


def test_deleting_a_test_deletes_its_rows_and_no_others(api, store):
    def count_rows():
        with store.database.open_connection() as connection:
            count = sa.select(sa.func.count())
            counted = [t for t in tables.metadata.sorted_tables if t is not tables.erasures]
            return [connection.scalar(count.select_from(t)) for t in counted]

    api.create_test().post("next", key="k")
    before = count_rows()
    deleted = api.create_test()
    deleted.post("next", key="k")
    api.request("DELETE", deleted.path, expect=204)
    assert count_rows() == before


def test_a_request_makes_the_same_queries_early_and_late(api, store):
    test = api.create_test(stopping={"min_observations": 10**9})
    statements = []
    sa.event.listen(
        store.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )

    def record_queries():
        statements.clear()
        first, second = test.assign(2)
        test.report_value([first], 1)
        test.post("next", {"outcome": {"assignment": second["id"], "value": 0}}, key=first["id"])
        test.report([build_totals(arm, 1, 0) for arm in "ab"])
        test.get_status()
        return list(statements)

    test.report_value(test.assign(100), 0)
    record_queries()  # the first idempotency key triggers the one-time scan for legacy receipts
    early = record_queries()
    test.report_value(test.assign(5000), 1)
    test.report(build_totals("a", 1_000_000, 500_000))
    assert record_queries() == early != []


def test_a_long_read_blocks_no_write(api, store):
    test = api.create_test()
    assigned = test.assign(50)
    with (
        store.database.open_connection() as connection,
        connection.execute(tables.log.select()) as rows,
    ):
        rows.fetchone()
        assert test.report_value(assigned, 0)["accepted"] == 50
        assert len(rows.fetchall()) == 50
