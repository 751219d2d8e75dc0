"""What tests need from inside the store and its background jobs."""

import atexit
from threading import Event

import pytest
import sqlalchemy as sa

from murphy.jobs.expiry_scheduler import ExpiryScheduler
from murphy.jobs.process_pool import ProcessPool
from murphy.jobs.review_runner import ReviewRunner
from murphy.store.design_cache import find_test
from murphy.store.tables import tests

on_postgresql = pytest.mark.parametrize("location", ["postgresql"], indirect=True)
# Shared, as starting a child takes a second.
REVIEW_POOL = ProcessPool(max_waiting=1)
atexit.register(REVIEW_POOL.close)


def expire_due_tests(store):
    ExpiryScheduler(store, Event()).expire_due_tests()


def run_due_reviews(store):
    ReviewRunner(store, REVIEW_POOL, Event()).run_due_reviews()


def apply_in_one_transaction(store, test_id, commands):
    """One transaction for all the commands, as when their requests wait together."""
    return store.writer._run_transaction(test_id, lambda: commands)


def load_state(store, test_id):
    with store.database.open_connection() as connection:
        return store.design_cache.load_test(connection, find_test(connection, test_id)).state


def get_earliest_due_time(store):
    with store.database.open_connection() as connection:
        return connection.scalar(sa.select(sa.func.min(tests.c.due_at)))
