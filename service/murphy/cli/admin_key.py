"""Finding a node's admin key, or generating it on the first start."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from murphy.api.authentication import load_or_create_key
from murphy.store import migrate
from murphy.store.database import Database, SqliteDatabase
from murphy.store.migrate import DatabaseUnusableError, translate_errors


class AdminKey(NamedTuple):
    secret: str
    shell_expression: str  # evaluates to the secret, which must not be printed to logs
    is_new: bool


def find_admin_key(database: Database, key_file: Path | None) -> AdminKey:
    """Call it before migrating. Raises `DatabaseUnusableError`."""
    if key := os.environ.get("MURPHY_ADMIN_KEY", "").strip():
        return AdminKey(key, "$MURPHY_ADMIN_KEY", is_new=False)
    if isinstance(database, SqliteDatabase):
        return _load_key_file(key_file or database.path.with_name("murphy.key"))
    path = key_file or Path("murphy.key")
    # Only the node that creates the tables may generate a key, so nodes never get different ones.
    with database.begin_migration() as connection:
        if migrate.read_revision(connection) is None:
            migrate.upgrade_schema(connection)
        elif not path.exists():
            raise DatabaseUnusableError(
                "This database is already in use, and a new key would differ from other nodes'. "
                f"Set MURPHY_ADMIN_KEY, or put the key in {path.resolve()}: the same on every node."
            )
        return _load_key_file(path)


def _load_key_file(path: Path) -> AdminKey:
    path = path.resolve()
    with translate_errors("Cannot keep the admin key"):
        is_new = not path.exists()
        key = load_or_create_key(path)
    if not key:
        raise DatabaseUnusableError(f"{path} is empty. Put a key in it, or delete it.")
    return AdminKey(key, f"$(cat {shlex.quote(str(path))})", is_new)
