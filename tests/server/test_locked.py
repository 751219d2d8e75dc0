"""While some tests are locked, as by a frozen node or a long upload, the others are served."""

import json
import select
import time
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from murphy.server import concurrency_limiter
from murphy.store import database
from murphy.store.design_cache import find_test
from tests.server.support import read_response, run_node
from tests.support.client import ENDLESS, build_design, run_in_parallel
from tests.support.storage import on_postgresql

pytestmark = on_postgresql
LARGE_BODY = b"{}".ljust(40_000)
REQUEST_COUNT = 2 * concurrency_limiter.MAX_RUNNING


@pytest.mark.parametrize(
    ("locked", "path", "body"),
    [
        (1, "/v1/tests/t{}/next", b"{}"),
        (1, "/v1/tests/t{}/next", LARGE_BODY),
        (1, "/v1/tests", json.dumps(build_design(id="t0", **ENDLESS)).encode()),
        (10, "/v1/tests/t{}/next", b"{}"),
    ],
    ids=["one queue", "large bodies", "repeated creation", "more tests than connections"],
)
def test_locked_tests_block_no_other(location, store, tmp_path, locked, path, body):
    with run_node(location, tmp_path / "log") as node, ExitStack() as stack:
        *tests, other = [node.api.create_test(id=f"t{n}", **ENDLESS) for n in range(locked + 1)]
        for _ in range(2):
            tests[0].next()  # So that the next write starts from the rows in memory.
        requests = [node.build_post(path.format(n % locked), body) for n in range(REQUEST_COUNT)]
        with store.database.begin_write() as connection:
            for test in tests:
                find_test(connection, test.id, lock=True)
            pending = [stack.enter_context(node.connect(each)) for each in requests]
            time.sleep(0.3)
            assert other.post("next", LARGE_BODY)["assignment"]
            assert other.get_status()["open_assignments"] == 1
            assert select.select(pending, [], [], 0)[0] == []
        assert {read_response(connection).status for connection in pending} == {200}
        assigned = sum(test.get_status()["open_assignments"] for test in tests)
        assert assigned == 2 + REQUEST_COUNT * path.endswith("next")


def test_a_lock_timeout_fails_the_whole_queue(api, store, monkeypatch):
    test, attempts = api.create_test(), []
    monkeypatch.setattr(
        database, "_BEGIN_WITH_LONG_TIMEOUT", "BEGIN; SET LOCAL lock_timeout = '10ms'"
    )
    with store.database.begin_write() as connection:
        find_test(connection, test.id, lock=True)
        sa.event.listen(store.database.engine, "handle_error", attempts.append)
        run_in_parallel(lambda _: test.post("next", expect=503), range(8))
    assert len(attempts) < 8
    assert test.get_status()["open_assignments"] == 0
