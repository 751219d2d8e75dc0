"""Running a node under gunicorn: its settings, and each worker's start and end."""

import ctypes
import gc
import os
import resource
import shutil
from collections.abc import Callable, Iterable
from tempfile import mkdtemp
from threading import Thread, Timer
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from murphy.api.app import create_app
from murphy.api.metrics import METRICS_DIRECTORY_VARIABLE
from murphy.api.operation import Routes, Services
from murphy.dashboard import register_dashboard
from murphy.jobs.threads import JobThreads
from murphy.server.concurrency_limiter import MAX_RUNNING
from murphy.server.logs import GunicornLogger
from murphy.server.requests import RequestRecorder
from murphy.server.worker import MAX_CONNECTIONS, ConnectionCounts, Worker

GRACE_SECONDS = 30
# Analyses and simulations get a 503 then, which is better than no response at the end.
_POOL_GRACE_SECONDS = 20
_M_ARENA_MAX = -8  # from glibc's malloc.h


class Node(BaseApplication):  # type: ignore[misc]
    """`start_services` runs in each worker. `on_listening` gets the node's URL."""

    def __init__(
        self,
        bind: str,
        workers: int,
        log_level: str,
        groups: Iterable[Routes],
        start_services: Callable[[], tuple[Services, JobThreads]],
        on_listening: Callable[[str], None],
    ) -> None:
        self._groups = groups
        self._start_services = start_services
        self._services: Services | None = None
        self._connections = ConnectionCounts(workers)
        self._settings = {
            "bind": bind,
            "workers": workers,
            "worker_class": Worker,
            "worker_connections": MAX_CONNECTIONS,
            # Only the margin below that limit, within which a worker evicts connections.
            "threads": MAX_RUNNING,
            "keepalive": 75,
            "graceful_timeout": GRACE_SECONDS,
            # The most that gunicorn allows. A valid query can take 12 bytes for each character.
            "limit_request_line": 8190,
            # It would wait for a slow client without limit.
            "sendfile": False,
            # Its default path is shared by all of a user's servers.
            "control_socket_disable": True,
            "logger_class": GunicornLogger,
            "loglevel": log_level,
            "when_ready": lambda arbiter: on_listening(str(arbiter.LISTENERS[0])),
            "pre_fork": self._assign_worker_index,
            "post_fork": self._start_worker,
            "post_request": lambda worker, _, env, sent: worker.recorder.record_request(env, sent),
            "worker_exit": self._stop_worker,
            "child_exit": lambda _, worker: self._connections.release_index(worker.index),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        assert self._services
        return register_dashboard(create_app(self._services, self._groups))

    def run(self) -> None:
        _raise_open_file_limit(4 * MAX_CONNECTIONS)
        # In memory if it can be: writing to a mapped file on a full disk kills the process.
        in_memory = "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK)
        directory = mkdtemp(prefix="murphy-", dir="/dev/shm" if in_memory else None)
        os.environ[METRICS_DIRECTORY_VARIABLE] = self._settings["worker_tmp_dir"] = directory
        # The process pool's children must not import modules from the working directory.
        os.environ["PYTHONSAFEPATH"] = "1"
        # The resource tracker removes a killed worker's semaphores. Its warning would not be JSON.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        self.load_config()
        _tune_memory()
        master = os.getpid()
        try:
            super().run()
        finally:
            # Workers exit through here too.
            if os.getpid() == master:
                shutil.rmtree(directory, ignore_errors=True)

    def _assign_worker_index(self, _: Any, worker: Worker) -> None:
        worker.connections, worker.index = self._connections, self._connections.allocate_index()

    def _start_worker(self, _: Any, worker: Worker) -> None:
        worker.recorder = RequestRecorder(worker.index)
        self._services, self._jobs = services, jobs = self._start_services()

        def begin_shutdown() -> None:
            services.store.probe.is_stopping = True
            # Now, so that leases are released even if a request outlasts the grace period.
            Thread(target=jobs.close, daemon=True).start()
            timer = Timer(_POOL_GRACE_SECONDS, services.background_pool.close)
            timer.daemon = True
            timer.start()

        worker.on_stopping = begin_shutdown

    def _stop_worker(self, _: Any, worker: Worker) -> None:
        if self._services:
            self._services.background_pool.close()
            self._jobs.close()
            self._services.store.close()
            worker.recorder.log.close()


def _raise_open_file_limit(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))


def _tune_memory() -> None:
    """Keeps a worker's memory flat and its pauses short. Call after imports, before forking."""
    # A full collection over all imported objects would stall every request for tens of ms.
    gc.freeze()
    # A batch creates tens of thousands of acyclic objects, so collect generation 0 rarely.
    # Designs evicted from their cache have cycles, so older generations must follow soon.
    gc.set_threshold(20_000, 2, 2)
    # glibc gives threads their own arenas, and each stays at its peak size.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
