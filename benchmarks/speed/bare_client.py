"""Plain HTTP with no retries or idempotency keys, under the method names of the Python client."""

import json
import time
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from shutil import copyfileobj
from typing import Any, Self

import click

# Well short of the time after which the server closes an idle connection.
_MAX_IDLE_SECONDS = 20


class BareClient:
    """For one thread."""

    def __init__(self, url: str, key: str) -> None:
        self._connection = HTTPConnection(url.removeprefix("http://"), timeout=900)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._last_used = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def send(
        self, method: str, path: str, body: bytes | None = None, headers: dict | None = None
    ) -> HTTPResponse:
        if time.monotonic() - self._last_used > _MAX_IDLE_SECONDS:
            self._connection.close()
        self._connection.request(method, path, body, self._headers | (headers or {}))
        response = self._connection.getresponse()
        self._last_used = time.monotonic()
        if response.status >= 300:
            raise click.ClickException(
                f"{method} {path}: {response.status} {response.read()[:500]!r}"
            )
        return response

    def get(self, path: str) -> Any:
        return json.load(self.send("GET", path))

    def post(self, path: str, body: object, headers: dict | None = None) -> Any:
        return json.load(self.send("POST", path, json.dumps(body).encode(), headers))

    def delete(self, path: str) -> None:
        self.send("DELETE", path).read()

    def iterate_pages(self, path: str, name: str) -> Iterator[dict]:
        page = self.get(f"{path}?limit=1000")
        yield from page[name]
        while page["next_cursor"] is not None:
            page = self.get(f"{path}?limit=1000&cursor={page['next_cursor']}")
            yield from page[name]

    def create_test(self, design: dict) -> dict:
        return self.post("/v1/tests", design)

    def test(self, test: str) -> dict:
        return self.get(f"/v1/tests/{test}")

    def tests(self) -> Iterator[dict]:
        return self.iterate_pages("/v1/tests", "tests")

    def steer(self, test: str, action: str) -> dict:
        return self.post(f"/v1/tests/{test}/{action}", {})

    def delete_test(self, test: str) -> None:
        self.delete(f"/v1/tests/{test}")

    def next(self, test: str, **body: Any) -> dict:
        return self.post(f"/v1/tests/{test}/next", body)

    def assign(self, test: str, **body: Any) -> dict:
        return self.post(f"/v1/tests/{test}/assignments", body)

    def report(self, test: str, outcomes: dict | list[dict]) -> dict:
        return self.post(f"/v1/tests/{test}/outcomes", outcomes)

    def correct(self, test: str, correction: dict) -> dict:
        return self.post(f"/v1/tests/{test}/corrections", correction)

    def assignments(self, test: str) -> Iterator[dict]:
        return self.iterate_pages(f"/v1/tests/{test}/assignments", "assignments")

    def log(self, test: str) -> Iterator[dict]:
        return self.iterate_pages(f"/v1/tests/{test}/log", "entries")

    def export(self, test: str, file: Path) -> None:
        response = self.send("GET", f"/v1/tests/{test}/export?format={file.suffix[1:]}")
        with file.open("wb") as saved:
            copyfileobj(response, saved)

    def analyze(self, request: dict) -> dict:
        return self.post("/v1/search/analyze", request)

    def simulate(self, request: dict) -> dict:
        return self.post("/v1/simulations", request)

    def create_key(self, name: str, role: str) -> dict:
        return self.post("/v1/keys", {"name": name, "role": role})

    def keys(self) -> Iterator[dict]:
        return self.iterate_pages("/v1/keys", "keys")
