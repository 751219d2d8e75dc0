"""Creating, listing, adopting and deleting webhooks."""

from typing import Any

import sqlalchemy as sa

from murphy.errors import ConflictError, NotFoundError
from murphy.json_values import Json, format_timestamp
from murphy.store.database import Clock, Database
from murphy.store.design_cache import find_test
from murphy.store.erasure import request_erasure
from murphy.store.ownership import lock_active_owner, lock_ownership
from murphy.store.pagination import build_page
from murphy.store.tables import messages, tests, webhooks
from murphy.store.webhook_secrets import encrypt_secret, reencrypt_secrets
from murphy.webhooks.cipher import SecretCipher
from murphy.webhooks.sending import generate_secret

# Per test, and separately for webhooks on all tests. Bounds what a decision's transaction writes.
MAX_WEBHOOKS = 20

_STATES = ("pending", "delivered", "failed")
_NOT_FOUND = "There is no webhook with this id. GET /v1/webhooks lists them."


def _aggregate_messages(aggregate: Any, state: str) -> sa.ScalarSelect[Any]:
    matches = (messages.c.webhook == webhooks.c.pk) & (messages.c.state == state)
    return sa.select(aggregate).where(matches).scalar_subquery()


_DETAILS = sa.select(
    webhooks,
    tests.c.id.label("test_id"),
    _aggregate_messages(sa.func.min(messages.c.due_at), "pending").label("due_at"),
    *(_aggregate_messages(sa.func.count(), state).label(state) for state in _STATES),
).outerjoin_from(webhooks, tests, tests.c.pk == webhooks.c.test)


def _find_webhook(connection: sa.Connection, webhook_id: str) -> Any:
    row = connection.execute(_DETAILS.where(webhooks.c.id == webhook_id)).first()
    if row is None:
        raise NotFoundError(_NOT_FOUND)
    return row


def _check_webhook_count(connection: sa.Connection, test: int | None) -> None:
    count = connection.execute(sa.select(sa.func.count()).where(webhooks.c.test == test))
    if count.scalar_one() >= MAX_WEBHOOKS:
        scope = "this test" if test else "all tests"
        raise ConflictError(f"There are {MAX_WEBHOOKS} webhooks for {scope}. Delete one first.")


class Subscriptions:
    def __init__(self, database: Database, cipher: SecretCipher, clock: Clock) -> None:
        self._database = database
        self._cipher = cipher
        self._clock = clock

    def _get_suspension(self, row: Any) -> str | None:
        """`secret_unreadable` is not stored, since it depends on this node's keys."""
        is_readable = self._cipher.decrypt_secret(row.encrypted_secret)
        return row.suspension if is_readable else "secret_unreadable"

    def _format_webhook(self, row: Any) -> Json:
        suspension = self._get_suspension(row)
        due_at = None if suspension else row.due_at
        return {
            "id": row.id,
            "url": row.url,
            "test": row.test_id,
            "created_at": format_timestamp(row.created_at),
            "owner": row.owner,
            "suspension": suspension,
            **{state: getattr(row, state) for state in _STATES},
            "next_attempt_at": due_at and format_timestamp(max(due_at, row.busy_until)),
            "last_attempt_at": row.last_attempt_at and format_timestamp(row.last_attempt_at),
            "last_error": row.last_error,
        }

    def _decrypt_secret(self, row: Any) -> str:
        if secret := self._cipher.decrypt_secret(row.encrypted_secret):
            return secret
        raise ConflictError(
            "This webhook's secret was encrypted with another admin key. Restart with that key in "
            f"MURPHY_PREVIOUS_ADMIN_KEY, or POST /v1/webhooks/{row.id}/rotate-secret."
        )

    def _generate_encrypted_secret(self, connection: sa.Connection) -> str:
        return encrypt_secret(connection, self._cipher, generate_secret())

    def create_webhook(self, webhook_id: str, url: str, test_id: str | None, by: str) -> Json:
        """The same id again is a retry, whose caller never saw the secret."""
        with self._database.begin_write() as connection:
            lock_active_owner(connection, by)
            test = find_test(connection, test_id, lock=True).pk if test_id else None
            if not connection.scalar(sa.select(webhooks.c.pk).filter_by(id=webhook_id)):
                _check_webhook_count(connection, test)
                insert = webhooks.insert().values(id=webhook_id, url=url, test=test, owner=by)
                values = {"encrypted_secret": self._generate_encrypted_secret(connection)}
                connection.execute(insert, values | {"created_at": self._clock(), "busy_until": 0})
            row = _find_webhook(connection, webhook_id)
        if (row.url, row.test) != (url, test):
            raise ConflictError(
                "This Idempotency-Key was used for a different request. Use a new key."
            )
        return self._format_webhook(row) | {"secret": self._decrypt_secret(row)}

    def list_webhooks(self, limit: int, cursor: int = 0) -> Json:
        query = _DETAILS.where(webhooks.c.pk > cursor).order_by(webhooks.c.pk).limit(limit + 1)
        with self._database.open_connection() as connection:
            rows = connection.execute(query).all()
        return build_page("webhooks", rows, limit, self._format_webhook)

    def count_suspended_webhooks(self) -> int:
        query = sa.select(*webhooks.c["suspension", "encrypted_secret"])
        with self._database.open_connection() as connection:
            rows = connection.execute(query).all()
        return sum(self._get_suspension(row) is not None for row in rows)

    def adopt_webhook(self, webhook_id: str, by: str) -> Json:
        """Ends any suspension, makes `by` the owner, and requeues the failed messages."""
        with self._database.begin_write() as connection:
            lock_active_owner(connection, by)
            row = _find_webhook(connection, webhook_id)
            self._decrypt_secret(row)
            update = webhooks.update().filter_by(pk=row.pk)
            connection.execute(update.values(owner=by, suspension=None))
            failed = messages.update().filter_by(webhook=row.pk, state="failed")
            connection.execute(failed.values(state="pending", attempts=0, due_at=self._clock()))
            return self._format_webhook(_find_webhook(connection, webhook_id))

    def rotate_secret(self, webhook_id: str, by: str) -> Json:
        with self._database.begin_write() as connection:
            lock_active_owner(connection, by)
            values = {"encrypted_secret": self._generate_encrypted_secret(connection)}
            connection.execute(webhooks.update().filter_by(id=webhook_id).values(values))
            row = _find_webhook(connection, webhook_id)
            request_erasure(connection, self._clock())
        return self._format_webhook(row) | {"secret": self._decrypt_secret(row)}

    def reencrypt_secrets(self) -> None:
        """Call it at startup, after migrating."""
        with self._database.begin_write() as connection:
            lock_ownership(connection)
            reencrypt_secrets(connection, self._cipher, self._clock())

    def delete_webhook(self, webhook_id: str) -> None:
        with self._database.begin_write() as connection:
            deleted = webhooks.delete().where(webhooks.c.id == webhook_id).returning(webhooks.c.pk)
            pk = connection.scalar(deleted)
            if pk is None:
                raise NotFoundError(_NOT_FOUND)
            connection.execute(messages.delete().where(messages.c.webhook == pk))
            request_erasure(connection, self._clock())
