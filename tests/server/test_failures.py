"""A database that fails gives a 503, and the node recovers by itself."""

import resource
import socket
from contextlib import ExitStack, closing
from threading import Event

import pytest
import sqlalchemy as sa

from murphy.jobs import expiry_scheduler
from murphy.store import database, readiness
from murphy.store.store import Store
from tests.server.support import run_node
from tests.support.client import Api, build_totals, run_in_parallel
from tests.support.receiver import wait_until
from tests.support.storage import on_postgresql

WINDOW = {"outcome": {"window_seconds": 10, "default": 1}}


def assert_unavailable(response):
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert response.headers["Content-Type"] == "application/problem+json"


@on_postgresql
def test_killed_and_refused_connections(location, postgres, tmp_path):
    name = sa.make_url(location).database
    kill = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    with run_node(location, tmp_path / "log") as node:
        test = node.api.create_test(outcome={"window_seconds": 0.2, "default": 1})
        postgres.execute(sa.text(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false"))
        postgres.execute(sa.text(kill))
        for _ in range(3):
            assert_unavailable(node.client.post(f"{test.path}/next"))
            assert_unavailable(node.client.get(test.path))
            assert_unavailable(node.client.get("/health"))
        assert node.api.get("/health/live") == {"status": "ok"}
        assert node.read_metric("murphy_ready") == 0
        wait_until(lambda: any("scheduler failed" in line["message"] for line in node.read_log()))

        postgres.execute(sa.text(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true"))
        assert node.read_metric("murphy_ready") == 1
        test.next()
        wait_until(lambda: test.get_status()["observations"] == 1)


@on_postgresql
def test_a_database_that_has_become_read_only(api, store, location, postgres):
    test, name = api.create_test(), sa.make_url(location).database
    postgres.execute(sa.text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
    store.database.close()
    assert_unavailable(api.send("POST", f"{test.path}/next"))


def test_an_exhausted_pool_rejects_requests_but_the_node_stays_ready(monkeypatch, open_store):
    monkeypatch.setattr(database, "_POOL_SIZE", 2)
    monkeypatch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.2)
    store = open_store()
    api = Api.from_store(store)
    test = api.create_test()
    with ExitStack() as connections:
        # SQLite's writer keeps one for itself.
        while store.database.engine.pool.checkedout() < 2:
            connections.enter_context(store.database.open_connection())
        assert_unavailable(api.send("GET", test.path))
        api.get("/health")
    test.next()


def test_a_file_that_cannot_grow(tmp_path):
    path = tmp_path / "murphy.db"
    with run_node(path, tmp_path / "log") as node:
        test = node.api.create_test(stopping={"min_observations": 10**9})
        (worker,) = node.list_workers()
        before = resource.prlimit(worker, resource.RLIMIT_FSIZE)
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (2**17, before[1]))
        assert_unavailable(node.client.post(f"{test.path}/assignments", json={"count": 10_000}))
        rows, csv = b"arm,value\n" + b"a,1\n" * 2**16, {"Content-Type": "text/csv"}
        assert_unavailable(node.client.post(f"{test.path}/outcomes", content=rows, headers=csv))
        resource.prlimit(worker, resource.RLIMIT_FSIZE, before)
        test.report(build_totals("a", 3, 1))
        assert (test.get_status()["open_assignments"], test.get_status()["observations"]) == (0, 3)
        assert node.list_workers() == [worker]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_full_disk(api, store):
    test = api.create_test()
    with store.database.begin_write() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1").all()
    assert_unavailable(api.send("POST", f"{test.path}/assignments", b'{"count": 10000}'))
    assert test.get_status()["open_assignments"] == 0


def test_health_does_not_wait_for_a_database_that_hangs(monkeypatch):
    monkeypatch.setattr(readiness, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        location = f"postgresql://nobody@127.0.0.1:{silent.getsockname()[1]}/nothing"
        with closing(Store(database.open_database(location))) as store:
            api = Api.from_store(store)
            for problem in run_in_parallel(lambda _: api.get("/health", expect=503), range(8)):
                assert "did not respond" in problem["detail"]
            with silent.accept()[0]:
                silent.setblocking(False)
                with pytest.raises(BlockingIOError):
                    silent.accept()


def test_a_node_is_not_ready_with_another_schema_or_when_stopping(api, store):
    def set_version(version):
        with store.database.begin_write() as connection:
            connection.execute(sa.text(f"UPDATE alembic_version SET version_num = {version}"))

    set_version("'9' || version_num")
    assert "schema" in api.get("/health", expect=503)["detail"]
    set_version("substr(version_num, 2)")
    api.get("/health")
    store.probe.is_stopping = True
    assert "shutting down" in api.get("/health", expect=503)["detail"]
    api.get("/health/live")


def test_a_format_that_a_newer_release_stored_is_a_503(location, store, tmp_path):
    with run_node(location, tmp_path / "log") as node:
        test = node.api.create_test()
        with store.database.begin_write() as connection:
            connection.execute(sa.text("UPDATE tests SET counters = '[]'"))
        assert node.client.get(test.path).status_code == 500
        with store.database.begin_write() as connection:
            connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
        assert_unavailable(node.client.get(test.path))
        assert_unavailable(node.client.post(f"{test.path}/next"))


def test_failing_tests_do_not_starve_expiry(api, store, clock, monkeypatch):
    monkeypatch.setattr(expiry_scheduler, "MAX_TESTS_PER_RUN", 2)
    monkeypatch.setattr(expiry_scheduler, "RETRY_DELAY_SECONDS", 0.1)
    scheduler = expiry_scheduler.ExpiryScheduler(store, Event())
    tests = [api.create_test(id=name, **WINDOW) for name in ("bad1", "bad2", "good")]
    for test in tests:
        test.next()
        clock.now += 0.1
    clock.now += 10
    submit, failed = store.writer.submit_command, []

    def fail_first_attempt(test_id, command):
        if test_id.startswith("bad") and test_id not in failed:
            failed.append(test_id)
            raise RuntimeError
        return submit(test_id, command)

    monkeypatch.setattr(store.writer, "submit_command", fail_first_attempt)
    scheduler.expire_due_tests()
    scheduler.expire_due_tests()
    assert [test.get_status()["open_assignments"] for test in tests] == [1, 1, 0]
    clock.now += 0.2
    scheduler.expire_due_tests()
    assert [test.get_status()["open_assignments"] for test in tests] == [0, 0, 0]
