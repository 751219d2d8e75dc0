"""The threads that run one worker's background jobs."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from murphy.jobs.expiry_scheduler import ExpiryScheduler
from murphy.jobs.process_pool import ProcessPool
from murphy.jobs.review_runner import ReviewRunner
from murphy.jobs.webhook_dispatcher import WebhookDispatcher
from murphy.store.erasure import run_due_erasures
from murphy.store.store import Store
from murphy.webhooks.destinations import Destinations

logger = logging.getLogger(__name__)

_EXPIRY_POLL_SECONDS = 0.25
# For retries and other workers' leases. This worker's own writes set `review_due`.
_REVIEW_POLL_SECONDS = 1.0
_WEBHOOK_POLL_SECONDS = 0.5
_ERASURE_POLL_SECONDS = 2.0
_RETRY_DELAY_SECONDS = 2.0


class JobThreads:
    """One thread for each job, so that a slow review delays no expiry. They start at once."""

    def __init__(self, store: Store, destinations: Destinations | None = None) -> None:
        self._stopping, self._review_due = Event(), store.writer.review_due
        self._review_pool = ProcessPool(max_waiting=1)
        self._dispatcher = destinations and WebhookDispatcher(store, destinations)
        self._threads: list[Thread] = []
        expire = ExpiryScheduler(store, self._stopping).expire_due_tests
        self._start_thread("expiry scheduler", expire, _EXPIRY_POLL_SECONDS)
        review = ReviewRunner(store, self._review_pool, self._stopping).run_due_reviews
        self._start_thread("review runner", review, _REVIEW_POLL_SECONDS, self._review_due)
        self._start_thread(
            "eraser", lambda: run_due_erasures(store.database, store.clock()), _ERASURE_POLL_SECONDS
        )
        if self._dispatcher:
            dispatch = self._dispatcher.dispatch_due_messages
            self._start_thread("webhook dispatcher", dispatch, _WEBHOOK_POLL_SECONDS)

    def _start_thread(
        self, name: str, job: Callable[[], None], interval: float, wakeup: Event | None = None
    ) -> None:
        def repeat_job() -> None:
            while not self._stopping.is_set():
                try:
                    job()
                except Exception:
                    logger.exception("The %s failed, and will retry", name)
                    self._stopping.wait(_RETRY_DELAY_SECONDS)
                (wakeup or self._stopping).wait(interval)
                if wakeup:
                    wakeup.clear()

        self._threads.append(Thread(target=repeat_job, name=name, daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        """Stop the jobs, which release their leases. The store can still serve requests."""
        self._stopping.set()
        self._review_due.set()
        self._review_pool.close()
        for thread in self._threads:
            thread.join()
        if self._dispatcher:
            self._dispatcher.close()
