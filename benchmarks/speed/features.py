"""Every feature through each of its interfaces, at a usual size and at ten times that."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

from benchmarks.speed.backends import Backend
from benchmarks.speed.catalogue import FEATURES, Feature
from benchmarks.speed.harness import Cost, Harness, open_harness
from benchmarks.speed.report import compute_median_ratio, print_table, run_interleaved
from benchmarks.speed.settings import Settings

_LARGE_FACTOR = 10


def _measure_case(feature: Feature, interface: str, harness: Harness, size: int) -> Cost:
    case = feature.prepare(harness, size)
    cost, result = harness.measure_cost(
        {
            "HTTP": lambda: case.send_requests(harness.http),
            "client": lambda: case.send_requests(harness.client),
            "command": lambda: harness.run_cli(*case.command),
        }[interface]
    )
    case.check(result)
    return cost


def _generate_rows(
    feature: Feature, harnesses: Sequence[Harness], settings: Settings
) -> Iterator[list[str]]:
    size = max(2, round(feature.usual_size * settings.scale))
    interfaces = [each for each in feature.interfaces if each in settings.through]
    jobs = {
        (interface, factor): partial(_measure_case, feature, interface, harness, size * factor)
        for interface in interfaces
        for harness, factor in zip(harnesses, (1, _LARGE_FACTOR), strict=True)
    }
    costs = run_interleaved(jobs, settings.rounds)
    for interface in interfaces:
        usual, large = (
            Cost(*zip(*costs[interface, factor], strict=True)) for factor in (1, _LARGE_FACTOR)
        )
        yield [
            feature.name,
            f"{size:,} {feature.unit}",
            interface,
            *(f"{median(each) * 1e3:,.0f}" for each in (usual.seconds, large.seconds)),
            f"{compute_median_ratio(large.seconds, usual.seconds):.1f}",
            *(f"{median(each) * 1e3:,.0f}" for each in (usual.cpu_seconds, large.cpu_seconds)),
            f"{max(large.peak_megabytes):.0f}",
        ]


def run_benchmark(backends: Sequence[Backend], settings: Settings) -> None:
    selected = [each for each in FEATURES if re.search(settings.match, each.name, re.IGNORECASE)]
    for backend in backends:
        with open_harness(backend) as usual, open_harness(backend) as large:
            print_table(
                f"Features, {backend.name}",
                [
                    *("Feature", "Usual size", "Through", "ms", "Tenfold, ms", "Growth"),
                    *("CPU ms", "Tenfold, CPU ms", "Tenfold, peak MB"),
                ],
                (
                    row
                    for feature in selected
                    for row in _generate_rows(feature, [usual, large], settings)
                ),
            )
        selected = [each for each in selected if each.uses_database]
