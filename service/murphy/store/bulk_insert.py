"""Inserting many rows of one test, without the cost of binding each one through SQLAlchemy."""

from collections.abc import Sequence
from itertools import batched, chain
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from murphy.store.database import get_driver_connection
from murphy.store.serialization import RowValues

# Small, so that the driver can cache a prepared statement for each chunk size.
_ROWS_PER_STATEMENT = 48
# The hook turns NumPy's scalars into Python's.
_encode_column = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item()).encode


class BulkInsert:
    """Where the primary key exists, the `update_columns` are overwritten."""

    def __init__(self, table: sa.Table, update_columns: Sequence[str] = ()) -> None:
        self._table = table
        self._update_columns = update_columns
        self._parameters = {f"{table.name}_{each.name}": each for each in list(table.c)[1:]}
        one_row = str(self._add_upsert(sqlite.insert(table)).compile(dialect=sqlite.dialect()))
        self._statement_parts = one_row.partition(f"({', '.join('?' * len(table.c))})")

    def _add_upsert(self, insert: postgresql.Insert | sqlite.Insert) -> sa.Insert:
        if not self._update_columns:
            return insert
        return insert.on_conflict_do_update(
            index_elements=self._table.primary_key.columns,
            set_={name: insert.excluded[name] for name in self._update_columns},
        )

    def execute_on_sqlite(
        self, connection: sa.Connection, test: int, rows: list[RowValues]
    ) -> None:
        # Many rows per statement: the driver releases the GIL at each statement, and
        # reacquiring it while holding the write lock limits a busy test's throughput.
        start, placeholders, end = self._statement_parts
        placeholders = placeholders.replace("?", "?1", 1)
        for chunk in batched(rows, _ROWS_PER_STATEMENT, strict=False):
            statement = start + ", ".join([placeholders] * len(chunk)) + end
            get_driver_connection(connection).execute(statement, (test, *chain(*chunk)))

    def build_postgresql_insert(self, test: sa.ColumnElement[Any]) -> sa.Insert:
        """Takes each column as one JSON array: see `encode_columns`."""
        values = (_unnest_parameter(name, column.type) for name, column in self._parameters.items())
        insert = postgresql.insert(self._table)
        return self._add_upsert(insert.from_select(self._table.c.keys(), sa.select(test, *values)))

    def encode_columns(self, rows: list[RowValues]) -> dict[str, str]:
        columns = (_encode_column(column).decode() for column in zip(*rows, strict=True))
        return dict(zip(self._parameters, columns, strict=True))


def _unnest_parameter(parameter: str, sql_type: sa.types.TypeEngine[Any]) -> sa.ColumnElement[Any]:
    array = sa.bindparam(parameter, type_=sa.Text)
    if isinstance(sql_type, sa.Text | sa.JSON):
        return sa.cast(sa.func.json_array_elements_text(sa.cast(array, sa.JSON)), sql_type)
    # With braces, a JSON array of numbers is an array literal, which parses several times faster.
    braced = sa.func.translate(array, sa.literal_column("'[]'"), sa.literal_column("'{}'"))
    return sa.func.unnest(sa.cast(braced, postgresql.ARRAY(sql_type)))
