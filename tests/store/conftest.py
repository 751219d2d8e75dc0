import secrets
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from murphy.store.migrate import open_migrated_database
from murphy.store.store import Store
from tests.support.client import KEY, Api


@pytest.fixture
def create_database(request, tmp_path):
    """Creates empty databases, of the kind "sqlite" or "postgresql"."""
    with ExitStack() as stack:

        def create_empty_database(kind):
            name = f"murphy_test_{secrets.token_hex(6)}"
            if kind == "sqlite":
                return str(tmp_path / f"{name}.db")
            server = request.getfixturevalue("postgres")
            server.execute(sa.text(f"CREATE DATABASE {name}"))
            stack.callback(server.execute, sa.text(f"DROP DATABASE {name} WITH (FORCE)"))
            return server.engine.url.set(database=name).render_as_string(hide_password=False)

        yield create_empty_database


@pytest.fixture
def serve(create_database, clock):
    """Opens a database as a server does, and returns its API."""
    with ExitStack() as stack:
        yield lambda location: Api.from_store(
            stack.enter_context(closing(Store(open_migrated_database(location), clock, [KEY])))
        )
