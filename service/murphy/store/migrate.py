"""Migrating a database to this release's schema, or reporting why it is unusable."""

import logging
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from math import inf
from pathlib import Path

import psycopg
import sqlalchemy as sa
import tenacity
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from murphy.store.backup_file import is_backup
from murphy.store.database import Database, SqliteDatabase, is_postgresql, open_database
from murphy.store.erasure import erase_deleted_rows, request_erasure
from murphy.store.errors import is_lock_timeout

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the migrations inside the package; a checkout has them at its top.
_PACKAGED = _PACKAGE / "migrations"
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parents[1] / "migrations"
# The prefix of each table's name in a database that `murphy move` has retired.
MOVED_PREFIX = "moved_"
REVISION = sa.table("alembic_version", sa.column("version_num", sa.Text)).c.version_num


class DatabaseUnusableError(Exception):
    """A database or file that cannot be used. The message is for the operator."""


@contextmanager
def translate_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, sa.exc.SQLAlchemyError, sqlite3.Error, psycopg.Error) as error:
        raise DatabaseUnusableError(f"{prefix}: {getattr(error, 'orig', error)}") from error


def _build_alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


@cache
def _read_head_revision(migrations: Path) -> str | None:
    return ScriptDirectory(str(migrations)).get_current_head()


def get_head_revision() -> str | None:
    return _read_head_revision(MIGRATIONS)


def read_revision(connection: sa.Connection) -> str | None:
    """A revision that this release knows, or None if Murphy has never used the database."""
    has_table = sa.inspect(connection).has_table
    if has_table(f"{MOVED_PREFIX}tests"):
        raise DatabaseUnusableError(
            "This database was retired by `murphy move`. Use the one that it moved to."
        )
    revisions = MigrationContext.configure(connection).get_current_heads()
    if not revisions:
        return None
    if not (has_table("tests") and re.fullmatch(r"\d{4}", " ".join(revisions))):
        raise DatabaseUnusableError(
            "This database belongs to another program. Give Murphy one of its own."
        )
    known = [
        each.revision
        for each in ScriptDirectory.from_config(_build_alembic_config()).walk_revisions()
    ]
    if revisions[0] not in known:
        raise DatabaseUnusableError(
            f"This database was written by a newer release of Murphy: its schema is {revisions[0]},"
            f" and this release's is {known[0]}. Upgrade Murphy to open it."
        )
    return revisions[0]


def upgrade_schema(connection: sa.Connection, revision: str = "head") -> None:
    is_behind = read_revision(connection) not in (None, get_head_revision())
    if is_behind and is_postgresql(connection):
        # An older release's writes end first, and its later ones see the new revision and stop.
        connection.exec_driver_sql("LOCK TABLE tests IN EXCLUSIVE MODE")
    config = _build_alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


# Writes queue behind a migration that waits for a table, so it waits only briefly each time.
@tenacity.retry(
    retry=tenacity.retry_if_exception(is_lock_timeout),
    wait=tenacity.wait_exponential(max=10),
    before_sleep=lambda _: logger.warning("The migration is waiting for a backup or a long write."),
)
def migrate_database(database: Database) -> None:
    with database.begin_migration() as connection:
        revision = read_revision(connection)
        upgrade_schema(connection)
        # Before this revision, deleted rows were left in the files.
        if has_deleted_rows := revision is not None and revision < "0004":
            request_erasure(connection, time.time())
    if has_deleted_rows and isinstance(database, SqliteDatabase):
        try:
            erase_deleted_rows(database, max_rewrite_bytes=inf)
        except sa.exc.OperationalError as error:
            logger.warning("Could not erase deleted rows: %s. Run `murphy compact`.", error.orig)


def open_live_database(location: str) -> Database:
    """Rejects a backup, which must be restored before anything is written to it."""
    database = open_database(location)
    if not isinstance(database, SqliteDatabase):
        return database
    if not (path := database.path).parent.is_dir():
        raise DatabaseUnusableError(
            f"There is no directory {path.parent}. Create it, or check --database."
        )
    if is_backup(path):
        raise DatabaseUnusableError(f"{path} is a backup. Restore it with `murphy restore`.")
    return database


@contextmanager
def open_for_startup(location: str) -> Iterator[Database]:
    with translate_errors("Cannot open the database"), closing(open_live_database(location)) as db:
        yield db


def open_migrated_database(location: str) -> Database:
    """Leaves no connection for a forked worker to inherit. Raises `DatabaseUnusableError`."""
    with open_for_startup(location) as database:
        migrate_database(database)
    return database
