"""Named keys, and the tests that they are limited to."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("pk", Id, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("hash", sa.Text, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("all_tests", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.Column("revoked_by", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "key_grants",
        sa.Column("key", Id, primary_key=True, autoincrement=False),
        sa.Column("test", Id, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )
