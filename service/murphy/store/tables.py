"""The schema. Each change needs a migration; a test catches any drift."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite numbers rows by itself only for a column declared exactly INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
OptionalJson = sa.JSON(none_as_null=True)


def define_required_column(name: str, sql_type: Any) -> sa.Column[Any]:
    return sa.Column(name, sql_type, nullable=False)


def define_test_column() -> sa.Column[int]:
    """No foreign key: PostgreSQL checks one row by row, under the test's lock.

    Rows are only written under that lock, and a test's `pk` is never used again.
    """
    return sa.Column("test", Id, primary_key=True, autoincrement=False)


def build_index_filter(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


# The row that each write locks and rewrites, so the design is kept apart from it.
tests = sa.Table(
    "tests",
    metadata,
    sa.Column("pk", Id, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    define_required_column("token", sa.Text),
    define_required_column("created_at", sa.Double),
    define_required_column("updated_at", sa.Double),
    define_required_column("status", sa.Text),
    define_required_column("archived", sa.Boolean),
    define_required_column("progress", sa.Double),
    sa.Column("decision", OptionalJson),
    sa.Column("due_at", sa.Double),
    sa.Column("review_at", sa.Double),
    define_required_column("observations", sa.Double),
    define_required_column("open_assignments", sa.BigInteger),
    define_required_column("log_hash", sa.Text),
    define_required_column("counters", sa.Text),
    define_required_column("arrays", sa.LargeBinary),
    sa.CheckConstraint("(status = 'stopped') = (decision IS NOT NULL)", name="stopped_is_decided"),
    sa.Index("tests_status", "status", "pk"),
    sa.Index("tests_due", "due_at", **build_index_filter("due_at IS NOT NULL")),
    sa.Index("tests_review", "review_at", **build_index_filter("review_at IS NOT NULL")),
    sqlite_autoincrement=True,
)

designs = sa.Table(
    "designs",
    metadata,
    define_test_column(),
    define_required_column("rule_version", sa.Integer),
    define_required_column("seed", sa.Text),
    define_required_column("summary", sa.Text),
    define_required_column("design", sa.JSON),
)

IS_OPEN = "state = 'open'"

assignments = sa.Table(
    "assignments",
    metadata,
    define_test_column(),
    sa.Column("position", sa.BigInteger, primary_key=True),
    define_required_column("arm", sa.Integer),
    define_required_column("assigned_at", sa.Double),
    sa.Column("unit", sa.Text),
    sa.Column("allocation", sa.Integer),
    define_required_column("state", sa.Text),
    *(define_required_column(name, sa.Double) for name in ("n", "total", "m2", "m3")),
    sa.Index(
        "assignments_unit", "test", "unit", unique=True, **build_index_filter("unit IS NOT NULL")
    ),
    sa.Index("assignments_open", "test", "position", **build_index_filter(IS_OPEN)),
    sqlite_with_rowid=False,
)

allocations = sa.Table(
    "allocations",
    metadata,
    define_test_column(),
    sa.Column("version", sa.Integer, primary_key=True),
    define_required_column("arrays", sa.LargeBinary),
)

# Triggers reject updating an entry, or deleting one while its test exists.
log = sa.Table(
    "log",
    metadata,
    define_test_column(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    define_required_column("at", sa.Double),
    define_required_column("key_name", sa.Text),
    define_required_column("kind", sa.Text),
    define_required_column("data", sa.JSON),
    define_required_column("first_seq", sa.BigInteger),
    sa.Column("request", sa.Integer),
    define_required_column("hash", sa.Text),
    sqlite_with_rowid=False,
)

receipts = sa.Table(
    "receipts",
    metadata,
    define_test_column(),
    sa.Column("key", sa.Text, primary_key=True),
    define_required_column("fingerprint", sa.Text),
    sa.Column("answer", OptionalJson),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("pk", Id, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("test", Id),  # null for all tests
    define_required_column("url", sa.Text),
    define_required_column("encrypted_secret", sa.Text),
    define_required_column("created_at", sa.Double),
    # The end of a worker's lease, or of the cooldown after a failure.
    define_required_column("busy_until", sa.Double),
    sa.Column("last_attempt_at", sa.Double),
    sa.Column("last_error", sa.Text),
    sa.Column("owner", sa.Text),  # a key's name; null if release 0.1.0 created the webhook
    sa.Column("suspension", sa.Text),
    sa.Index("webhooks_test", "test"),
    sqlite_autoincrement=True,
)

# A message only references its log entry, which never changes.
messages = sa.Table(
    "webhook_messages",
    metadata,
    define_test_column(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    sa.Column("webhook", Id, primary_key=True, autoincrement=False),
    define_required_column("state", sa.Text),
    define_required_column("attempts", sa.Integer),
    sa.Column("due_at", sa.Double),  # null once delivered or failed
    sa.Index("webhook_messages_state", "webhook", "state", "due_at"),
    sa.Index("webhook_messages_due", "due_at", **build_index_filter("due_at IS NOT NULL")),
    sqlite_with_rowid=False,
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("pk", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    define_required_column("role", sa.Text),
    define_required_column("all_tests", sa.Boolean),
    define_required_column("created_at", sa.Double),
    define_required_column("created_by", sa.Text),
    sa.Column("revoked_at", sa.Double),
    sa.Column("revoked_by", sa.Text),
    sa.Column("owner", sa.Text),
    sa.Column("suspension", sa.Text),
    sqlite_autoincrement=True,
)

# By the test's pk, which a later test of the same id does not inherit.
grants = sa.Table(
    "key_grants",
    metadata,
    sa.Column("key", Id, primary_key=True, autoincrement=False),
    define_test_column(),
    sqlite_with_rowid=False,
)

# Deletions whose bytes may still be in the database's files.
erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("pk", Id, primary_key=True),
    define_required_column("due_at", sa.Double),
    sqlite_autoincrement=True,
)

# In the order in which every transaction locks them.
PER_TEST_TABLES = [allocations, assignments, designs, log, receipts, webhooks, messages, grants]
