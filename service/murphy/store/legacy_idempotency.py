"""Finding what release 0.1.0 stored under idempotency keys, which it scoped by API key name."""

from collections.abc import Sequence
from threading import Condition
from typing import NamedTuple

import sqlalchemy as sa
from cachetools import LRUCache, cached

from murphy.store.database import Database, is_postgresql
from murphy.store.lookup import KeyLookup, select_test_rows
from murphy.store.tables import keys, receipts, tests, webhooks

# A receipt's key was "request KEY_NAME IDEMPOTENCY_KEY". KEY_NAME is now always "*".
_PREFIX = "request "
_RECEIPTS = KeyLookup(
    select_test_rows(receipts).with_only_columns(receipts.c.key, receipts.c.fingerprint),
    receipts.c.key,
)


class LegacyReceipt(NamedTuple):
    key_name: str
    key: str
    fingerprint: str


class LegacyIdempotency:
    def __init__(self, database: Database) -> None:
        self._database = database
        # No such receipt is written any more, so each test's are scanned once.
        cache = cached(LRUCache(100_000), condition=Condition())
        self._list_key_names = cache(self._query_key_names)

    def _query_key_names(self, test_id: str) -> Sequence[str]:
        with self._database.open_connection() as connection:
            find_substring = sa.func.strpos if is_postgresql(connection) else sa.func.instr
            suffix = sa.func.substr(receipts.c.key, len(_PREFIX) + 1)
            query = sa.select(sa.func.substr(suffix, 1, find_substring(suffix, " ") - 1)).where(
                receipts.c.test == _select_test_pk(test_id).scalar_subquery(),
                receipts.c.key.startswith(_PREFIX),
                ~receipts.c.key.startswith(f"{_PREFIX}* "),
            )
            return connection.scalars(query.distinct()).all()

    def find_receipts(self, test_id: str, idempotency_keys: Sequence[str]) -> list[LegacyReceipt]:
        """The receipts of all API keys. A test that has no legacy receipt costs no query."""
        names = {
            f"{_PREFIX}{name} {key}": name
            for name in self._list_key_names(test_id)
            for key in idempotency_keys
        }
        if not names:
            return []
        with self._database.open_connection() as connection:
            pk = connection.scalar(_select_test_pk(test_id))
            rows = [] if pk is None else sorted(_RECEIPTS.fetch_rows(connection, pk, names))
        # An upload's fingerprint ends with "/CHUNK_SIZE".
        return [
            LegacyReceipt(names[key], key.removeprefix(_PREFIX), fingerprint.partition("/")[0])
            for key, fingerprint in rows
        ]

    def list_admin_names(self) -> Sequence[str]:
        """The named keys that can have created a test or a webhook, including revoked ones."""
        query = sa.select(keys.c.name).where(keys.c.role == "admin", keys.c.all_tests)
        with self._database.open_connection() as connection:
            return connection.scalars(query.order_by(keys.c.pk)).all()

    def find_existing_ids(self, ids: Sequence[str]) -> set[str]:
        """Those of `ids` that a test or a webhook has."""
        queries = (sa.select(table.c.id).where(table.c.id.in_(ids)) for table in (tests, webhooks))
        with self._database.open_connection() as connection:
            return set(connection.scalars(sa.union_all(*queries)))


def _select_test_pk(test_id: str) -> sa.Select[int]:
    return sa.select(tests.c.pk).where(tests.c.id == test_id)
