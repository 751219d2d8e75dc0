"""`murphy backup`, `restore`, `move` and `compact`, which open the database themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from murphy.cli.options import add_env_option
from murphy.cli.terminal import print_lines
lazy from murphy.store import backups
lazy from murphy.store.migrate import DatabaseUnusableError

_database_option = add_env_option(
    "--database", default="murphy.db", help="A SQLite file, or a postgresql:// URL."
)


@contextmanager
def _report_result(success: str) -> Iterator[None]:
    try:
        yield
    except DatabaseUnusableError as error:
        raise click.ClickException(str(error)) from None
    print_lines(success)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_database_option
def backup(file: Path, database: str) -> None:
    """Save the database to a new file. Servers may keep running."""
    with _report_result(f"Backed up to {file}."):
        backups.create_backup(database, file)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_database_option
def restore(file: Path, database: str) -> None:
    """Make a new database from a backup."""
    success = (
        f"Restored {file}. Named keys and webhooks are suspended: start the server, check "
        "`murphy keys list` and `murphy webhooks list`, and confirm or adopt the valid ones."
    )
    with _report_result(success):
        backups.restore_backup(file, database)


@click.command()
@click.argument("target")
@_database_option
def move(target: str, database: str) -> None:
    """Move the database to a new one, losing no write.

    TARGET is a new SQLite file, or an empty database's postgresql:// URL. The old database is
    retired, so a server that still runs on it can take no more writes.
    """
    success = "Moved. Restart every server on the new database, with the same admin key."
    with _report_result(success):
        backups.move_database(database, target)


@click.command()
@_database_option
def compact(database: str) -> None:
    """Rewrite the database's files without deleted rows. Requests wait meanwhile."""
    with _report_result("Compacted."):
        backups.compact_database(database)
