"""Running cells, and summarising their runs as estimates with standard errors."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from math import ceil, hypot, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.calibration.cells import DELTA, Cell
from benchmarks.calibration.matrix import CELLS
from benchmarks.calibration.simulation import Run, simulate_run

# Workers look scenarios up by name, because their samplers cannot be pickled.
_SCENARIOS = {scenario.name: scenario for cell in CELLS for scenario in cell.list_scenarios()}


class Estimate(NamedTuple):
    value: float
    standard_error: float
    run_count: int

    def exceeds_rate(self, limit: float) -> bool:
        """By over two standard errors of a true rate of `limit`."""
        return self.value > limit + 2 * sqrt(limit * (1 - limit) / self.run_count)

    def falls_below_rate(self, limit: float) -> bool:
        return self._replace(value=1 - self.value).exceeds_rate(1 - limit)


def estimate_mean(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    deviation = stdev(map(float, values)) if len(values) > 1 else 0.0
    return Estimate(fmean(values), deviation / sqrt(len(values)), len(values))


def estimate_ratio(numerator: Estimate, denominator: Estimate) -> Estimate:
    """By the delta method, for independent estimates."""
    ratio = numerator.value / denominator.value
    error = hypot(numerator.standard_error, ratio * denominator.standard_error) / denominator.value
    return Estimate(ratio, error, numerator.run_count)


@dataclass
class Result:
    """An estimate is None if the cell has no such scenario, or if all its runs were refused."""

    cell: Cell
    cpu_seconds: float = 0.0
    error_rate: Estimate | None = None
    exact_share: Estimate | None = None  # of the wrong verdicts
    interval_level: float = 0.0
    coverage: dict[tuple[str, str], Estimate] = field(default_factory=dict)
    contradiction_rate: Estimate | None = None
    fault_rate: Estimate | None = None
    size: Estimate | None = None
    size_ratio: Estimate | None = None
    decided_share: Estimate | None = None
    refusal_rate: Estimate | None = None
    refusals: Counter[str] = field(default_factory=Counter)
    contradictions: Counter[str] = field(default_factory=Counter)
    blockers: Counter[str] = field(default_factory=Counter)

    def list_flags(self) -> list[str]:
        cell, ratio, decided = self.cell, self.size_ratio, self.decided_share
        rates = {
            "error": (self.error_rate, DELTA),
            "contradiction": (self.contradiction_rate, DELTA),
            "fault": (self.fault_rate, cell.max_fault_rate),
        }
        flags = [name for name, (rate, limit) in rates.items() if rate and rate.exceeds_rate(limit)]
        if any(each.falls_below_rate(self.interval_level) for each in self.coverage.values()):
            flags.append("coverage")
        limit = cell.max_size_ratio
        if ratio and limit and ratio.value - 2 * ratio.standard_error > limit:
            flags.append("size")
        if decided and cell.min_decided_share and decided.falls_below_rate(cell.min_decided_share):
            flags.append("undecided")
        return flags + ["refused"] * bool(self.refusals)


def summarize_runs(
    cell: Cell, boundary: list[Run], alternative: list[Run], reference: list[Run]
) -> Result:
    result, all_runs = Result(cell), boundary + alternative
    result.refusal_rate = estimate_mean([run.refusal is not None for run in all_runs])
    result.refusals.update(run.refusal for run in all_runs if run.refusal)
    boundary, alternative, reference = (
        [run for run in runs if run.refusal is None] for runs in (boundary, alternative, reference)
    )
    accepted, error_runs = boundary + alternative, boundary if cell.boundary else alternative
    result.error_rate = estimate_mean([run.is_wrong for run in error_runs])
    wrong_runs = [run for run in error_runs if run.is_wrong]
    result.exact_share = estimate_mean([run.guarantee == "exact" for run in wrong_runs])
    result.interval_level = min((run.interval_level for run in accepted), default=0.0)
    for key in sorted({key for run in accepted for key in run.coverage}):
        # The lower of the two scenarios, since an average would hide one that fails.
        estimates = (
            estimate_mean([run.coverage[key] for run in runs if key in run.coverage])
            for runs in (boundary, alternative)
        )
        result.coverage[key] = min(filter(None, estimates))
    result.contradiction_rate = estimate_mean([bool(run.contradictions) for run in accepted])
    for run in accepted:
        result.contradictions.update(run.contradictions)
        result.blockers.update(run.blockers)
    if any(scenario.detect_fault for scenario in cell.list_scenarios()):
        result.fault_rate = estimate_mean([run.has_fault for run in accepted])
    result.size = estimate_mean([run.size for run in alternative])
    result.decided_share = estimate_mean([run.is_decided for run in alternative])
    if result.size and reference:
        is_reference = cell.alternative.name == cell.reference.name
        ratio = estimate_ratio(result.size, estimate_mean([run.size for run in reference]))
        result.size_ratio = ratio._replace(standard_error=0.0) if is_reference else ratio
    return result


def _simulate_scenario(
    task: tuple[str, int], seed: int, rule_version: int | None
) -> tuple[list[Run], float]:
    (name, run_count), start_time = task, time.process_time()
    runs = [simulate_run(_SCENARIOS[name], seed, index, rule_version) for index in range(run_count)]
    return runs, time.process_time() - start_time


def _list_tasks(cell: Cell, run_count: int) -> list[tuple[str, int] | None]:
    """Beside a boundary, sizes get a quarter of the runs: a mean needs fewer than a small rate."""
    count = ceil(run_count * cell.run_fraction)
    size_count = ceil(count / 4) if cell.boundary else count
    scenarios = (cell.boundary, count), (cell.alternative, size_count), (cell.reference, size_count)
    return [scenario and (scenario.name, each) for scenario, each in scenarios]


def measure_cells(
    cells: Sequence[Cell],
    run_count: int,
    seed: int = 0,
    rule_version: int | None = None,
    job_count: int = 1,
) -> Iterator[Result]:
    """A cell's result depends neither on the other cells nor on `job_count`."""
    cell_tasks = [_list_tasks(cell, run_count) for cell in cells]
    unique_tasks = dict.fromkeys(task for tasks in cell_tasks for task in tasks if task)
    simulate = partial(_simulate_scenario, seed=seed, rule_version=rule_version)
    with ExitStack() as stack:
        map_tasks = map
        if job_count > 1:
            pool = ProcessPoolExecutor(job_count)
            stack.callback(pool.shutdown, cancel_futures=True)
            map_tasks = pool.map
        outputs, completed = map_tasks(simulate, unique_tasks), {None: []}
        for cell, tasks in zip(cells, cell_tasks, strict=True):
            cpu_seconds = 0.0
            for task in tasks:
                if task not in completed:
                    completed[task], seconds = next(outputs)
                    cpu_seconds += seconds
            result = summarize_runs(cell, *(completed[task] for task in tasks))
            result.cpu_seconds = cpu_seconds
            yield result
