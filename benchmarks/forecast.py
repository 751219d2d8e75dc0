"""The forecast's calibration through the live engine, as a Markdown table."""

from collections.abc import Sequence
from typing import NamedTuple

import click
import numpy as np

from benchmarks.observations import print_header, print_row
from murphy.json_values import Json
from tests.support.forecasts import ForecastRun, record_forecasts

BATCH_COUNT = 20  # to the maximum
BEST_ARM = {"question": {"type": "best_arm"}, "arms": ["a", "b"]}
CONTROL = {"question": {"type": "beats_control", "control": "a"}, "arms": ["a", "b"]}
THRESHOLD = {"question": {"type": "threshold", "of": "max", "threshold": 0.3}, "arms": list("abc")}
MOVES = {"max": [{"min": ["a", "b"]}, {"min": ["c", "d"]}]}
STRUCTURE = {
    "experiments": [{"id": "e1", "cost": 2}, {"id": "e2", "cost": 3}, {"id": "e3", "cost": 1}],
    "goal": {"or": ["e1", {"and": ["e2", "e3"]}]},
}


class Case(NamedTuple):
    name: str
    design: Json
    max_size: int
    rates: Sequence[float]
    null_rates: Sequence[float] | None  # with no effect


CASES = [
    Case("`best_arm`", BEST_ARM, 100_000, [0.05, 0.055], [0.05] * 2),
    Case("`beats_control`", CONTROL, 100_000, [0.05, 0.055], [0.05] * 2),
    Case(
        "`beats_control`, `expected_effect`",
        CONTROL | {"stopping": {"expected_effect": 0.005}},
        60_000,
        [0.05, 0.055],
        [0.05] * 2,
    ),
    Case(
        "`best_arm`, 4 arms",
        BEST_ARM | {"arms": list("abcd")},
        40_000,
        [0.05, 0.05, 0.05, 0.06],
        [0.05] * 4,
    ),
    Case(
        "`beats_control`, caller assigns",
        CONTROL | {"assigned_by": "caller"},
        160_000,
        [0.05, 0.055],
        [0.05] * 2,
    ),
    Case("`threshold`, 3 arms", THRESHOLD, 1600, [0.2, 0.25, 0.35], [0.2, 0.25, 0.3]),
    Case(
        "`best_move`",
        {"question": {"type": "best_move", "tree": MOVES}},
        1600,
        [0.5, 0.6, 0.38, 0.6],
        [0.5, 0.6, 0.5, 0.6],
    ),
    Case(
        "`best_strategy`",
        {"question": {"type": "best_strategy", "structure": STRUCTURE}, "epsilon": 0.1},
        1000,
        [0.3, 0.5, 0.4],
        None,
    ),
]


def record_runs(
    case: Case, rates: Sequence[float], run_count: int, has_maximum: bool
) -> list[ForecastRun]:
    maximum = {"max_observations": case.max_size} if has_maximum else {}
    design = case.design | {"stopping": case.design.get("stopping", {}) | maximum}
    batch_size, max_batches = case.max_size // BATCH_COUNT, BATCH_COUNT * (1 if has_maximum else 10)
    return [
        record_forecasts(design, rates, batch_size, max_batches, seed) for seed in range(run_count)
    ]


def measure_case(case: Case, run_count: int) -> list[str]:
    limited = record_runs(case, case.rates, run_count, has_maximum=True)
    flagged = [run for run in limited if run.first_flagged_size < np.inf]
    cells = [
        f"{sum(run.has_verdict for run in limited)}",
        f"{len(flagged)} ({sum(run.has_verdict for run in flagged)})",
        "n/a",
    ]
    if case.null_rates:
        null_runs = record_runs(case, case.null_rates, run_count // 4, has_maximum=True)
        median_size = np.median([run.first_flagged_size for run in null_runs])
        cells[-1] = f"{median_size / case.max_size:.0%}"
    unlimited = record_runs(case, case.rates, run_count, has_maximum=False)
    cells.append(f"{sum(run.first_flagged_size < np.inf for run in unlimited)}")
    batch_size = case.max_size // BATCH_COUNT
    median_batches = min(np.median([run.size for run in unlimited]) / batch_size, BATCH_COUNT)
    for fraction in (0.25, 0.5, 1.0):
        size = batch_size * max(round(fraction * median_batches), 1)
        ratios = [run.compute_forecast_ratio(size) for run in unlimited if run.size > size]
        cells.append(f"{np.median(ratios):.2f}")
    return cells


@click.command(help=__doc__)
@click.option("--runs", "run_count", type=click.IntRange(4), default=100, show_default=True)
@click.option("--case", "name_filter", default="", help="Run only the cases that contain this.")
def main(run_count: int, name_filter: str) -> None:
    print_header(
        *("Test", "Verdicts", "Flagged (then decided)", "No effect: flagged at"),
        *("No maximum: flagged", "Ratio at ¼", "At ½", "At 1"),
    )
    for case in CASES:
        if name_filter in case.name:
            print_row([case.name, *measure_case(case, run_count)])


if __name__ == "__main__":
    main()
