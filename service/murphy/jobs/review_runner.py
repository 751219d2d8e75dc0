"""Running due reviews in a child process, without holding the test's lock."""

import logging
from threading import Event

from murphy.engine.commands import ClaimReview, FinishReview
from murphy.engine.policies.review import REVIEW_SECONDS
from murphy.errors import RequestError
from murphy.jobs.process_pool import ProcessPool
from murphy.store.store import Store

logger = logging.getLogger(__name__)

_MAX_TESTS_PER_RUN = 100


class ReviewRunner:
    """Safe in concurrent processes: a review runs only under its lease."""

    def __init__(self, store: Store, pool: ProcessPool, stopping: Event) -> None:
        self._store = store
        self._pool = pool
        self._stopping = stopping

    def run_due_reviews(self) -> None:
        for test_id in self._store.reader.list_due_reviews(self._store.clock(), _MAX_TESTS_PER_RUN):
            if self._stopping.is_set():
                return
            try:
                self._run_review(test_id)
            except RequestError:
                continue  # deleted, or overloaded: the review stays due
            except Exception:
                logger.exception("Could not review test %s", test_id)

    def _run_review(self, test_id: str) -> None:
        claim = self._store.writer.submit_command(test_id, ClaimReview())
        if not claim:
            return
        command = FinishReview(token=claim["token"], lease=claim["lease"])
        try:
            command.result = self._pool.run_job(claim["job"], timeout=REVIEW_SECONDS)
        except RequestError as error:
            command.failure = error.detail
        except Exception:
            logger.exception("The review of test %s failed", test_id)
            command.failure = "The server's log has the cause."
        self._store.writer.submit_command(test_id, command)
