"""Each request's id, metrics and log line."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from functools import cache
from random import getrandbits
from typing import Any

from prometheus_client import Counter, Histogram, values

from murphy.server.logs import LogQueue, format_current_time, request_id

logger = logging.getLogger(__name__)

type Application = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

# Request ids and test ids that match go into JSON unescaped.
_is_well_formed = re.compile(r"[A-Za-z0-9._:=+/@-]{1,128}").fullmatch
_NO_OPERATION = "none"
_DURATION_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class RequestRecorder:
    """One for each worker."""

    def __init__(self, index: int) -> None:
        # By index, not pid: a dead worker's replacement continues its counts, in the same files.
        values.ValueClass = values.MultiProcessValue(lambda: index)  # type: ignore[no-untyped-call]
        responses = Counter("murphy_requests", "Responses sent.", ["operation", "status"])
        seconds = Histogram(
            "murphy_request_duration_seconds",
            "From a request's headers to its response's last byte.",
            ["operation"],
            buckets=_DURATION_BUCKETS,
        )
        self._responses, self._durations = cache(responses.labels), cache(seconds.labels)
        self.count_overload = Counter("murphy_overload_refusals", "Requests shed under load.").inc
        Counter("murphy_worker_starts", "Workers started, the first ones included.").inc()
        self.log = LogQueue(Counter("murphy_log_lines_dropped", "Lines not read in time.").inc)
        self._logs_requests = logger.isEnabledFor(logging.INFO)
        self._fields = f'"level":"info","logger":"{__name__}","pid":{os.getpid()}'

    def add_request_ids(self, application: Application) -> Application:
        def handle_request(environ: dict[str, Any], start: Callable[..., Any]) -> Iterable[bytes]:
            environ["murphy.start_time"] = time.perf_counter()
            header = _set_request_id(environ.get("HTTP_X_REQUEST_ID", ""))

            def start_with_id(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
                # Flask removes its request from `environ` before it returns.
                environ["murphy.request"] = environ.get("werkzeug.request")
                return start(status, [*headers, header], *error)

            return application(environ, start_with_id)

        return handle_request

    def record_request(self, environ: dict[str, Any], response: Any) -> None:
        if "murphy.start_time" not in environ:
            return
        status = response.status_code if response.status else 500
        operation, test = _NO_OPERATION, None
        if (request := environ.pop("murphy.request", None)) and request.endpoint:
            operation = request.endpoint
            # Until it has been found, a test's id is untrusted input.
            test = request.view_args.get("test_id") if status < 400 or status == 409 else None
        seconds = time.perf_counter() - environ["murphy.start_time"]
        self._record_response(operation, status, seconds, test)

    def record_malformed_request(self, status: int) -> tuple[str, str]:
        """Returns the X-Request-Id header for the response."""
        header = _set_request_id("")
        self._record_response(_NO_OPERATION, status, 0.0, None)
        return header

    def _record_response(
        self, operation: str, status: int, seconds: float, test: str | None
    ) -> None:
        self._responses(operation, status).inc()
        self._durations(operation).observe(seconds)
        if self._logs_requests:
            # Through `logging`, this line would cost more than all the rest of this module.
            test_field = f',"test":"{test}"' if test and _is_well_formed(test) else ""
            self.log.write_line(
                f'{{"time":"{format_current_time()}",{self._fields},"message":"request",'
                f'"request_id":"{request_id.get()}","operation":"{operation}"{test_field},'
                f'"status":{status},"ms":{seconds * 1e3:.2f}}}\n'
            )


def _set_request_id(client_id: str) -> tuple[str, str]:
    identifier = client_id if _is_well_formed(client_id) else f"{getrandbits(128):032x}"
    request_id.set(identifier)
    return "X-Request-Id", identifier
