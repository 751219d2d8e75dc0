"""Limiting lock waits, so that one blocked test does not block requests for other tests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Condition

from murphy.errors import UnavailableError

STALLED_SECONDS = 0.5
LOCK_TIMEOUT_SECONDS = 30
# Called when a request's wait has stalled, so that the server can release its concurrency permit.
on_stall: ContextVar[Callable[[], None]] = ContextVar("on_stall", default=lambda: None)


class LockWaitLimiter:
    """Admits `capacity` concurrent requests, and at most `capacity` - 1 for one test."""

    def __init__(self, capacity: int, timeout_message: str) -> None:
        self._capacity = capacity
        self._timeout_message = timeout_message
        self._holders: list[str | None] = []
        self._changed = Condition()

    def has_slot(self, test_id: str) -> bool:
        return test_id in self._holders

    @contextmanager
    def acquire_slot(self, test_id: str | None) -> Iterator[None]:
        def has_capacity() -> bool:
            held = self._holders
            return len(held) < self._capacity and held.count(test_id) < self._capacity - 1

        with self._changed:
            if not self._changed.wait_for(has_capacity, STALLED_SECONDS):
                on_stall.get()()
                if not self._changed.wait_for(has_capacity, LOCK_TIMEOUT_SECONDS):
                    raise UnavailableError(self._timeout_message)
            self._holders.append(test_id)
        try:
            yield
        finally:
            with self._changed:
                self._holders.remove(test_id)
                self._changed.notify_all()
