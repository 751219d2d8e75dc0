"""The cost of a request in a large database, against an empty one."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.speed import designs, loading
from benchmarks.speed.backends import Backend
from benchmarks.speed.report import (
    check_equal,
    compute_median_ratio,
    format_met,
    print_table,
    run_interleaved,
)
from benchmarks.speed.servers import Server, run_server
from benchmarks.speed.settings import Settings

_TARGET = 1.5
_ROUNDS_PER_SECOND = 50
# Enough for every arm to have an interval, as it does in a large test.
_FEW_OUTCOMES = 100


class _Probe:
    """One client's requests to one test."""

    def __init__(self, server: Server, test: str, others: Sequence[str] = ()) -> None:
        self._http, self._test, self._all = server.http, test, [test, *others]
        self._stored = self._http.test(test)["observations"]
        self._open = self._http.next(test)["assignment"]
        loading.run_maintenance(server)

    def run_cycle(self) -> None:
        self._open = self._http.next(self._test, outcome=designs.draw_outcome(self._open))[
            "assignment"
        ]
        self._stored += 1

    def assign_on_random_test(self) -> None:
        response = self._http.next(random.choice(self._all))
        check_equal("An assignment's state", response["assignment_state"], "open")

    def check_status(self) -> None:
        check_equal("Stored outcomes", self._http.test(self._test)["observations"], self._stored)

    def list_newest(self) -> None:
        check_equal("Listed tests", len(self._http.get("/v1/tests?limit=1")["tests"]), 1)

    def list_stopped(self) -> None:
        check_equal("Stopped tests", self._http.get("/v1/tests?status=stopped")["tests"], [])


_REQUESTS = {
    "`next` with an outcome": _Probe.run_cycle,
    "`next` on a test picked at random": _Probe.assign_on_random_test,
    "Status": _Probe.check_status,
    "List the newest test": _Probe.list_newest,
    "List the stopped tests, of which there are none": _Probe.list_stopped,
}


def _create_probe_with_tests(server: Server, count: int) -> _Probe:
    test = designs.create_with_outcomes(server.http, designs.build_threshold(), _FEW_OUTCOMES)
    others = loading.add_tests(server, count - 1)
    check_equal(
        "Live tests", sum(each["status"] == "running" for each in server.http.tests()), count
    )
    # Only those of the same design, so that the work compares.
    summary = server.http.test(test)["summary"]
    same_design = {each["id"] for each in server.http.tests() if each["summary"] == summary}
    return _Probe(server, test, [other for other in others if other in same_design])


def _create_probe_with_outcomes(server: Server, outcome_count: int, copies: int) -> _Probe:
    return _Probe(server, loading.add_outcomes(server, outcome_count, copies))


def _measure_milliseconds(request: Callable[[_Probe], None], probe: _Probe) -> float:
    start = time.perf_counter()
    request(probe)
    return (time.perf_counter() - start) * 1e3


def _generate_rows(probes: list[_Probe], rounds: int) -> Iterator[list[str]]:
    for name, request in _REQUESTS.items():
        jobs = {probe: partial(_measure_milliseconds, request, probe) for probe in probes}
        empty, *large = run_interleaved(jobs, rounds).values()
        row, ratios = (
            [name, f"{median(empty):.2f}"],
            [compute_median_ratio(each, empty) for each in large],
        )
        for times, ratio in zip(large, ratios, strict=True):
            row += [f"{median(times):.2f}", f"{ratio:.2f}"]
        yield [*row, f"{_TARGET}: {format_met(max(ratios) <= _TARGET)}"]
    for probe in probes:
        probe.check_status()


def run_benchmark(backends: Sequence[Backend], settings: Settings) -> None:
    tests = 1 + settings.copies
    per_test = -(-settings.outcomes // tests)
    loaders = [
        partial(_create_probe_with_tests, count=1),
        partial(_create_probe_with_tests, count=settings.tests),
        partial(_create_probe_with_outcomes, outcome_count=per_test, copies=settings.copies),
    ]
    columns = (
        f"{settings.tests:,} tests, ms",
        "Ratio",
        f"{per_test * tests:,} outcomes, ms",
        "Ratio",
    )
    rounds = max(1, round(_ROUNDS_PER_SECOND * settings.seconds * settings.rounds))
    with ThreadPoolExecutor(len(backends) * len(loaders)) as pool, ExitStack() as stack:
        futures = {
            backend: [
                pool.submit(load, stack.enter_context(run_server(backend))) for load in loaders
            ]
            for backend in backends
        }
        loaded = {backend: [job.result() for job in jobs] for backend, jobs in futures.items()}
        for backend, probes in loaded.items():
            print_table(
                f"One client's requests by the database's size, {backend.name}",
                ["Request", "Empty, ms", *columns, "Target"],
                _generate_rows(probes, rounds),
            )
