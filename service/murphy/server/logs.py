"""Logs as JSON lines on standard error, with nothing in them that a client sent."""

import json
import logging
import os
import select
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

from gunicorn.glogging import Logger

from murphy.store.errors import describe_storage_error

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

MAX_QUEUED_LINES = 10_000
_FLUSH_INTERVAL_SECONDS = 0.2


@lru_cache(maxsize=1)
def _format_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def format_current_time() -> str:
    second, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{_format_second(second)}.{nanoseconds // 10**6:03}Z"


def _describe_error(error: BaseException) -> dict[str, Any]:
    """Omits the error's message, which may quote a unit, a row or a header."""
    fields = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "reason": describe_storage_error(error),
        "stack": "".join([*traceback.format_tb(error.__traceback__), *getattr(error, "stack", [])]),
        "cause": error.__cause__ and _describe_error(error.__cause__),
    }
    return {name: value for name, value in fields.items() if value}


def _write_to_stderr(text: str) -> None:
    data = text.encode()
    with suppress(OSError):
        while data:
            # Whole lines within PIPE_BUF, so that workers' writes do not interleave.
            end = data.rfind(b"\n", 0, select.PIPE_BUF) + 1 or data.index(b"\n") + 1
            data = data[os.write(sys.stderr.fileno(), data[:end]) :]


class _JsonLinesHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.write_line: Callable[[str], None] = _write_to_stderr

    def emit(self, record: logging.LogRecord) -> None:
        line: dict[str, Any] = {
            "time": format_current_time(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if request := request_id.get():
            line["request_id"] = request
        if record.exc_info and record.exc_info[1]:
            line["error"] = _describe_error(record.exc_info[1])
        self.write_line(json.dumps(line, separators=(",", ":")) + "\n")


_HANDLER = _JsonLinesHandler()


class GunicornLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's records, and all others, to the one handler."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
        # Libraries stay at warnings: httpx would log each webhook's URL, which may hold a secret.
        logging.basicConfig(handlers=[_HANDLER], level=max(self.loglevel, logging.WARNING))
        logging.getLogger("murphy").setLevel(self.loglevel)
        logging.captureWarnings(True)


class LogQueue:
    """A thread writes a worker's lines, so that a stalled log reader blocks no request."""

    def __init__(self, on_drop: Callable[[], None]) -> None:
        self._on_drop = on_drop
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._thread = Thread(target=self._drain_queue, name="log", daemon=True)
        self._thread.start()
        _HANDLER.write_line = self.write_line

    def write_line(self, line: str) -> None:
        if self._lines.qsize() < MAX_QUEUED_LINES:
            self._lines.put(line)
        else:
            self._on_drop()

    def _drain_queue(self) -> None:
        while True:
            lines = [self._lines.get()]
            lines += [self._lines.get() for _ in range(self._lines.qsize())]
            _write_to_stderr("".join(lines))
            if "" in lines:
                return
            time.sleep(_FLUSH_INTERVAL_SECONDS)

    def close(self) -> None:
        self._lines.put("")
        self._thread.join(timeout=1)
