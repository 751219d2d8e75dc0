"""Named keys. Only a secret's hash is stored, and a row is never deleted."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import sha256
from math import inf
from threading import Lock
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache

from murphy.errors import ConflictError, NotFoundError
from murphy.json_values import Json, format_timestamp
from murphy.store.database import Clock, Database
from murphy.store.design_cache import DesignCache
from murphy.store.ownership import (
    IS_ACTIVE_KEY,
    lock_active_owner,
    lock_ownership,
    select_subtree,
    suspend_owned,
)
from murphy.store.pagination import build_page
from murphy.store.tables import grants, keys, tests

SECRET_PREFIX = "murphy_"
# How long a worker caches a key's lookup, counted from the lookup's start.
CACHE_TTL_SECONDS = 0.05

_KEY_ACCESS = (
    sa.select(
        *keys.c["name", "role", "all_tests"],
        *tests.c["pk", "token"],
        grants.c.test.label("granted"),
    )
    .select_from(keys)
    .outerjoin(tests, tests.c.id == sa.bindparam("test_id"))
    .outerjoin(grants, (grants.c.key == keys.c.pk) & (grants.c.test == tests.c.pk))
    .where(keys.c.hash == sa.bindparam("hash"), IS_ACTIVE_KEY)
)
_GRANTED = (
    sa.select(keys.c.name, *tests.c["id", "archived"])
    .select_from(keys)
    .join(grants, grants.c.key == keys.c.pk)
    .join(tests, tests.c.pk == grants.c.test)
    .order_by(tests.c.pk)
)


def _hash_secret(secret: str) -> str:
    """256 random bits cannot be guessed, so they need no salt and no slow hash."""
    return sha256(secret.encode()).hexdigest()


def _build_key_formatter(connection: sa.Connection, rows: Sequence[Any]) -> Callable[[Any], Json]:
    granted = defaultdict(list)
    for each in connection.execute(_GRANTED.where(keys.c.pk.in_([row.pk for row in rows]))):
        granted[each.name].append(each.id)
    return lambda row: {
        "name": row.name,
        "role": row.role,
        "tests": None if row.all_tests else granted[row.name],
        "created_at": format_timestamp(row.created_at),
        "created_by": row.created_by,
        "revoked_at": row.revoked_at and format_timestamp(row.revoked_at),
        "revoked_by": row.revoked_by,
        "owner": row.owner,
        "suspension": row.suspension,
    }


def _describe_key(connection: sa.Connection, name: str) -> Json:
    row = connection.execute(keys.select().where(keys.c.name == name)).first()
    if row is None:
        raise NotFoundError("There is no key with this name. GET /v1/keys lists them.")
    return _build_key_formatter(connection, [row])(row)


def _find_test_pks(connection: sa.Connection, test_ids: Sequence[str]) -> list[int]:
    query = sa.select(*tests.c["id", "pk"]).where(tests.c.id.in_(test_ids))
    found = {row.id: row.pk for row in connection.execute(query)}
    for index, test_id in enumerate(test_ids):
        if test_id not in found:
            raise NotFoundError("There is no test with this id. Create it first.", ["tests", index])
    return list(found.values())


class NamedKeys:
    def __init__(self, database: Database, design_cache: DesignCache, clock: Clock) -> None:
        self._database = database
        self._design_cache = design_cache
        self._clock = clock
        self._cache: LRUCache[tuple[str, str | None], tuple[float, Json]] = LRUCache(256)
        self._mutex = Lock()

    def authenticate_key(self, secret: str, test_id: str | None) -> Json | None:
        """An active key's role and its access to the test, or None."""
        if not secret.startswith(SECRET_PREFIX):
            return None
        cache_key, now = (_hash_secret(secret), test_id), time.monotonic()
        with self._mutex:
            cached_at, access = self._cache.get(cache_key, (-inf, None))
        if now - cached_at < CACHE_TTL_SECONDS:
            return access
        access = self._query_access(*cache_key)
        # Denials are not cached, so a new key or test works immediately.
        if access and (access["has_test"] or test_id is None):
            with self._mutex:
                self._cache[cache_key] = now, access
        return access

    @staticmethod
    def wait_for_cache_expiry() -> None:
        """Call after removing access, so that no worker of any node still grants it."""
        time.sleep(CACHE_TTL_SECONDS)

    def _query_access(self, secret_hash: str, test_id: str | None) -> Json | None:
        with self._database.open_connection() as connection:
            row = connection.execute(_KEY_ACCESS, {"hash": secret_hash, "test_id": test_id}).first()
            if row is None:
                return None
            has_test = row.pk is not None and (row.all_tests or row.granted is not None)
            is_blinded = (
                has_test and self._design_cache.get_definition(connection, row).design.blinded
            )
        return {
            "name": row.name,
            "role": row.role,
            "all_tests": row.all_tests,
            "has_test": has_test,
            "test_is_blinded": bool(is_blinded),
        }

    def list_granted_tests(self, name: str) -> dict[str, bool]:
        """The ids of the tests that a key is limited to, and whether each is archived."""
        with self._database.open_connection() as connection:
            rows = connection.execute(_GRANTED.where(keys.c.name == name))
            return {row.id: row.archived for row in rows}

    def create_key(self, name: str, role: str, test_ids: Sequence[str] | None, by: str) -> Json:
        secret = SECRET_PREFIX + secrets.token_urlsafe(32)
        row = {
            "name": name,
            "hash": _hash_secret(secret),
            "role": role,
            "all_tests": test_ids is None,
            "owner": by,
        }
        insert = keys.insert().values(**row, created_at=self._clock(), created_by=by)
        with self._database.begin_write() as connection:
            lock_active_owner(connection, by)
            granted = _find_test_pks(connection, test_ids or [])
            try:
                key = connection.scalar(insert.returning(keys.c.pk))
            except sa.exc.IntegrityError:
                raise ConflictError(
                    "This name is permanently taken, since logs record it. Choose another. "
                    "If the key's secret was lost, revoke the key.",
                    ["name"],
                ) from None
            if granted:
                connection.execute(grants.insert(), [{"key": key, "test": pk} for pk in granted])
            return _describe_key(connection, name) | {"secret": secret}

    def list_keys(self, limit: int, cursor: int = 0) -> Json:
        query = keys.select().where(keys.c.pk > cursor).order_by(keys.c.pk).limit(limit + 1)
        with self._database.open_connection() as connection:
            rows = connection.execute(query).all()
            return build_page("keys", rows, limit, _build_key_formatter(connection, rows))

    def revoke_key(self, name: str, by: str) -> Json:
        """Revoking again keeps the first time and author."""
        update = keys.update().where(keys.c.name == name, keys.c.revoked_at.is_(None))
        with self._database.begin_write() as connection:
            lock_ownership(connection)
            values = {"revoked_at": self._clock(), "revoked_by": by, "suspension": None}
            connection.execute(update.values(values))
            suspend_owned(connection, name, by)
            revoked = _describe_key(connection, name)
        self.wait_for_cache_expiry()
        return revoked

    def confirm_key(self, name: str, by: str) -> Json:
        """Ends any suspension, and makes `by` the owner."""
        with self._database.begin_write() as connection:
            lock_active_owner(connection, by)
            if _describe_key(connection, name)["revoked_at"]:
                raise ConflictError(f"The key {name} is revoked permanently. Create another.")
            # In a cycle of owners, keys would outlive the revocation of their creator.
            if by in connection.scalars(select_subtree(name)).all():
                raise ConflictError(
                    f"The key {by} cannot confirm itself or one of its owners. Use another key."
                )
            connection.execute(keys.update().filter_by(name=name).values(owner=by, suspension=None))
            return _describe_key(connection, name)
