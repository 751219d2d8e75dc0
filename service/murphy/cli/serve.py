"""`murphy serve`: migrate, find the admin key, and run gunicorn."""

import json
import logging
import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import click

from murphy.api.authentication import TOKEN_MINUTES, Authenticator
from murphy.api.operation import Routes, Services
from murphy.api.routes import GROUPS
from murphy.api.routes.examples import SMALLEST_DESIGN
from murphy.cli.admin_key import AdminKey, find_admin_key
from murphy.jobs.process_pool import ProcessPool
from murphy.jobs.threads import JobThreads
from murphy.server.node import Node
from murphy.store.database import Database
from murphy.store.migrate import (
    DatabaseUnusableError,
    open_for_startup,
    open_migrated_database,
    translate_errors,
)
from murphy.store.store import Store
from murphy.webhooks.destinations import Destinations

logger = logging.getLogger(__name__)

# Each holds one of a worker's concurrency permits while it waits.
_MAX_WAITING_JOBS = 8


def _open_store(database: Database, key: AdminKey) -> Store:
    previous_key = os.environ.get("MURPHY_PREVIOUS_ADMIN_KEY", "").strip()
    return Store(database, admin_keys=[key.secret, previous_key] if previous_key else [key.secret])


def _prepare_webhooks(database: Database, key: AdminKey) -> int:
    """Returns the number of suspended webhooks."""
    with translate_errors("Cannot encrypt secrets"), closing(_open_store(database, key)) as store:
        store.webhooks.reencrypt_secrets()
        return store.webhooks.count_suspended_webhooks()


def _prepare_database(location: str, key_file: Path | None) -> tuple[Database, AdminKey, int]:
    try:
        with open_for_startup(location) as database:
            key = find_admin_key(database, key_file)
        database = open_migrated_database(location)
        return database, key, _prepare_webhooks(database, key)
    except DatabaseUnusableError as error:
        raise click.ClickException(str(error)) from None


def _format_greeting(url: str, key: AdminKey) -> str:
    dashboard = (
        f"Sign in to the dashboard for the next {TOKEN_MINUTES} minutes:\n\n"
        f"  {url}/ui/#token={Authenticator(key.secret).create_token()}\n"
        if key.is_new
        else f"The dashboard is at {url}/ui/\n"
    )
    return (
        f"Murphy is serving at {url} (API reference: {url}/docs/). Create a test with:\n\n"
        f'  curl {url}/v1/tests -H "Authorization: Bearer {key.shell_expression}" \\\n'
        f"    -H 'Content-Type: application/json' -d '{json.dumps(SMALLEST_DESIGN)}'\n"
        f"\n{dashboard}"
    )


def run_server(
    host: str,
    port: int,
    location: str,
    workers: int,
    key_file: Path | None = None,
    groups: Iterable[Routes] = GROUPS,
    destinations: Destinations | None = None,
    log_level: str = "warning",
) -> None:
    """Without `destinations`, this server delivers no webhook."""
    database, key, suspended_count = _prepare_database(location, key_file)

    def start_services() -> tuple[Services, JobThreads]:
        store, pool = _open_store(database, key), ProcessPool(_MAX_WAITING_JOBS)
        return Services(store, Authenticator(key.secret), pool), JobThreads(store, destinations)

    def print_greeting(url: str) -> None:
        click.echo(_format_greeting(url, key))
        if suspended_count:
            logger.warning("Suspended webhooks: %d. See `murphy webhooks list`.", suspended_count)

    bind = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    Node(bind, workers, log_level, groups, start_services, print_greeting).run()
