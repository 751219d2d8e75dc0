"""A worker starts from the rows that it last wrote, and must detect every change by another."""

import pytest
import sqlalchemy as sa

from tests.support.client import Api, get_counts


@pytest.fixture
def workers(open_store):
    """One test as two workers see it. The first has made the last few changes."""
    first, second = (Api.from_store(open_store()) for _ in range(2))
    test = first.create_test(id="shared", stopping={"min_observations": 10**6})
    for _ in range(3):
        test.report_value(test.assign(1), 0)
    return test, second.get_handle(test.id)


def build_outcome(assigned, value):
    return {"assignment": assigned["id"], "value": value}


def test_an_outcome_that_another_worker_saved_is_a_duplicate(workers):
    local, remote = workers
    (assigned,) = local.assign(1)
    remote.report(build_outcome(assigned, 1))
    assert get_counts(local.report(build_outcome(assigned, 1))) == (0, 1, 0)
    assert local.get_status()["observations"] == 4


def test_an_assignment_from_another_worker_is_accepted(workers):
    local, remote = workers
    (assigned,) = remote.assign(1)
    assert get_counts(local.report(build_outcome(assigned, 1))) == (1, 0, 0)


def test_no_position_is_assigned_twice(workers):
    local, remote = workers
    assigned = [
        test.next()["assignment"] for test in [remote, local, local, local, remote, local] * 3
    ]
    assert len(set(assigned)) == local.get_status()["open_assignments"] == 18


def test_a_response_that_writes_nothing_is_not_stale(workers):
    local, remote = workers
    for _ in range(2):
        local.post("next", {"unit": "u"})
    remote.post("pause")
    assert local.post("next", {"unit": "u"})["status"] == "paused"


def test_a_test_that_was_replaced_gets_none_of_the_old_rows(workers):
    local, remote = workers
    (assigned,) = local.assign(1)
    remote.api.request("DELETE", remote.path, expect=204)
    remote.api.create_test(id="shared")
    local.post("outcomes", build_outcome(assigned, 1), expect=422)
    assert local.get_status()["observations"] == 0


def test_a_concurrently_written_receipt_is_honoured(workers, clock):
    """A receipt alone leaves the log's hash as it was."""
    local, remote = workers
    local.post("next", {"unit": "u"})
    concurrent_writes = [lambda: remote.post("next", {"unit": "u"}, key="k")]
    engine = clock.stores[0].database.engine
    if engine.dialect.name == "sqlite":
        pytest.skip("SQLite's writers always hold the lock.")

    @sa.event.listens_for(engine, "before_cursor_execute")
    def write_concurrently(_connection, _cursor, statement, *_):
        if "UPDATE tests" in statement and concurrent_writes:
            concurrent_writes.pop()()

    local.post("next", {"unit": "another"}, key="k", expect=422)
    assert not concurrent_writes
    assert local.get_status()["open_assignments"] == 1


def test_a_sole_writer_makes_no_read_query(workers, clock):
    local, _ = workers
    engine, statements = clock.stores[0].database.engine, []
    (assigned,) = local.assign(1)
    sa.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    local.post("next", {"outcome": build_outcome(assigned, 1)})
    (statement,) = statements
    assert "UPDATE tests" in statement
