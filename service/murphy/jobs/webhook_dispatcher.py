"""Delivering the outbox, at least once. Safe in concurrent processes.

A worker leases a whole webhook, so an endpoint that hangs holds one thread, whatever its backlog.
"""

import logging
from hashlib import sha256
from http import HTTPStatus
from threading import Event, Thread
from typing import NamedTuple

import sqlalchemy as sa

from murphy.json_values import Json, encode_json, format_timestamp
from murphy.store.outbox import EVENT_TYPES
from murphy.store.store import Store
from murphy.store.tables import log, messages, tests, webhooks
from murphy.webhooks.destinations import Destinations
from murphy.webhooks.retries import compute_delays
from murphy.webhooks.sending import ATTEMPT_TIMEOUT_SECONDS, Failure, Message, send_message

logger = logging.getLogger(__name__)

LEASE_SECONDS = 4 * ATTEMPT_TIMEOUT_SECONDS
# Webhooks whose last attempt failed have a separate quota, so they cannot starve the others.
MAX_THREADS = 16

_ENTRY = sa.select(
    sa.select(tests.c.id).where(tests.c.pk == sa.bindparam("test")).label("test_id"),
    *log.c["at", "kind", "data"],
).where(log.c.test == sa.bindparam("test"), log.c.seq == sa.bindparam("seq"))


class _Claim(NamedTuple):
    webhook_id: str
    message: Message
    row_filter: sa.ColumnElement[bool]
    attempts: int
    lease_end: float


class WebhookDispatcher:
    def __init__(self, store: Store, destinations: Destinations) -> None:
        self._database, self._clock = store.database, store.clock
        self._cipher = store.cipher
        self._destinations = destinations
        self._closing = Event()
        # By whether the webhook is failing, then by its pk.
        self._threads: dict[bool, dict[int, Thread]] = {False: {}, True: {}}

    def dispatch_due_messages(self) -> None:
        """Start a thread for each webhook with a message due. Call it from one thread."""
        now = self._clock()
        query = (
            sa.select(
                webhooks.c.pk, webhooks.c.last_error.is_not(None), webhooks.c.encrypted_secret
            )
            .where(webhooks.c.pk.in_(sa.select(messages.c.webhook).where(messages.c.due_at <= now)))
            .where(webhooks.c.busy_until <= now, webhooks.c.suspension.is_(None))
            .order_by(webhooks.c.busy_until)
        )
        with self._database.open_connection() as connection:
            due = connection.execute(query).all()
        for failing, threads in self._threads.items():
            self._threads[failing] = {pk: each for pk, each in threads.items() if each.is_alive()}
        for pk, failing, stored in due:
            threads = self._threads[failing]
            if (
                pk not in threads
                and len(threads) < MAX_THREADS
                and self._cipher.decrypt_secret(stored)
            ):
                threads[pk] = Thread(None, self._deliver_backlog, "webhook", [pk], daemon=True)
                threads[pk].start()

    def join_threads(self) -> None:
        for threads in self._threads.values():
            for thread in threads.values():
                thread.join()

    def close(self) -> None:
        self._closing.set()
        self.join_threads()

    def _deliver_backlog(self, webhook: int) -> None:
        """Stops at a deadline, so that a slow endpoint's backlog does not starve other webhooks."""
        deadline = self._clock() + ATTEMPT_TIMEOUT_SECONDS
        try:
            while not self._closing.is_set() and (claim := self._claim_message(webhook)):
                failure = send_message(claim.message, self._destinations)
                self._record_attempt(webhook, claim, failure)
                if failure or self._clock() > deadline:
                    return
        except Exception:
            logger.exception("Could not deliver a webhook, and will retry after its lease")

    def _claim_message(self, webhook: int) -> _Claim | None:
        with self._database.begin_write() as connection:
            now = self._clock()
            is_webhook = webhooks.c.pk == webhook
            unleased = sa.select(webhooks).where(is_webhook, webhooks.c.busy_until <= now)
            hook = connection.execute(unleased.with_for_update(key_share=True)).first()
            due = connection.execute(
                sa.select(messages)
                .where(messages.c.webhook == webhook, messages.c.state == "pending")
                .where(messages.c.due_at <= now)
                .order_by(messages.c.due_at, messages.c.seq)
                .limit(1)
            ).first()
            if hook is None or hook.suspension or due is None:
                return None
            if (secret := self._cipher.decrypt_secret(hook.encrypted_secret)) is None:
                return None  # a node with a newer admin key has just re-encrypted it
            # Not joined to the above: planned for small tables, a join reads whole logs.
            entry = connection.execute(_ENTRY, {"test": due.test, "seq": due.seq}).first()
            if entry is None:
                return None  # its test has just been deleted
            lease_end = now + LEASE_SECONDS
            connection.execute(webhooks.update().where(is_webhook).values(busy_until=lease_end))
        timestamp = format_timestamp(entry.at)
        name = "decision" if entry.kind == "decided" else entry.kind
        data = {"test": entry.test_id, "seq": due.seq, name: entry.data}
        body = {"type": EVENT_TYPES[entry.kind], "timestamp": timestamp, "data": data}
        digest = sha256(f"{hook.id} {due.test} {due.seq} {entry.at}".encode()).hexdigest()
        message = Message(f"msg_{digest[:32]}", hook.url, secret, encode_json(body))
        row = sa.and_(*(column == getattr(due, column.name) for column in messages.primary_key))
        return _Claim(hook.id, message, row, due.attempts, lease_end)

    def _record_attempt(self, webhook: int, claim: _Claim, failure: Failure | None) -> None:
        now = self._clock()
        hook: Json = {"busy_until": now, "last_attempt_at": now, "last_error": None}
        message: Json = {"state": "delivered", "due_at": None, "attempts": claim.attempts + 1}
        if failure:
            delays = compute_delays(failure, claim.attempts)
            hook |= {"busy_until": now + delays.webhook, "last_error": failure.reason}
            if failure.status == HTTPStatus.GONE:
                logger.warning("Webhook %s answered 410, and is suspended.", claim.webhook_id)
                hook["suspension"] = sa.func.coalesce(webhooks.c.suspension, "endpoint_gone")
                message = {"state": "pending", "due_at": now}
            elif delays.message is None:
                logger.warning("A message to webhook %s failed every attempt.", claim.webhook_id)
                message["state"] = "failed"
            else:
                message |= {"state": "pending", "due_at": now + delays.message}
        with self._database.begin_write() as connection:
            # Matches no row if the lease expired and another worker has taken over.
            leased = (webhooks.c.pk == webhook) & (webhooks.c.busy_until == claim.lease_end)
            if connection.execute(webhooks.update().where(leased).values(hook)).rowcount:
                unchanged = claim.row_filter & (messages.c.attempts == claim.attempts)
                connection.execute(messages.update().where(unchanged).values(message))
