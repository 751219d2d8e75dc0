"""Fixtures for storage and API tests. Each runs on SQLite and on PostgreSQL.

MURPHY_TEST_POSTGRES holds the URL of a server on which the tests may create databases.
"""

import os
import secrets
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from murphy.cli.local_server import run_local_server
from murphy.store.database import open_database
from murphy.store.migrate import migrate_database
from murphy.store.store import Store

pytest.register_assert_rewrite("tests.support")

from tests.support.client import KEY, Api, Clock  # noqa: E402


@pytest.fixture(scope="session")
def postgres():
    location = os.environ.get("MURPHY_TEST_POSTGRES")
    if not location:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("Set MURPHY_TEST_POSTGRES to a PostgreSQL server's URL.")
    with closing(open_database(location)) as server, server.engine.connect() as connection:
        yield connection.execution_options(isolation_level="AUTOCOMMIT")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """An empty database, as `murphy serve --database` takes it."""
    if request.param == "sqlite":
        yield str(tmp_path / "murphy.db")
        return
    server, name = request.getfixturevalue("postgres"), f"murphy_test_{secrets.token_hex(6)}"
    server.execute(sa.text(f"CREATE DATABASE {name}"))
    yield server.engine.url.set(database=name).render_as_string(hide_password=False)
    server.execute(sa.text(f"DROP DATABASE {name} WITH (FORCE)"))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_store(location, clock):
    """Each call is like a new worker or a restart: the same database, and nothing in memory."""
    with ExitStack() as stack:

        def open_new_store():
            store = stack.enter_context(closing(Store(open_database(location), clock, [KEY])))
            migrate_database(store.database)
            clock.stores.append(store)
            return store

        yield open_new_store


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def api(store):
    return Api.from_store(store)


@pytest.fixture
def server(location):
    """Two workers under gunicorn, on the real clock. It delivers no webhook, so fuzzing is safe."""
    with run_local_server(location, workers=2) as running:
        yield running


@pytest.fixture
def live_api(server):
    with server.create_client() as client:
        yield Api.from_http_client(client)
