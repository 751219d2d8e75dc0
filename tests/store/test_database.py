"""Opening a database, and waiting for its locks."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from murphy.store import database
from murphy.store.migrate import DatabaseUnusableError, open_live_database, open_migrated_database
from tests.support.receiver import wait_until
from tests.support.storage import on_postgresql


@pytest.fixture
def short_timeout_location(location):
    """The same database, with the same timeouts, but short."""
    settings = database._POSTGRESQL_SETTINGS.replace("lock_timeout=1s", "lock_timeout=100ms")
    settings = settings.replace("tcp_user_timeout=20s", "tcp_user_timeout=500ms")
    return sa.make_url(location).update_query_dict({"options": settings}).render_as_string(False)


@pytest.mark.parametrize(
    "url",
    [
        "host=127.0.0.1 password=SECRET dbname=murphy",
        "postgresql:/murphy:SECRET@127.0.0.1/murphy",
        "postgresql://murphy:SECRET/murphy",
        "postgresql://murphy:very@SECRET@127.0.0.1/murphy",
        "mysql://murphy:SECRET@127.0.0.1/murphy",
    ],
)
def test_a_malformed_url_is_rejected_and_not_quoted(url):
    with pytest.raises(ValueError, match="postgresql://USER") as error:
        open_live_database(url)
    assert "SECRET" not in str(error.value)


def test_a_missing_directory_is_named(tmp_path):
    with pytest.raises(DatabaseUnusableError, match=r"no directory .*absent\."):
        open_live_database(str(tmp_path / "absent" / "murphy.db"))


@on_postgresql
def test_startup_waits_for_a_long_migration(short_timeout_location):
    with closing(open_live_database(short_timeout_location)) as other, ThreadPoolExecutor() as pool:
        with other.begin_migration() as connection:
            start = pool.submit(open_migrated_database, short_timeout_location)
            waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            wait_until(lambda: start.done() or connection.exec_driver_sql(waiting).scalar())
            time.sleep(0.3)
            assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "100ms"
        start.result()


@on_postgresql
def test_a_node_that_freezes_in_mid_response_loses_its_lock(short_timeout_location, api):
    api.create_test()
    with (
        closing(open_live_database(short_timeout_location)) as other,
        other.open_connection() as watcher,
    ):
        if watcher.exec_driver_sql("SELECT inet_client_addr()").scalar() is None:
            pytest.skip("A Unix socket has no such timeout.")
        with other.open_connection() as frozen:
            frozen.exec_driver_sql("BEGIN; SELECT FROM tests FOR UPDATE")
            database.get_driver_connection(frozen).pgconn.send_query(
                b"SELECT repeat('x', 20000000)"
            )
            unlocked = "SELECT pk FROM tests FOR UPDATE SKIP LOCKED"
            wait_until(lambda: watcher.exec_driver_sql(unlocked).first())
            frozen.invalidate()


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_failed_commit_leaves_no_lock(api, store, location):
    test = api.create_test()
    with store.database.begin_write() as connection:
        driver = database.get_driver_connection(connection)
    driver.set_authorizer(
        lambda _, statement, *__: sqlite3.SQLITE_DENY if statement == "COMMIT" else 0
    )
    test.post("next", expect=503)
    driver.set_authorizer(None)
    with closing(sqlite3.connect(location, timeout=0)) as other:
        other.execute("BEGIN IMMEDIATE")
    test.next()
    assert test.get_status()["open_assignments"] == 1
