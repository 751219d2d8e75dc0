"""Webhooks and their messages."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("pk", Id, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("test", Id),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("busy_until", sa.Double, nullable=False),
        sa.Column("last_attempt_at", sa.Double),
        sa.Column("last_error", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("webhooks_test", "webhooks", ["test"])
    op.create_table(
        "webhook_messages",
        sa.Column("test", Id, primary_key=True, autoincrement=False),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("webhook", Id, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_index("webhook_messages_state", "webhook_messages", ["webhook", "state", "due_at"])
    pending = sa.text("due_at IS NOT NULL")
    op.create_index(
        "webhook_messages_due",
        "webhook_messages",
        ["due_at"],
        sqlite_where=pending,
        postgresql_where=pending,
    )
