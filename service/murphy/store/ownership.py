"""Each named key and webhook has an owner: the key that created it, or last vouched for it.

It is suspended when its owner is revoked, or when a backup is restored. Ownership has no cycles.
"""

from typing import Literal

import sqlalchemy as sa

from murphy.errors import ConflictError
from murphy.store.database import is_postgresql
from murphy.store.tables import keys, webhooks

type Suspension = Literal["owner_revoked", "restored", "endpoint_gone"]

IS_ACTIVE_KEY = keys.c.revoked_at.is_(None) & keys.c.suspension.is_(None)


def lock_ownership(connection: sa.Connection) -> None:
    """Serialize changes to keys and webhooks until the transaction ends, as on SQLite."""
    if is_postgresql(connection):
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"webhook"))))


def lock_active_owner(connection: sa.Connection, name: str) -> None:
    """Rejects a request that was authenticated just before its key `name` lost access."""
    lock_ownership(connection)
    if connection.scalar(sa.select(keys.c.pk).where(keys.c.name == name, ~IS_ACTIVE_KEY)):
        raise ConflictError(f"The key {name} was revoked or suspended during this request.")


def select_subtree(name: str, excluded: str | None = None) -> sa.Select[str]:
    """The key `name` and those that it owns transitively, without the subtree of `excluded`."""
    subtree = sa.select(keys.c.name).where(keys.c.name == name).cte(recursive=True, nesting=True)
    owned = sa.select(keys.c.name).where(keys.c.owner == subtree.c.name, keys.c.name != excluded)
    return sa.select(subtree.union(owned).c.name)


def _suspend_rows(
    connection: sa.Connection,
    reason: Suspension,
    key_filter: sa.ColumnElement[bool],
    webhook_filter: sa.ColumnElement[bool],
) -> None:
    connection.execute(keys.update().where(key_filter, IS_ACTIVE_KEY).values(suspension=reason))
    is_active = webhooks.c.suspension.is_(None)
    connection.execute(webhooks.update().where(webhook_filter, is_active).values(suspension=reason))


def suspend_owned(connection: sa.Connection, revoked: str, by: str) -> None:
    """The revoking key `by` stays active, so that a key can replace the one that created it."""
    in_subtree = keys.c.name.in_(select_subtree(revoked, excluded=by))
    # Release 0.1.0 recorded no owner of a webhook: it may be any admin key that existed then.
    is_possible_owner = sa.and_(
        webhooks.c.owner.is_(None),
        keys.c.role == "admin",
        keys.c.all_tests,
        keys.c.created_at <= webhooks.c.created_at,
    )
    is_owned = sa.exists().where(in_subtree, (webhooks.c.owner == keys.c.name) | is_possible_owner)
    _suspend_rows(connection, "owner_revoked", in_subtree, is_owned)


def suspend_restored(connection: sa.Connection) -> None:
    """Any key may have been revoked since the backup, and any webhook deleted."""
    _suspend_rows(connection, "restored", sa.true(), sa.true())
