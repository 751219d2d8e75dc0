"""Requests served, against a validated route that does nothing."""

from collections.abc import Sequence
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
from benchmarks.speed.wrk import CLIENTS, Load, Rate, measure_load, warm_up

_BASELINE = "A validated route that does nothing"
# Each with its target. The baseline is in the middle, so that no load is far from it in time.
_LOADS = {
    "`next`": (Load("next"), 0.5),
    "`next` for a new unit": (Load("unit"), 0.5),
    "`next` for a new unit, `best_arm`": (Load("unit", design=designs.build_best_arm()), 0.5),
    "One outcome": (Load("outcomes"), 0.5),
    _BASELINE: (Load("nothing"), None),
    "Outcomes in batches of 1,000, 4 clients": (Load("outcomes", clients=4, batch=1000), 10),
    "`next` with an outcome": (Load("cycle"), 0.5),
    "`next` with an outcome and an `Idempotency-Key`": (Load("keyed_cycle"), 0.5),
}


def _measure_rates(server: Server, settings: Settings) -> dict[str, list[Rate]]:
    warm_up(server, settings.seconds)
    baseline_rate = measure_load(server, Load("nothing"), settings.seconds / 2).per_second

    def run_load(load: Load, target: float | None) -> Rate:
        open_count = 0
        if load.kind == "outcomes":
            # Enough to last at one and a half times the target.
            open_count = int(1.5 * target * baseline_rate * settings.seconds)
            open_count += load.clients * load.batch
        return measure_load(server, load, settings.seconds, open_count)

    jobs = {name: partial(run_load, *details) for name, details in _LOADS.items()}
    return run_interleaved(jobs, settings.rounds)


def _format_row(name: str, rates: list[Rate], baseline: list[Rate]) -> list[str]:
    speeds = [rate.per_second for rate in rates]
    ratio = compute_median_ratio(speeds, [rate.per_second for rate in baseline])
    return [
        name,
        f"{median(speeds):,.0f}",
        f"{median(rate.median_ms for rate in rates):.1f}",
        f"{median(rate.p99_ms for rate in rates):.0f}",
        f"{ratio:.2f}",
        format_target(ratio, _LOADS[name][1]),
    ]


def run_benchmark(backends: Sequence[Backend], settings: Settings) -> None:
    for backend in backends:
        with run_server(backend) as server:
            rates = _measure_rates(server, settings)
        names = sorted(rates, key=lambda name: (name != _BASELINE, _LOADS[name][0].batch))
        print_table(
            f"Requests from {CLIENTS} clients on one test, {backend.name}",
            ["Load", "A second", "Median ms", "p99 ms", "Ratio", "Target"],
            (_format_row(name, rates[name], rates[_BASELINE]) for name in names),
        )
