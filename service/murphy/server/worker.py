"""Gunicorn's threaded worker, extended to tolerate slow clients and overload.

Gunicorn limits concurrency by its thread count, so 32 slow clients block a worker. Here each active
connection has a thread, and holds a permit only while the application runs for it.
This overrides gunicorn's internals, so pyproject.toml holds it to one major version.
"""

import json
import logging
import mmap
import socket
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from gunicorn.http import errors
from gunicorn.workers.gthread import TConn, ThreadWorker

from murphy.api.problems import MEDIA_TYPE, build_problem_parts
from murphy.errors import RequestError
from murphy.server.client_socket import ClientRegistry, ClientSocket
from murphy.server.requests import Application, RequestRecorder
from murphy.store.lock_waiters import on_stall

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 1000
# An operator needs these most when no permit is free.
_UNLIMITED_PATHS = {"/health", "/health/live", "/metrics"}
_ACCEPT_BATCH_SIZE = 16
_MAX_DRAINED_BYTES = 64 * 2**10
_BUSY = "The server is overloaded, and did nothing. Retry shortly."
_PARSE_ERROR_STATUSES = {
    errors.LimitRequestLine: 414,
    errors.ExpectationFailed: 417,
    errors.LimitRequestHeaders: 431,
    errors.UnsupportedTransferCoding: 501,
}


class ConnectionCounts:
    """Each worker's count of connections, in memory that all of them share."""

    _UNUSED = 2**31 - 1

    def __init__(self, workers: int) -> None:
        # A reload runs old and new workers side by side.
        self.counts = memoryview(mmap.mmap(-1, 4 * (4 * workers + 64))).cast("i")
        for index in range(len(self.counts)):
            self.release_index(index)

    def allocate_index(self) -> int:
        index = self.counts.tolist().index(self._UNUSED)
        self.counts[index] = 0
        return index

    def release_index(self, index: int) -> None:
        self.counts[index] = self._UNUSED


class _Connection(TConn):  # type: ignore[misc]
    def close(self, graceful: bool = False) -> None:
        """Gunicorn would drain the socket in the thread that accepts, for two seconds a client."""
        self.sock.close()


class Worker(ThreadWorker):  # type: ignore[misc]
    alive: bool
    # The node sets these before the worker runs.
    connections: ConnectionCounts
    index: int
    recorder: RequestRecorder
    on_stopping: Callable[[], None]

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(MAX_CONNECTIONS)

    def load_wsgi(self) -> None:
        super().load_wsgi()
        self._address = self.sockets[0].getsockname()
        self._clients = ClientRegistry(is_stopping=lambda: not self.alive)
        self._application: Application = self.wsgi
        self.wsgi: Application = self.recorder.add_request_ids(self._admit_request)

    def notify(self) -> None:
        super().notify()
        self.connections.counts[self.index] = self.nr_conns

    def is_parent_alive(self) -> bool:
        """An orphan stops as on SIGTERM."""
        if not (has_parent := super().is_parent_alive()):
            self.alive = False
        return has_parent

    def accept(self, listener: socket.socket) -> None:
        # Kept-alive connections stay with their worker, so let a less busy worker accept first.
        if self.nr_conns > min(self.connections.counts):
            time.sleep(0.001)
        # Several at a time, as a busy worker's other threads slow each iteration of this one.
        for _ in range(_ACCEPT_BATCH_SIZE):
            has_capacity = self._accept_connection(listener) and self.nr_conns < self.max_keepalived
            self.connections.counts[self.index] = self.nr_conns
            if not has_capacity or self.nr_conns > min(self.connections.counts) + 1:
                return

    def _accept_connection(self, listener: socket.socket) -> bool:
        try:
            raw, address = listener.accept()
        except BlockingIOError, ConnectionAbortedError:
            return False
        self.nr_conns += 1
        if self.nr_conns > self.max_keepalived:
            self._evict_connections()
        client = ClientSocket(raw, self._clients)
        connection = _Connection(self.cfg, client, address, self._address)
        connection.data_ready = True
        self.enqueue_req(connection)
        return True

    def _evict_connections(self) -> None:
        if self.keepalived_conns:
            self.keepalived_conns[0].timeout = 0
        elif waiting := list(self._clients.waiting):
            # Those that were shut down a moment ago may not have woken yet.
            for client in waiting[: self.nr_conns - self.max_keepalived]:
                client.shutdown()

    def set_accept_enabled(self, enabled: bool) -> None:
        super().set_accept_enabled(enabled)
        if not self.alive and self.sockets:
            self.on_stopping()
            # Refused at once, a client tries another node. In the backlog it would never be served.
            while self.sockets:
                listener = self.sockets.pop()
                while self.nr_conns < MAX_CONNECTIONS and self._accept_connection(listener):
                    pass
                listener.close()

    def handle(self, connection: TConn) -> bool:
        """Whether to keep the connection. It goes back to the poller only once it is idle."""
        client = connection.sock
        if not connection.initialized:
            client.configure_timeouts()
        while True:
            try:
                keep_alive = super().handle(connection)
            finally:
                client.end_request()
            if not keep_alive:
                client.close_gracefully()
                return False
            unread = connection.parser.unreader
            data = unread.take_buffered() or client.poll_next_request()
            if not data:
                return data is None
            unread.unread(data)

    def handle_request(self, request: Any, connection: TConn) -> bool:
        connection.sock.request = request
        keep_alive = super().handle_request(request, connection)
        connection.sock.flush()
        return keep_alive

    def _admit_request(self, environ: dict[str, Any], start: Callable[..., Any]) -> Iterable[bytes]:
        client, body_stream = environ["gunicorn.socket"], environ["wsgi.input"]

        def start_response(*response: Any) -> Any:
            # Gunicorn would promise to keep the connection, and then close it.
            unread = getattr(body_stream.reader, "length", 0)
            if body_stream.failed or unread >= _MAX_DRAINED_BYTES or not self.alive:
                client.request.force_close()
            return start(*response)

        if environ["PATH_INFO"] in _UNLIMITED_PATHS or client.acquire_permit():
            on_stall.set(client.release_permit_on_stall)
            return self._application(environ, start_response)
        self.recorder.count_overload()
        status, headers, body = _build_problem_response(503, _BUSY)
        start_response(status, headers)
        return [body]

    def handle_error(self, request: Any, client: ClientSocket, _: Any, error: Exception) -> None:
        """Gunicorn's own response is HTML, and its log line quotes the request, key and all."""
        if isinstance(error, RequestError):
            code, detail = error.status, error.detail
        elif isinstance(error, errors.ParseException):
            code = _PARSE_ERROR_STATUSES.get(type(error), 400)
            detail = f"This is not valid HTTP, or is past its limits: {type(error).__name__}."
        else:
            logger.error("The request failed", exc_info=error)
            code, detail = 500, "The server's log has the cause."
        if client.response_started:
            return
        status, headers, body = _build_problem_response(code, detail)
        if request is None:
            headers.append(self.recorder.record_malformed_request(code))
        lines = [f"HTTP/1.1 {status}", "Connection: close", *map(": ".join, headers), "", ""]
        with suppress(OSError):
            client.send("\r\n".join(lines).encode() + body)


def _build_problem_response(status: int, detail: str) -> tuple[str, list[tuple[str, str]], bytes]:
    content, headers = build_problem_parts(status, detail)
    body = json.dumps(content).encode()
    headers += [("Content-Type", MEDIA_TYPE), ("Content-Length", str(len(body)))]
    return f"{status} {HTTPStatus(status).phrase}", headers, body
