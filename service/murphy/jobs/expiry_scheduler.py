"""Expiring outcome windows and minimum durations. Safe in concurrent processes."""

import logging
import random
from threading import Event

from murphy.engine.commands import Command
from murphy.errors import RequestError
from murphy.store.store import Store

logger = logging.getLogger(__name__)

MAX_TESTS_PER_RUN = 1000
RETRY_DELAY_SECONDS = 5.0


class ExpiryScheduler:
    def __init__(self, store: Store, stopping: Event) -> None:
        self._store = store
        self._stopping = stopping
        # When to retry each test that failed, so that it does not starve the others.
        self._retry_at: dict[str, float] = {}

    def expire_due_tests(self) -> None:
        reader, now = self._store.reader, self._store.clock()
        self._retry_at = {test: due for test, due in self._retry_at.items() if due > now}
        due_tests = reader.list_due_expiries(now, MAX_TESTS_PER_RUN + len(self._retry_at))
        # Each worker uses a random order and skips finished tests, so workers share the load.
        for test_id in random.sample(due_tests, len(due_tests)):
            if self._stopping.is_set():
                return
            if test_id not in self._retry_at and reader.is_due_and_unlocked(test_id, now):
                self._expire_test(test_id)

    def _expire_test(self, test_id: str) -> None:
        try:
            self._store.writer.submit_command(test_id, Command())
        except Exception as error:
            self._retry_at[test_id] = self._store.clock() + RETRY_DELAY_SECONDS
            # RequestError: it was deleted, is a newer release's, or its own requests expire it.
            if not isinstance(error, RequestError):
                logger.exception("Could not expire the windows of test %s", test_id)
