"""Copying all of Murphy's tables between two connections, of either kind of database."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from murphy.store.database import is_postgresql
from murphy.store.migrate import DatabaseUnusableError, read_revision, upgrade_schema

# Small, since one row may hold a large design or response.
_CHUNK_SIZE = 100

_SQLITE_SEQUENCES = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def copy_schema(source: sa.Connection, target: sa.Connection) -> list[sa.Table]:
    """The source's schema may be an older revision. Returns the source's tables."""
    revision = read_revision(source)
    if revision is None:
        raise DatabaseUnusableError("The source is not a database of Murphy's. Check --database.")
    if sa.inspect(target).get_table_names():
        raise DatabaseUnusableError(
            "The target database has tables. Give a new one that no server has opened."
        )
    for connection in filter(is_postgresql, (source, target)):
        # A server's own settings could round floats, or abort a long copy.
        connection.exec_driver_sql(
            "SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = 0; "
            "SET LOCAL idle_in_transaction_session_timeout = 0"
        )
    upgrade_schema(target, revision)
    names, reflected = (
        set(sa.inspect(target).get_table_names()) - {"alembic_version"},
        sa.MetaData(),
    )
    reflected.reflect(source, only=list(names))
    return reflected.sorted_tables


def copy_rows(source: sa.Connection, target: sa.Connection, tables: list[sa.Table]) -> None:
    for table in tables:
        _insert_rows(target, table, _read_chunks(source, table))
        if last_value := _get_sequence_value(source, table):
            _set_sequence_value(target, table, last_value)


def _read_chunks(source: sa.Connection, table: sa.Table) -> Iterator[Sequence[Any]]:
    """Values as stored. JSON stays text, since the log's hashes cover its exact bytes."""
    columns = (
        sa.cast(each, sa.Text) if isinstance(each.type, sa.JSON) else sa.column(each.name)
        for each in table.c
    )
    query = sa.select(*columns).select_from(table).order_by(*table.primary_key)
    with source.execute(query.execution_options(yield_per=_CHUNK_SIZE)) as rows:
        yield from rows.partitions()


def _insert_rows(target: sa.Connection, table: sa.Table, chunks: Iterator[Sequence[Any]]) -> None:
    quote = target.dialect.identifier_preparer.quote_identifier
    clause = f"{quote(table.name)} ({', '.join(map(quote, table.c.keys()))})"
    cursor: Any = target.connection.cursor()
    rows = (tuple(row) for chunk in chunks for row in chunk)
    if is_postgresql(target):
        with cursor.copy(f"COPY {clause} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        cursor.execute(f"ANALYZE {quote(table.name)}")
    else:
        cursor.executemany(f"INSERT INTO {clause} VALUES ({', '.join('?' * len(table.c))})", rows)


def _select_sequence(table: sa.Table) -> sa.ColumnElement[Any]:
    """Null for a table without an auto-incremented key."""
    return sa.func.pg_get_serial_sequence(table.name, next(iter(table.primary_key)).name)


def _get_sequence_value(source: sa.Connection, table: sa.Table) -> int | None:
    """The highest key ever generated, which may belong to a deleted row."""
    if is_postgresql(source):
        return source.scalar(sa.select(sa.func.pg_sequence_last_value(_select_sequence(table))))
    return source.scalar(sa.select(_SQLITE_SEQUENCES.c.seq).filter_by(name=table.name))


def _set_sequence_value(target: sa.Connection, table: sa.Table, last_value: int) -> None:
    if is_postgresql(target):
        target.execute(sa.select(sa.func.setval(_select_sequence(table), last_value)))
    else:
        target.execute(_SQLITE_SEQUENCES.delete().filter_by(name=table.name))
        target.execute(_SQLITE_SEQUENCES.insert().values(name=table.name, seq=last_value))
