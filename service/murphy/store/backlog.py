"""The backlog of the background jobs. Each figure costs one index lookup."""

import sqlalchemy as sa

from murphy.store.database import Database
from murphy.store.tables import messages, tests

_DUE_COLUMNS = {
    "windows": tests.c.due_at,
    "reviews": tests.c.review_at,
    "webhooks": messages.c.due_at,
}
MAX_COUNTED_MESSAGES = 10_000


def get_overdue_seconds(database: Database, now: float) -> dict[str, float]:
    """For each kind of work, how long its oldest item has been due."""
    oldest = [
        sa.select(due).where(due <= now).order_by(due).limit(1).scalar_subquery()
        for due in _DUE_COLUMNS.values()
    ]
    with database.open_connection() as connection:
        due_times = connection.execute(sa.select(*oldest)).one()
    return {work: now - (due or now) for work, due in zip(_DUE_COLUMNS, due_times, strict=True)}


def count_pending_messages(database: Database) -> int:
    due = messages.c.due_at
    pending = sa.select(due).where(due.is_not(None)).order_by(due).limit(MAX_COUNTED_MESSAGES)
    with database.open_connection() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(pending.subquery())) or 0
