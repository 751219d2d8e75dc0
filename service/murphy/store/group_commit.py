"""Group commit: requests that wait for the same test share one transaction."""

import time
from collections import deque
from collections.abc import Callable
from threading import Lock

from murphy.engine.apply import Result
from murphy.engine.commands import Command
from murphy.errors import UnavailableError
from murphy.json_values import Json
from murphy.store.errors import describe_storage_error
from murphy.store.lock_waiters import STALLED_SECONDS, on_stall

# A transaction collects its commands as late as possible, to include those that arrived while it
# waited for the lock. Its results correspond to the commands of its last collection.
type CollectCommands = Callable[[], list[Command]]
type RunTransaction = Callable[[str, CollectCommands], list[Result]]

MAX_WAITERS = 256
_MAX_GROUP_SIZE = 20_000
_QUEUE_FULL = "Too many requests are waiting for this test. Retry shortly."


class _Waiter:
    def __init__(self, command: Command) -> None:
        self.command = command
        self.enqueued_at = time.monotonic()
        self.result: Json | Exception | None = None
        # Released when the result is set, or when this thread becomes the leader.
        self.signal = Lock()
        self.signal.acquire()


class GroupCommit:
    """The first thread in a test's queue is the leader: it commits for the others."""

    def __init__(self, run_transaction: RunTransaction) -> None:
        self._run_transaction = run_transaction
        self._mutex = Lock()
        self._queues: dict[str, deque[_Waiter]] = {}

    def submit_command(self, test_id: str, command: Command) -> Json:
        waiter = _Waiter(command)
        with self._mutex:
            queue = self._queues.setdefault(test_id, deque())
            if len(queue) >= MAX_WAITERS:
                raise UnavailableError(_QUEUE_FULL)
            queue.append(waiter)
            head = queue[0]
        stall_timeout = max(head.enqueued_at + STALLED_SECONDS - waiter.enqueued_at, 0)
        if head is not waiter and not waiter.signal.acquire(timeout=stall_timeout):
            on_stall.get()()
            waiter.signal.acquire()
        if waiter.result is None:
            self._commit_group(test_id, queue)
        if isinstance(waiter.result, dict):
            return waiter.result
        raise waiter.result or AssertionError("A leader is always in its own group.")

    def _commit_group(self, test_id: str, queue: deque[_Waiter]) -> None:
        group = [queue[0]]

        def collect_commands() -> list[Command]:
            with self._mutex:
                waiting = list(queue)
            size = sum(waiter.command.size for waiter in group)
            for waiter in waiting[len(group) :]:
                size += waiter.command.size
                if size > _MAX_GROUP_SIZE:
                    break
                group.append(waiter)
            return [waiter.command for waiter in group]

        results: list[Result] | list[Exception]
        try:
            results = self._run_transaction(test_id, collect_commands)
        except Exception as error:
            if isinstance(error, UnavailableError) or describe_storage_error(error):
                # Fail the whole queue, or each waiter would time out in sequence.
                with self._mutex:
                    group[:] = queue
            results = [error] * len(group)
        with self._mutex:
            for waiter, result in zip(group, results, strict=True):
                waiter.result = result
                queue.popleft()
            if queue:
                queue[0].signal.release()
            else:
                del self._queues[test_id]
        for waiter in group[1:]:
            waiter.signal.release()
