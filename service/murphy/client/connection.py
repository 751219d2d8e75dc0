"""HTTP requests, their errors and the retry policy."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

import tenacity
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from murphy.client.answers import Json
from murphy.client.errors import MurphyError, Problem, Unanswered
from murphy.client.pool import CaBundle, ConnectionPool, RequestNotSentError

_TRANSIENT_STATUSES = (408, 429, 502, 503, 504)
_MAX_RETRY_AFTER_SECONDS = 60
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, min=0.1, max=8)
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _parse_retry_after(response: BaseHTTPResponse) -> float:
    text = response.headers.get("Retry-After", "")
    if text.isdecimal():
        return float(text)
    date = parsedate_tz(text)
    return max(0, mktime_tz(date) - time.time()) if date else 0


def _parse_problem(response: BaseHTTPResponse, url: str) -> Problem:
    """An error response without a problem document, such as a proxy's, gets a default one."""
    document = {
        "type": "about:blank",
        "title": response.reason or "",
        "detail": f"{url} responded without a problem document.",
        "errors": [],
    }
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        with suppress(ValueError, TypeError):
            document |= json.loads(response.read())
    return Problem(document | {"status": response.status}, _parse_retry_after(response))


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, Problem):
        return error.status in _TRANSIENT_STATUSES and error.retry_after <= _MAX_RETRY_AFTER_SECONDS
    return isinstance(error, Unanswered)


def _is_unsent(error: BaseException) -> bool:
    return isinstance(error.__cause__, RequestNotSentError)


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return _BACKOFF(state) + (error.retry_after if isinstance(error, Problem) else 0)


def _validate_header(text: str, name: str) -> str:
    # The HTTP library's own error would quote `text`, which may be a secret.
    if not (text and text == text.strip() and text.isascii() and text.isprintable()):
        raise ValueError(f"The {name} must be one line of ASCII text.")
    return text


def _build_request_target(path: str, query: Json | None) -> str:
    fields = {k: str(v).lower() if isinstance(v, bool) else v for k, v in (query or {}).items()}
    return f"{path}?{urlencode(fields, doseq=True)}" if fields else path


class Connection:
    def __init__(
        self, url: str, key: str, timeout: float, retries: int, ca_bundle: CaBundle
    ) -> None:
        self.pool = ConnectionPool(url, timeout, ca_bundle)
        self._headers = {
            "Authorization": f"Bearer {_validate_header(key.strip(), 'key')}",
            "Accept-Encoding": "gzip",
        }
        # Thread-safe: tenacity keeps the state of a call in thread-local storage.
        self._retry_policies = {
            retryable: tenacity.Retrying(
                retry=tenacity.retry_if_exception(_is_transient if retryable else _is_unsent),
                stop=tenacity.stop_after_attempt(retries + 1),
                wait=_compute_retry_delay,
                reraise=True,
            )
            for retryable in (True, False)
        }

    def call_with_retries[T](self, function: Callable[[], T], retryable: bool = True) -> T:
        return self._retry_policies[retryable](function)

    @contextmanager
    def open_response(
        self,
        method: str,
        path: str,
        query: Json | None = None,
        content: bytes | None = None,
        headers: dict[str, str] | None = None,
        extra_timeout: float = 0,
    ) -> Iterator[BaseHTTPResponse]:
        """Send one attempt. `extra_timeout`, in seconds, is added to the read timeout."""
        target, headers = _build_request_target(path, query), self._headers | (headers or {})
        try:
            response = self.pool.send_once(method, target, content, headers, extra_timeout)
            try:
                if not 200 <= response.status < 300:
                    raise _parse_problem(response, self.pool.url + target)
                yield response
            finally:
                # A fully read response has already returned its open connection to the pool.
                response.close()
                response.release_conn()
        except (RequestNotSentError, HTTPError) as error:
            raise Unanswered(f"No complete response from {self.pool.url}: {error}") from error

    def send_request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Json | None = None,
        idempotency_key: str | None = None,
        retryable: bool = True,
        extra_timeout: float = 0,
        file: tuple[bytes, str] | None = None,
    ) -> Any:
        """Unless it is `retryable`, a request is retried only if no byte of it was sent.

        `file` is (content, media type), and replaces `body`.
        """
        key = (idempotency_key or str(uuid4())) if method == "POST" and retryable else None
        headers = {"Idempotency-Key": _validate_header(key, "idempotency key")} if key else {}
        content = None
        if file:
            content, headers["Content-Type"] = file[0], _validate_header(file[1], "charset")
        elif body is not None:
            content = _JSON_ENCODER.encode(body).encode()
            headers["Content-Type"] = "application/json"

        def send_and_parse() -> Any:
            with self.open_response(
                method, path, query, content, headers, extra_timeout
            ) as response:
                response_body = response.read()
            try:
                return None if response.status == 204 else json.loads(response_body)
            except ValueError:
                raise MurphyError(f"{self.pool.url}{path} did not return JSON.") from None

        try:
            return self.call_with_retries(send_and_parse, retryable)
        except MurphyError as error:
            error.idempotency_key = key
            raise
