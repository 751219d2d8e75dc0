"""Tests, their designs, assignments, log and receipts."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

APPEND_ONLY = {
    "sqlite": [
        """CREATE TRIGGER log_no_update BEFORE UPDATE ON log
           BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
        """CREATE TRIGGER log_no_delete BEFORE DELETE ON log
           WHEN EXISTS (SELECT 1 FROM tests WHERE pk = OLD.test)
           BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
    ],
    "postgresql": [
        """CREATE FUNCTION refuse_log_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF TG_OP = 'UPDATE' OR EXISTS (SELECT FROM tests WHERE pk = OLD.test) THEN
               RAISE integrity_constraint_violation USING MESSAGE = 'the log is append-only';
             END IF;
             RETURN OLD;
           END $$""",
        """CREATE TRIGGER log_append_only BEFORE UPDATE OR DELETE ON log
           FOR EACH ROW EXECUTE FUNCTION refuse_log_change()""",
    ],
}


def required(kind, *names):
    return [sa.Column(name, kind, nullable=False) for name in names]


def of_test():
    return sa.Column("test", Id, primary_key=True, autoincrement=False)


def partial_index(name, table, columns, condition, unique=False):
    where = sa.text(condition)
    op.create_index(name, table, columns, unique=unique, sqlite_where=where, postgresql_where=where)


def upgrade():
    op.create_table(
        "tests",
        sa.Column("pk", Id, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *required(sa.Text, "token", "status"),
        *required(sa.Double, "created_at", "updated_at", "progress", "observations"),
        *required(sa.Boolean, "archived"),
        *required(sa.BigInteger, "open_assignments"),
        sa.Column("decision", sa.JSON),
        sa.Column("due_at", sa.Double),
        sa.Column("review_at", sa.Double),
        *required(sa.Text, "log_hash", "counters"),
        *required(sa.LargeBinary, "arrays"),
        sa.CheckConstraint("(status = 'stopped') = (decision IS NOT NULL)", "stopped_is_decided"),
        sqlite_autoincrement=True,
    )
    op.create_index("tests_status", "tests", ["status", "pk"])
    partial_index("tests_review", "tests", ["review_at"], "review_at IS NOT NULL")
    partial_index("tests_due", "tests", ["due_at"], "due_at IS NOT NULL")
    op.create_table(
        "designs",
        of_test(),
        *required(sa.Integer, "rule_version"),
        *required(sa.Text, "seed", "summary"),
        *required(sa.JSON, "design"),
    )
    op.create_table(
        "assignments",
        of_test(),
        sa.Column("position", sa.BigInteger, primary_key=True),
        *required(sa.Integer, "arm"),
        *required(sa.Double, "assigned_at", "n", "total", "m2", "m3"),
        sa.Column("unit", sa.Text),
        sa.Column("allocation", sa.Integer),
        *required(sa.Text, "state"),
        sqlite_with_rowid=False,
    )
    partial_index("assignments_unit", "assignments", ["test", "unit"], "unit IS NOT NULL", True)
    partial_index("assignments_open", "assignments", ["test", "position"], "state = 'open'")
    op.create_table(
        "allocations",
        of_test(),
        sa.Column("version", sa.Integer, primary_key=True),
        *required(sa.LargeBinary, "arrays"),
    )
    op.create_table(
        "log",
        of_test(),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        *required(sa.Double, "at"),
        *required(sa.Text, "key_name", "kind"),
        *required(sa.JSON, "data"),
        *required(sa.BigInteger, "first_seq"),
        sa.Column("request", sa.Integer),
        *required(sa.Text, "hash"),
        sqlite_with_rowid=False,
    )
    for statement in APPEND_ONLY[op.get_bind().dialect.name]:
        op.execute(statement)
    op.create_table(
        "receipts",
        of_test(),
        sa.Column("key", sa.Text, primary_key=True),
        *required(sa.Text, "fingerprint"),
        sa.Column("answer", sa.JSON),
    )
