"""Reading a request's body."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

from flask import Request
from werkzeug.exceptions import RequestEntityTooLarge

from murphy.api import limits
from murphy.errors import RequestError, UnavailableError


def read_body(request: Request) -> bytes:
    # Werkzeug silently truncates a chunked body at its limit, so read one byte more.
    request.max_content_length = limits.BODY_BYTES + 1
    raw = request.get_data(cache=False)
    if len(raw) > limits.BODY_BYTES:
        raise RequestEntityTooLarge
    return raw


class FileTooLargeError(RequestError):
    status = 413

    def __init__(self) -> None:
        super().__init__(
            f"Keep a file within {limits.FILE_BYTES >> 20} MiB and {limits.FILE_ROWS:,} rows: "
            "send it in parts."
        )


class _SpoolQuota:
    """Counts received bytes, not declared ones, so that a stalled client reserves nothing."""

    def __init__(self) -> None:
        self._mutex = Lock()
        self._sizes: dict[IO[bytes], int] = {}

    def record_size(self, file: IO[bytes], size: int, declared_size: int) -> None:
        """Raises unless the whole body fits beside the bytes of the other uploads."""
        with self._mutex:
            # Removed first, so that rejecting one upload makes room for the others at once.
            self._sizes.pop(file, None)
            if sum(self._sizes.values()) + max(size, declared_size) > limits.SPOOLED_BYTES:
                raise UnavailableError(
                    f"Concurrent uploads exceed {limits.SPOOLED_BYTES >> 20} MiB. Retry shortly."
                )
            self._sizes[file] = size

    def release_file(self, file: IO[bytes]) -> None:
        with self._mutex:
            self._sizes.pop(file, None)


_spool_quota = _SpoolQuota()


@contextmanager
def spool_body(request: Request) -> Iterator[tuple[IO[bytes], str]]:
    """Yield a temporary file that holds the body, and the body's SHA-256 digest."""
    declared_size = request.content_length or 0
    if declared_size > limits.FILE_BYTES:
        raise FileTooLargeError
    request.max_content_length = limits.FILE_BYTES + 1
    digest = sha256()
    with TemporaryFile() as file, ExitStack() as cleanup:
        cleanup.callback(_spool_quota.release_file, file)
        _spool_quota.record_size(file, 0, declared_size)
        while block := request.stream.read(2**16):
            if (size := file.tell() + len(block)) > limits.FILE_BYTES:
                raise FileTooLargeError
            _spool_quota.record_size(file, size, declared_size)
            digest.update(block)
            file.write(block)
        file.seek(0)
        yield file, digest.hexdigest()
