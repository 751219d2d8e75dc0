"""Webhook messages, written in the transaction that causes them."""

import sqlalchemy as sa

from murphy.engine.repository import Entry
from murphy.store.tables import messages, webhooks

# By the kind of the log entry.
EVENT_TYPES = {"decided": "test.decided", "warning": "test.warning"}


def enqueue_messages(connection: sa.Connection, test_pk: int, entries: list[Entry]) -> None:
    events = [entry for entry in entries if entry.kind in EVENT_TYPES]
    if not events:
        return
    # The lock makes a webhook's deletion wait, so that it sees these messages too.
    subscribers = connection.scalars(
        sa.select(webhooks.c.pk)
        .where(webhooks.c.test.is_(None) | (webhooks.c.test == test_pk))
        .with_for_update(read=True, key_share=True)
    ).all()
    if subscribers:
        connection.execute(
            messages.insert().values(test=test_pk, state="pending", attempts=0),
            [{"webhook": pk, "seq": e.seq, "due_at": e.at} for e in events for pk in subscribers],
        )
