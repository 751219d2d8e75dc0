"""Slow jobs in a child process, with a timeout, a memory limit and a bounded queue.

A child can be killed, and it does not compete with requests for the GIL.
"""

import gc
import os
import resource
import signal
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, suppress
from math import ceil
from multiprocessing import get_context
from threading import BoundedSemaphore, Lock
from typing import Any

lazy import pebble
lazy import psutil

from murphy.errors import RequestError, UnavailableError, ValidationError

MAX_MEMORY_BYTES = 2 * 2**30
_QUEUE_TIMEOUT_SECONDS = 60
_MEMORY_POLL_SECONDS = 0.05
_OUT_OF_MEMORY = f"This work needs over {MAX_MEMORY_BYTES >> 30} GiB. Ask for less."
_BUSY = "The background workers are busy. Retry shortly."
_ENDED_EARLY = "The background worker ended early. Retry, or ask for less."


class ProcessPool:
    """One child, started on first use and again after a timeout or a crash."""

    def __init__(self, max_waiting: int) -> None:
        self._queue_slots = BoundedSemaphore(max_waiting + 1)
        self._job_lock = Lock()
        self._closed = False
        self._pool: pebble.ProcessPool | None = None
        self._future: Future[Any] = Future()
        self._child_pid: Future[int] = Future()

    def run_job[T](self, function: Callable[..., T], *args: Any, timeout: float) -> T:
        with ExitStack() as acquired:
            if not self._queue_slots.acquire(blocking=False):
                raise UnavailableError(_BUSY)
            acquired.callback(self._queue_slots.release)
            if not self._job_lock.acquire(timeout=_QUEUE_TIMEOUT_SECONDS):
                raise UnavailableError(_BUSY)
            acquired.callback(self._job_lock.release)
            try:
                return self._wait_for_result(self._schedule_job(function, args, timeout), timeout)
            except (OSError, BrokenExecutor, CancelledError) as error:
                self._stop_child()
                if isinstance(error, TimeoutError):
                    detail = f"This work passed its limit of {timeout:g} s. Ask for less."
                    raise ValidationError(detail) from None
                raise UnavailableError(_ENDED_EARLY) from None

    def _wait_for_result(self, future: Future[Any], timeout: float) -> Any:
        """Also enforces MAX_MEMORY_BYTES where the kernel does not, as on macOS."""
        deadline = time.monotonic() + timeout
        while (remaining := deadline - time.monotonic()) > 0:
            with suppress(TimeoutError):
                return future.result(min(remaining, _MEMORY_POLL_SECONDS))
            if self._measure_child_memory() > MAX_MEMORY_BYTES:
                self._stop_child()
                raise ValidationError(_OUT_OF_MEMORY)
        raise TimeoutError

    def _measure_child_memory(self) -> int:
        """The resident set size in bytes, or 0 if the child is not running."""
        with suppress(TimeoutError, psutil.Error):
            return psutil.Process(self._child_pid.result(0)).memory_info().rss
        return 0

    def _schedule_job(self, function: Callable[..., Any], args: Any, timeout: float) -> Future[Any]:
        # A Pebble pool is unusable once its idle child has died.
        if self._pool is None or not self._pool.active:
            self._stop_child()
            # Spawn, because forking a threaded process is unsafe.
            self._pool = pebble.ProcessPool(
                max_workers=1, initializer=_configure_child, context=get_context("spawn")
            )
            self._child_pid = self._pool.schedule(os.getpid)
        self._future = self._pool.schedule(_run_in_child, (function, args, timeout))
        # Checked after scheduling, or `close` could miss this job.
        if self._closed:
            raise CancelledError
        return self._future

    def _stop_child(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()

    def close(self) -> None:
        """The running job fails, as does every later one."""
        self._closed = True
        self._future.cancel()
        with self._job_lock:
            self._stop_child()


def _configure_child() -> None:
    """Runs before a job imports NumPy."""
    # Each BLAS thread would reserve memory under the limit, and take a core from requests.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    # Below requests in priority, but not so far that a busy server makes the job time out.
    os.nice(5)
    # macOS rejects this limit, and so does any system whose hard limit is lower.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    # Pebble's handler would not run until a long call into C returned.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run_in_child(function: Callable[..., Any], args: Any, timeout: float) -> Any:
    # Ends the job even if the parent has been killed.
    signal.alarm(ceil(timeout) + 1)
    start = time.monotonic()
    try:
        return function(*args)
    except RequestError:
        raise
    except MemoryError:
        raise ValidationError(_OUT_OF_MEMORY) from None
    except Exception as error:
        wrapper = RuntimeError(traceback.format_exc())
        # For the server's log, which omits error messages.
        vars(wrapper)["stack"] = [*traceback.format_tb(error.__traceback__), type(error).__name__]
        raise wrapper from None
    finally:
        signal.alarm(0)
        if time.monotonic() - start > 1:
            gc.collect()  # A long job leaves large arrays in reference cycles.
