"""A request reads only the rows that it needs, whatever PostgreSQL estimates for a test's size."""

import sqlalchemy as sa

from murphy.jobs.webhook_dispatcher import WebhookDispatcher
from murphy.store.tables import assignments, designs, log, messages, receipts, tests
from tests.support.storage import on_postgresql

SIZE = 20_000


def count_rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return max([own, *map(count_rows_read, plan.get("Plans", []))])


@on_postgresql
def test_a_large_test_among_small_ones_is_never_scanned(api, store):
    small = api.create_test()
    small.post("assignments", {"units": list("abcdefghij")}, key="k")
    with store.database.begin_write() as connection:
        for table in (assignments, log, receipts):
            others = ", ".join(table.c.keys()[1:])
            connection.exec_driver_sql(
                f"ALTER TABLE {table.name} SET (autovacuum_enabled = off); "
                f"INSERT INTO {table.name} (test, {others}) "
                f"SELECT copy, {others} FROM {table.name}, generate_series(100, 3000) copy; "
                f"ANALYZE {table.name}"
            )
    test = api.create_test(stopping={"min_observations": 10**9})
    for start in range(0, SIZE, 10_000):
        units = [f"u{number}" for number in range(start, start + 10_000)]
        assigned = test.post("assignments", {"units": units})["assignments"]
    test.report([{"unit": unit, "value": 1, "id": unit} for unit in units])

    queries = []
    engine = store.database.engine
    sa.event.listen(engine, "before_cursor_execute", lambda *call: queries.append(call[2:4]))
    test.report_value(assigned[::100], 1)
    test.report([{"unit": f"u{n}", "value": 1, "id": str(n)} for n in range(0, 9000, 90)])
    for route in ("assignments", "assignments?only_open=true", "log", "log/sample", "units/u5"):
        test.get(route)

    reads = [each for each in queries if each[0].startswith("SELECT")]
    assert len(reads) > 10
    with store.database.open_connection() as connection:
        for statement, values in reads:
            explain = f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}"
            plan = connection.exec_driver_sql(explain, values).scalar()[0]["Plan"]
            assert count_rows_read(plan) < SIZE / 10, statement


@on_postgresql
def test_plans_cached_on_a_small_database_suit_a_large_one(api, store, clock):
    store.webhooks.create_webhook("hook", "http://127.0.0.1:1/", None, "admin")
    dispatcher, copies = WebhookDispatcher(store, None), 500

    def execute_all(*statements):
        # With one thread, the pool always returns the same connection.
        with store.database.open_connection() as connection:
            return [connection.exec_driver_sql(each) for each in statements][-1]

    def measure_index_reads():
        count = (
            "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname IN ('log', 'designs')"
        )
        before = execute_all("SELECT pg_stat_force_next_flush()", count).scalar()
        store.reader.list_tests(5, archived=False, cursor=copies)
        claim = dispatcher._claim_message(1)
        clock.now += 100
        return claim, execute_all("SELECT pg_stat_force_next_flush()", count).scalar() - before

    api.create_test()
    tables = (tests, designs, log, messages)
    execute_all(*(f"ALTER TABLE {each.name} SET (autovacuum_enabled = off)" for each in tables))
    execute_all("ANALYZE")
    for _ in range(8):  # until the driver has prepared each statement
        measure_index_reads()
    each_copy = f"generate_series(2, {copies}) copy"
    for table in (tests, designs, log):
        key, *others = table.c.keys()
        values = ", ".join("copy::text" if name == "id" else name for name in others)
        execute_all(
            f"INSERT INTO {table.name} ({key}, {', '.join(others)}) "
            f"SELECT copy, {values.replace('kind', repr('warning'))} FROM {table.name}, {each_copy}"
        )
    execute_all(
        f"INSERT INTO {messages.name} SELECT copy, 1, 1, 'pending', 0, copy FROM {each_copy}"
    )
    claim, read = measure_index_reads()
    assert claim
    assert 0 < read < 20
