"""Clients that retry on the other node, and keep their own records."""

import json
import random
import time
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from itertools import count, cycle
from typing import NamedTuple

from tests.faults.processes import KEY, TIMEOUT_SECONDS

# Far less than Retry-After asks for, so that more attempts hit each fault.
_RETRY_DELAY_SECONDS = 0.1
_RESEND_PROBABILITY = 0.1


@dataclass
class Write:
    test: str
    path: str
    body: bytes
    headers: dict
    # What the log should say of each outcome in it.
    outcomes: list = field(default_factory=list)
    expected: tuple = (200,)
    status: int | None = None
    # The first, then those of its retries.
    responses: list = field(default_factory=list)


class Failure(NamedTuple):
    port: int
    kind: int | str  # a status, "broken" or "timeout"
    retry_after: str | None
    content_type: str | None


class RunAbortedError(Exception):
    """The run has failed, so no response will come."""


class Client:
    def __init__(self, name, seed, ports, aborted):
        self.name, self.random = name, random.Random(f"{seed} {name}")
        self.writes, self.failures = [], []
        self.acknowledged = dict.fromkeys(ports, 0)
        self._aborted = aborted
        self._counter = count()
        self._connections = [
            HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
            for port in self.random.sample(ports, len(ports))
        ]
        self._round_robin = cycle(self._connections)

    def close(self):
        for connection in self._connections:
            connection.close()

    def generate_id(self):
        return f"{self.name}-{next(self._counter)}"

    def request(self, method, path, body=None, headers=None):
        """The status and body of the first attempt that is not a failure."""
        headers = {"Authorization": f"Bearer {KEY}", **(headers or {})}
        while not self._aborted.is_set():
            connection, retry_after = next(self._round_robin), None
            try:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                content = response.read()
            except (OSError, HTTPException) as error:
                connection.close()
                kind = "timeout" if isinstance(error, TimeoutError) else "broken"
            else:
                if response.status < 500:
                    self.acknowledged[connection.port] += 1
                    return response.status, content
                kind, retry_after = response.status, response.getheader("Retry-After")
            failure = Failure(connection.port, kind, retry_after, headers.get("Content-Type"))
            self.failures.append(failure)
            time.sleep(_RETRY_DELAY_SECONDS)
        raise RunAbortedError

    def get(self, path):
        status, content = self.request("GET", path)
        assert status == 200, content
        return content

    def send_write(self, write):
        status, content = self.request("POST", write.path, write.body, write.headers)
        assert status in write.expected, (write, status, content)
        write.status = write.status or status
        write.responses.append(json.loads(content))
        return write.responses[-1]

    def post(self, test, route, body, outcomes=(), *, key=True, expected=(200,)):
        """A body of text is CSV. Without a key, the outcomes' ids must protect the write."""
        is_file = isinstance(body, str)
        headers = {"Content-Type": "text/csv" if is_file else "application/json"}
        if key:
            headers["Idempotency-Key"] = self.generate_id()
        path = route if route.startswith("/") else f"/v1/tests/{test}/{route}"
        raw = (body if is_file else json.dumps(body)).encode()
        write = Write(test, path, raw, headers, list(outcomes), expected)
        response = self.send_write(write)
        self.writes.append(write)
        # As if a response had been lost, perhaps from before a crash.
        if self.random.random() < _RESEND_PROBABILITY:
            self.send_write(self.random.choice(self.writes))
        return response
