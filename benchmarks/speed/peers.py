"""Ask-and-report cycles a second, against Optuna's ask and tell."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from benchmarks.speed import designs
from benchmarks.speed.backends import Backend
from benchmarks.speed.report import (
    compute_median_ratio,
    format_target,
    print_table,
    run_interleaved,
)
from benchmarks.speed.servers import Server, run_server
from benchmarks.speed.settings import Settings
from benchmarks.speed.wrk import CLIENTS, Load, measure_load, warm_up
from murphy.client import Client

Jobs = dict[str, Callable[[], float]]

_SINGLE_CLIENT_TARGET, _CONCURRENT_TARGET = 8, 2


def _measure_python_client(server: Server, seconds: float, two_requests: bool) -> float:
    with Client(server.url, server.key, retries=0) as client:
        test = designs.create_test(client, designs.build_threshold())
        response, cycles, start = client.next(test), 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds or not cycles:
            outcome = designs.draw_outcome(response["assignment"])
            if two_requests:
                client.report(test, outcome)
            response = client.next(test, outcome=None if two_requests else outcome)
            cycles += 1
        designs.check_stored_outcomes(client, test, cycles)
    return cycles / elapsed


def _build_wrk_jobs(server: Server, seconds: float, clients: int) -> Jobs:
    runner = server.http.create_key(f"runner-{clients}", "runner")["secret"]
    loads = {
        "wrk": Load("cycle", clients),
        "wrk, `best_arm`": Load("cycle", clients, design=designs.build_best_arm()),
        "wrk, a named runner key": Load("cycle", clients, key=runner),
        "wrk, two requests a cycle": Load("two_requests", clients),
    }
    return {
        name: lambda load=load: measure_load(server, load, seconds).per_second
        for name, load in loads.items()
    }


def _generate_rows(
    clients: int, peers: Jobs, own: Jobs, target: float, rounds: int
) -> Iterator[Sequence[str]]:
    rates = run_interleaved(peers | own, rounds)
    best_peer = max((rates[name] for name in peers), key=median)
    for name, samples in rates.items():
        ratio = compute_median_ratio(samples, best_peer)
        target_cell = format_target(ratio, target if name in own else None)
        yield str(clients), name, f"{median(samples):,.0f}", f"{ratio:.2f}", target_cell


def run_benchmark(backends: Sequence[Backend], settings: Settings) -> None:
    # The other parts work without Optuna.
    from benchmarks.speed import optuna_cycles

    seconds, optuna = settings.seconds, f"Optuna {optuna_cycles.VERSION}"
    journal_jobs = {
        f"{optuna}, journal, {label}": partial(optuna_cycles.measure_on_journal, seconds, threads)
        for label, threads in {f"{CLIENTS} threads": CLIENTS, "one thread": 1}.items()
    }
    for backend in backends:
        database_jobs = {
            f"{optuna}, {backend.name}": partial(
                optuna_cycles.measure_on_database, backend, seconds
            )
        }
        with run_server(backend) as server:
            warm_up(server, seconds)
            with_client = partial(_measure_python_client, server, seconds)
            single_client = _build_wrk_jobs(server, seconds, 1) | {
                "Python client": partial(with_client, two_requests=False),
                "Python client, two requests a cycle": partial(with_client, two_requests=True),
            }
            concurrent = _build_wrk_jobs(server, seconds, CLIENTS)
            print_table(
                f"Ask-and-report cycles, {backend.name}",
                ["Clients", "Through", "A second", "Ratio", "Target"],
                [
                    *_generate_rows(
                        1, database_jobs, single_client, _SINGLE_CLIENT_TARGET, settings.rounds
                    ),
                    *_generate_rows(
                        CLIENTS, journal_jobs, concurrent, _CONCURRENT_TARGET, settings.rounds
                    ),
                ],
            )
