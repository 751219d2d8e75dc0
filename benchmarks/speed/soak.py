"""Worker memory over a long mix of requests to many tests."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from uuid import uuid4

from benchmarks.speed import designs, loading
from benchmarks.speed.backends import Backend
from benchmarks.speed.bare_client import BareClient
from benchmarks.speed.report import check_equal, format_met, print_table
from benchmarks.speed.servers import (
    Server,
    list_children,
    read_peak_megabytes,
    read_resident_megabytes,
    run_server,
)
from benchmarks.speed.settings import Settings
from benchmarks.speed.wrk import CLIENTS

_CHECKPOINTS = 10
_MAX_MEGABYTES = 200
# From the second checkpoint, by which the caches are full, to the last.
_MAX_GROWTH = 0.05
_BATCH = 20
# Of the steps, to one test, whose requests share commits. The rest go to any test.
_BUSIEST_SHARE = 0.8


class _VirtualUser:
    """Each step sends a few requests, and returns their count."""

    def __init__(self, server: Server, tests: Sequence[str]) -> None:
        self._tests = tests
        self._http = BareClient(server.url, server.key)
        self.reported = 0

    def _report_outcomes(self, test: str, outcomes: dict | list[dict]) -> None:
        self.reported += self._http.report(test, outcomes)["accepted"]

    def _run_cycles(self, test: str) -> int:
        response = self._http.next(test)
        for _ in range(4):
            body = {"outcome": designs.draw_outcome(response["assignment"])}
            response = self._http.post(
                f"/v1/tests/{test}/next", body, {"Idempotency-Key": uuid4().hex}
            )
            self.reported += response["outcome"]["accepted"]
        self._report_outcomes(test, designs.draw_outcome(response["assignment"]))
        return 6

    def _evaluate_flag(self, test: str) -> int:
        unit = uuid4().hex
        for _ in range(2):
            self._http.post(f"/ofrep/v1/evaluate/flags/{test}", {"context": {"targetingKey": unit}})
        self._report_outcomes(test, {"unit": unit, "value": designs.draw_bit()})
        return 3

    def _report_batch(self, test: str) -> int:
        self._report_outcomes(
            test,
            list(map(designs.draw_outcome, designs.create_assignments(self._http, test, _BATCH))),
        )
        return 2

    def _read_status(self, test: str) -> int:
        self._http.test(test)
        self._http.get(f"/v1/tests/{test}/log?limit=20")
        self._http.get("/v1/tests?limit=20")
        return 3

    def _create_and_delete(self, _: str) -> int:
        self._http.delete_test(designs.create_test(self._http, designs.build_threshold()))
        return 2

    _WEIGHTS = {
        _run_cycles: 60,
        _evaluate_flag: 33,
        _report_batch: 3,
        _read_status: 3,
        _create_and_delete: 1,
    }

    def send_requests(self, requests: int) -> int:
        sent = 0
        with self._http:
            while sent < requests:
                (step,) = random.choices(list(self._WEIGHTS), list(self._WEIGHTS.values()))
                candidates = self._tests[:1] if random.random() < _BUSIEST_SHARE else self._tests
                sent += step(self, random.choice(candidates))
        return sent


def _run_soak(server: Server, settings: Settings) -> tuple[list[tuple[int, float]], float]:
    """The largest worker's size after each count of requests, and its peak."""
    tests = loading.add_tests(server, settings.tests)
    users = [_VirtualUser(server, tests) for _ in range(CLIENTS)]
    workers, sent, sizes = list_children(server.pid), 0, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for checkpoint in range(1, _CHECKPOINTS + 1):
            due = settings.requests * checkpoint // _CHECKPOINTS - sent
            shares = pairwise(due * index // CLIENTS for index in range(CLIENTS + 1))
            sent += sum(
                pool.map(_VirtualUser.send_requests, users, (end - start for start, end in shares))
            )
            sizes.append((sent, read_resident_megabytes(workers)))
    check_equal("The workers", list_children(server.pid), workers)
    stored = sum(test["observations"] for test in server.http.tests())
    check_equal("Stored outcomes", stored, sum(user.reported for user in users))
    return sizes, read_peak_megabytes(workers)


def run_benchmark(backends: Sequence[Backend], settings: Settings) -> None:
    for backend in backends:
        with run_server(backend) as server:
            sizes, peak = _run_soak(server, settings)
        growth = sizes[-1][1] / sizes[1][1] - 1
        print_table(
            f"The largest worker's memory with {settings.tests:,} tests, {backend.name}",
            ["After requests", "Resident MB", "Target"],
            [
                *([f"{sent:,}", f"{size:.0f}", ""] for sent, size in sizes),
                [
                    f"Growth since {sizes[1][0]:,}",
                    f"{growth:.1%}",
                    f"{_MAX_GROWTH:.0%}: {format_met(growth <= _MAX_GROWTH)}",
                ],
                ["Peak", f"{peak:.0f}", f"{_MAX_MEGABYTES}: {format_met(peak < _MAX_MEGABYTES)}"],
            ],
        )
