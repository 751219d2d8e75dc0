"""Empty databases of each kind, removed after use."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa


class Sqlite:
    name = "SQLite"

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @contextmanager
    def create_database(self) -> Iterator[str]:
        with TemporaryDirectory(dir=self._directory) as directory:
            yield f"sqlite:///{directory}/murphy.db"


class Postgres:
    name = "PostgreSQL"

    def __init__(self, url: str) -> None:
        self._url = sa.make_url(url).set(drivername="postgresql+psycopg")

    @contextmanager
    def create_database(self) -> Iterator[str]:
        name = f"murphy_bench_{secrets.token_hex(6)}"
        execute_autocommit(self._url, f"CREATE DATABASE {name}")
        try:
            yield self._url.set(database=name).render_as_string(hide_password=False)
        finally:
            execute_autocommit(self._url, f"DROP DATABASE {name} WITH (FORCE)")


Backend = Sqlite | Postgres


def execute_autocommit(url: str | sa.URL, statement: str) -> None:
    """For a statement that cannot run inside a transaction."""
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)
