"""Finding one test's rows by a list of keys."""

from collections.abc import Collection, Iterator
from itertools import batched
from typing import Any

import sqlalchemy as sa

from murphy.json_values import encode_json
from murphy.store.database import is_postgresql

# Well under SQLite's limit on parameters.
_CHUNK_SIZE = 5000


def select_test_rows(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    """All other columns, of the test given as the parameter `test`."""
    return sa.select(*list(table.c)[1:]).where(table.c.test == sa.bindparam("test"))


class KeyLookup:
    """`query` takes the parameter `test`. With that, `key` must be unique and have an index."""

    def __init__(self, query: sa.Select[*tuple[Any, ...]], key: sa.ColumnElement[Any]) -> None:
        self._on_sqlite = query.where(key.in_(sa.bindparam("keys", expanding=True)))
        # Given a list, PostgreSQL scans the whole test whenever its statistics say that tests are
        # small. The limit forces one index search per key.
        key_array = sa.cast(sa.bindparam("keys", type_=sa.Text), sa.JSON)
        keys = sa.func.json_array_elements_text(key_array).table_valued("value").alias("keys")
        row = query.where(key == sa.cast(keys.c.value, key.type)).limit(sa.literal_column("1"))
        lateral_row = row.correlate(keys).lateral()
        self._on_postgresql = sa.select(lateral_row).select_from(keys).join(lateral_row, sa.true())

    def fetch_rows(
        self, connection: sa.Connection, test: int, keys: Collection[Any]
    ) -> Iterator[Any]:
        """The order of the rows is unspecified."""
        for chunk in batched(sorted(keys), _CHUNK_SIZE, strict=False):
            if is_postgresql(connection):
                query, values = self._on_postgresql, {"test": test, "keys": encode_json(chunk)}
            else:
                query, values = self._on_sqlite, {"test": test, "keys": chunk}
            yield from connection.execute(query, values).all()
