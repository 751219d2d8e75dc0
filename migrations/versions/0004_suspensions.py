"""Owners and suspensions of keys and webhooks, encrypted secrets, and pending erasures."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("keys", "webhooks"):
        op.add_column(table, sa.Column("owner", sa.Text))
        op.add_column(table, sa.Column("suspension", sa.Text))
    op.execute("UPDATE keys SET owner = created_by")
    # A webhook's creator was not recorded: it may be any admin key that was valid at the time.
    op.execute(
        """UPDATE webhooks SET suspension = 'owner_revoked' WHERE EXISTS (
             SELECT 1 FROM keys WHERE role = 'admin' AND all_tests
             AND webhooks.created_at BETWEEN keys.created_at AND keys.revoked_at)"""
    )
    # The server has the key, and encrypts the values at startup. The new name keeps an older
    # release's nodes from signing with a ciphertext.
    op.execute("ALTER TABLE webhooks RENAME COLUMN secret TO encrypted_secret")
    op.create_table(
        "erasures",
        sa.Column("pk", Id, primary_key=True),
        sa.Column("due_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
