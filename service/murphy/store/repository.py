"""The engine's `Repository`, on a database connection."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from murphy.engine.repository import Allocation, Assignment, Receipt
from murphy.json_values import Json
from murphy.store.lookup import KeyLookup, select_test_rows
from murphy.store.serialization import RowValues, deserialize_allocation, deserialize_assignment
from murphy.store.tables import IS_OPEN, allocations, assignments, log, receipts

_CHUNK_SIZE = 10_000

_column = assignments.c

ASSIGNMENTS = select_test_rows(assignments)
_IN_RANGE = _column.position.between(sa.bindparam("first"), sa.bindparam("last"))
_BETWEEN = ASSIGNMENTS.where(_IN_RANGE)
_FIRST_BETWEEN = _BETWEEN.order_by(_column.position).limit(_CHUNK_SIZE)
_BY_POSITION = KeyLookup(ASSIGNMENTS, _column.position)
_BY_UNIT = KeyLookup(ASSIGNMENTS.where(_column.unit.is_not(None)), _column.unit)
# The condition is literal text, or the planner could not match it with the partial index.
_OPEN = (
    ASSIGNMENTS.where(sa.text(IS_OPEN), _column.position >= sa.bindparam("start"))
    .order_by(_column.position)
    .limit(sa.bindparam("limit"))
)
_OPEN_ON_ARM = _OPEN.where(_column.arm == sa.bindparam("arm"))
_TOTALS = (
    sa.select(log.c.data)
    .where(log.c.test == sa.bindparam("test"), log.c.kind == "outcome")
    .where(sa.cast(log.c.data, sa.Text).contains('"added"'))
    .order_by(log.c.seq)
)
_RECEIPTS = KeyLookup(select_test_rows(receipts), receipts.c.key)
_ALLOCATIONS = KeyLookup(select_test_rows(allocations), allocations.c.version)


class SqlRepository:
    def __init__(self, connection: sa.Connection, test: int, cached: Mapping[int, RowValues]):
        """`cached` holds assignments that need not be read, by position."""
        self._connection = connection
        self._test = test
        self._cached = cached

    def _fetch_rows(self, query: sa.Executable, **values: Any) -> Sequence[Any]:
        return self._connection.execute(query, {"test": self._test, **values}).all()

    def _look_up_rows(self, lookup: KeyLookup, keys: Collection[Any]) -> Iterator[Any]:
        return lookup.fetch_rows(self._connection, self._test, keys)

    def find_by_positions(self, positions: Collection[int]) -> Iterable[Assignment]:
        """May return extra rows: one range scan is cheaper than a list of close positions."""
        if all(position in self._cached for position in positions):
            return [deserialize_assignment(self._cached[position]) for position in positions]
        if max(positions) - min(positions) < 2 * len(positions):
            rows = self._fetch_rows(_BETWEEN, first=min(positions), last=max(positions))
            return map(deserialize_assignment, rows)
        return map(deserialize_assignment, self._look_up_rows(_BY_POSITION, positions))

    def find_by_units(self, units: Collection[str]) -> Iterable[Assignment]:
        return map(deserialize_assignment, self._look_up_rows(_BY_UNIT, units))

    def list_open(self, position: int, limit: int, arm: int | None) -> list[Assignment]:
        query = _OPEN if arm is None else _OPEN_ON_ARM
        return list(
            map(
                deserialize_assignment,
                self._fetch_rows(query, start=position, limit=limit, arm=arm),
            )
        )

    def iterate_between(self, after: int, before: int) -> Iterator[Assignment]:
        while after + 1 < before:
            rows = self._fetch_rows(_FIRST_BETWEEN, first=after + 1, last=before - 1)
            yield from map(deserialize_assignment, rows)
            after = rows[-1].position if len(rows) == _CHUNK_SIZE else before

    def find_allocations(self, versions: Collection[int]) -> Iterable[Allocation]:
        return [deserialize_allocation(*row) for row in self._look_up_rows(_ALLOCATIONS, versions)]

    def find_receipts(self, keys: Collection[str]) -> dict[str, Receipt]:
        return {key: Receipt(*rest) for key, *rest in self._look_up_rows(_RECEIPTS, keys)}

    def iterate_totals(self) -> Iterable[Json]:
        return [data for (data,) in self._fetch_rows(_TOTALS) if "added" in data]
