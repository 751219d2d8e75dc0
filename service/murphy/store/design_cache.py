"""Finding a test's rows, and caching its definition."""

from threading import Lock

import sqlalchemy as sa
from cachetools import LRUCache

from murphy.engine.definition import Definition
from murphy.engine.state import LiveTest
from murphy.errors import NotFoundError
from murphy.json_values import encode_json
from murphy.store.serialization import TestRow, deserialize_state
from murphy.store.tables import designs, tests

_CACHE_BYTES = 24_000_000
_FIND = sa.select(tests).where(tests.c.id == sa.bindparam("id"))
_FIND_AND_LOCK = _FIND.with_for_update(key_share=True)
_DESIGN = sa.select(designs).where(designs.c.test == sa.bindparam("test"))


def _require_row(row: TestRow | None) -> TestRow:
    if row is None:
        raise NotFoundError("There is no test with this id. GET /v1/tests lists them.")
    return row


def find_test(connection: sa.Connection, test_id: str, *, lock: bool = False) -> TestRow:
    query = _FIND_AND_LOCK if lock else _FIND
    return _require_row(connection.execute(query, {"id": test_id}).first())


def find_design_row(connection: sa.Connection, test: TestRow) -> TestRow:
    return _require_row(connection.execute(_DESIGN, {"test": test.pk}).first())


def _estimate_bytes(definition: Definition) -> int:
    return min(2000 + 20 * len(encode_json(definition.document)), _CACHE_BYTES)


class DesignCache:
    """A design never changes and a token is never reused, so no entry goes stale."""

    def __init__(self) -> None:
        self._cache: LRUCache[tuple[int, str], Definition] = LRUCache(_CACHE_BYTES, _estimate_bytes)
        self._mutex = Lock()

    def get_definition(self, connection: sa.Connection, test: TestRow) -> Definition:
        key = test.pk, test.token
        with self._mutex:
            definition = self._cache.get(key)
        if definition is None:
            row = find_design_row(connection, test)
            definition = Definition(row.design, row.seed, test.token, row.rule_version)
            with self._mutex:
                self._cache[key] = definition
        return definition

    def load_test(self, connection: sa.Connection, test: TestRow) -> LiveTest:
        return deserialize_state(self.get_definition(connection, test), test)
