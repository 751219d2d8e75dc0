"""How many requests a worker runs at once, and how many it lets wait."""

import time
from collections import deque
from threading import Lock

# Running requests mostly wait for a commit, which concurrent ones share.
MAX_RUNNING = 32
MAX_WAITING = 256
# A queue whose head is this old rejects new requests, to fail fast when the database hangs.
STALLED_SECONDS = 2.0
QUEUE_TIMEOUT_SECONDS = 10.0


class ConcurrencyLimiter:
    """A bounded FIFO queue for permits. A semaphore is neither fair nor bounded."""

    def __init__(self) -> None:
        self._mutex = Lock()
        self._free_permits = MAX_RUNNING
        self._queue: deque[tuple[float, Lock]] = deque()

    def acquire_permit(self, may_reject: bool = True) -> bool:
        with self._mutex:
            if self._free_permits:
                self._free_permits -= 1
                return True
            now, queue = time.monotonic(), self._queue
            stalled = queue and now - queue[0][0] > STALLED_SECONDS
            if may_reject and (stalled or len(queue) >= MAX_WAITING):
                return False
            granted = Lock()
            granted.acquire()
            queue.append((now, granted))
        if granted.acquire(timeout=QUEUE_TIMEOUT_SECONDS if may_reject else -1):
            return True
        with self._mutex:
            if granted.acquire(blocking=False):
                return True
            queue.remove((now, granted))
            return False

    def release_permit(self) -> None:
        with self._mutex:
            if self._queue:
                self._queue.popleft()[1].release()
            else:
                self._free_permits += 1
