"""Client sockets. A slow client holds no concurrency permit, and eventually times out."""

import errno
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gunicorn.util import close_graceful

from murphy.api import limits
from murphy.errors import RequestError, UnavailableError
from murphy.server.concurrency_limiter import MAX_WAITING, ConcurrencyLimiter

# Waiting for a client consumes its timeout. Transferred bytes restore it, up to this limit.
TIMEOUT_SECONDS = 20.0
MIN_BYTES_PER_SECOND = 1024
_SHUTDOWN_TIMEOUT_SECONDS = 2.0
MAX_HEADER_BYTES = 64 * 2**10
MAX_BUFFERED_BYTES = 32 * limits.BODY_BYTES
# The longest that one call on a socket blocks, as a `struct timeval`.
_SOCKET_TIMEOUT = struct.pack("ll", 0, 250_000)


class ClientTimeoutError(RequestError):
    status = 408


class HeadersTooLargeError(RequestError):
    status = 431


class ClientRegistry:
    """What the connections of one worker share."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        self.limiter = ConcurrencyLimiter()
        self.is_stopping = is_stopping
        # Clients that the worker is waiting for, longest wait first.
        self.waiting: dict[ClientSocket, None] = {}
        # The bytes that each large body may have in memory.
        self.buffered_bytes: dict[ClientSocket, int] = {}
        # Clients that released their permit because their test is blocked.
        self.stalled: set[ClientSocket] = set()


class ClientSocket:
    """The part of the socket interface that gunicorn uses. One thread owns it at a time."""

    def __init__(self, raw: socket.socket, registry: ClientRegistry) -> None:
        self._raw = raw
        self._registry = registry
        self._has_permit = False
        self.fileno, self.close = raw.fileno, raw.close
        self.end_request()

    def configure_timeouts(self) -> None:
        """Not in the thread that accepts, where each system call delays the next client."""
        self._raw.setblocking(True)
        self._raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _SOCKET_TIMEOUT)
        self._raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _SOCKET_TIMEOUT)

    def setblocking(self, _: bool) -> None:
        """Each call says whether it may block, which saves two system calls a request."""

    def acquire_permit(self) -> bool:
        self._has_permit = self._registry.limiter.acquire_permit()
        return self._has_permit

    def _release_permit(self) -> bool:
        had_permit, self._has_permit = self._has_permit, False
        if had_permit:
            self._registry.limiter.release_permit()
        return had_permit

    def release_permit_on_stall(self) -> None:
        """Continue without a permit, unless many do: then the whole database is slow."""
        if len(self._registry.stalled) < MAX_WAITING:
            self._registry.stalled.add(self)
            self._release_permit()

    def end_request(self) -> None:
        self._release_permit()
        self._registry.stalled.discard(self)
        self._registry.buffered_bytes.pop(self, None)
        self.response_started = False
        self.request: Any = None  # once its headers have arrived
        self._timeout = TIMEOUT_SECONDS
        self._received_bytes = 0
        self._unsent = b""

    def poll_next_request(self) -> bytes | None:
        """The start of another request, or None if there is none for now."""
        self._registry.waiting[self] = None
        try:
            return self._raw.recv(8192)
        except BlockingIOError:
            return None
        except OSError:
            return b""
        finally:
            del self._registry.waiting[self]

    def recv(self, size: int) -> bytes:
        if self._received_bytes > MAX_HEADER_BYTES:
            if self.request is None:
                raise HeadersTooLargeError(f"Keep the headers within {MAX_HEADER_BYTES >> 10} KiB.")
            # A larger body is spooled to a file, and counts towards limits.SPOOLED_BYTES.
            self._registry.buffered_bytes[self] = min(self._received_bytes, limits.BODY_BYTES)
            if sum(self._registry.buffered_bytes.copy().values()) > MAX_BUFFERED_BYTES:
                del self._registry.buffered_bytes[self]
                raise UnavailableError("Too many large bodies are arriving. Retry shortly.")
        try:
            data = self._transfer_with_timeout(self._raw.recv, size)
        except TimeoutError:
            raise ClientTimeoutError("The request arrived too slowly. Send it again.") from None
        if self.request and not data:
            # Gunicorn would treat the truncated body as complete.
            raise RequestError("The connection ended before the body did. Send it again.")
        self._received_bytes += len(data)
        self._extend_timeout(len(data))
        return data

    def sendall(self, data: bytes) -> None:
        """Buffers the headers until the body follows, so a small response is one packet."""
        self._unsent += data
        if self.response_started:
            self.flush()
        self.response_started = True

    def send(self, data: bytes) -> None:
        self._unsent += data
        self.flush()

    def flush(self) -> None:
        remaining, self._unsent = memoryview(self._unsent), b""
        while remaining:
            try:
                sent = self._transfer_with_timeout(self._raw.send, remaining)
            except TimeoutError:
                raise OSError(errno.EPIPE, "The client does not read.") from None
            self._extend_timeout(sent)
            remaining = remaining[sent:]

    def _extend_timeout(self, byte_count: int) -> None:
        self._timeout = min(self._timeout + byte_count / MIN_BYTES_PER_SECOND, TIMEOUT_SECONDS)

    def _transfer_with_timeout[T](self, transfer: Callable[[Any, int], T], argument: Any) -> T:
        try:
            return transfer(argument, socket.MSG_DONTWAIT)
        except BlockingIOError:
            pass
        with self._mark_waiting():
            while self._timeout > 0:
                if self._registry.is_stopping():
                    self._timeout = min(self._timeout, _SHUTDOWN_TIMEOUT_SECONDS)
                start = time.monotonic()
                try:
                    return transfer(argument, 0)
                except BlockingIOError:
                    continue
                finally:
                    self._timeout -= time.monotonic() - start
        raise TimeoutError

    @contextmanager
    def _mark_waiting(self) -> Iterator[None]:
        had_permit = self._release_permit()
        self._registry.waiting[self] = None
        try:
            yield
        finally:
            del self._registry.waiting[self]
        if had_permit:
            self._has_permit = self._registry.limiter.acquire_permit(may_reject=False)

    def close_gracefully(self) -> None:
        """Drain the input first, so that a client that is still sending can read its response."""
        with self._mark_waiting():
            close_graceful(self._raw, max_drain=limits.FILE_BYTES)

    def shutdown(self, how: int = socket.SHUT_RDWR) -> None:
        """Thread-safe: the thread that waits for this client wakes and closes it."""
        with suppress(OSError):
            self._raw.shutdown(how)

    def settimeout(self, _: float) -> None:
        """Gunicorn calls this only to drain after an aborted response, which this skips."""
        raise TimeoutError
