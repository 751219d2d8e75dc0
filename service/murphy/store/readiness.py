"""Whether the database responds, with this release's schema."""

import logging
from concurrent.futures import Future
from threading import Lock, Thread

import sqlalchemy as sa

from murphy.errors import UnavailableError
from murphy.store.database import Database
from murphy.store.errors import describe_storage_error
from murphy.store.migrate import REVISION, get_head_revision

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2.0


class ReadinessProbe:
    """Checks that overlap share one query, so a database that hangs holds one thread."""

    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        # Its own connection: busy requests must not make every node look broken at once.
        self._pool = database.engine.pool.recreate()
        self._mutex = Lock()
        self.is_stopping = False
        self._probe: Future[str | None] | None = None

    def check_readiness(self) -> None:
        if self.is_stopping:
            raise UnavailableError("The server is shutting down.")
        with self._mutex:
            if self._probe is None or self._probe.done():
                self._probe = Future()
                Thread(None, self._query_revision, "readiness", [self._probe], daemon=True).start()
            probe = self._probe
        try:
            detail = probe.result(TIMEOUT_SECONDS)
        except TimeoutError:
            detail = f"The database did not respond within {TIMEOUT_SECONDS:g} s."
        if detail:
            raise UnavailableError(detail)

    def _query_revision(self, probe: Future[str | None]) -> None:
        try:
            with sa.Connection(self._engine, self._pool.connect()) as connection:
                is_current = connection.scalar(sa.select(REVISION)) == get_head_revision()
            probe.set_result(None if is_current else "The database's schema is another release's.")
        except Exception as error:
            cause = describe_storage_error(error) or type(error).__name__
            logger.error("The database failed: %s", cause)
            probe.set_result("The database is unavailable.")

    def close(self) -> None:
        self._pool.dispose()
