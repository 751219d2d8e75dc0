"""Measure error rates, coverage and sample sizes. The exit code is 1 if any cell is flagged."""

import argparse
import sys

from benchmarks.calibration.matrix import select_cells
from benchmarks.calibration.measurement import measure_cells
from benchmarks.calibration.report import format_result


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected an integer of at least 1, got {text!r}")
    return int(text)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="glob within a cell's name")
    parser.add_argument("--runs", type=parse_positive_integer, default=100, help="per cell")
    parser.add_argument("--seed", type=parse_positive_integer, default=1)
    parser.add_argument("--jobs", type=parse_positive_integer, default=1, help="processes")
    parser.add_argument("--rule-version", type=parse_positive_integer, help="default: the latest")
    parser.add_argument("--list", action="store_true", help="print the cells' names and exit")
    options = parser.parse_args(argv)
    if unmatched := [each for each in options.filters if not select_cells([each])]:
        parser.error(f"FILTER {unmatched[0]!r} matches no cell; --list prints their names")
    cells = select_cells(options.filters)
    if options.list:
        print(*(cell.name for cell in cells), sep="\n")
        return 0
    flagged_count, cpu_seconds = 0, 0.0
    for result in measure_cells(
        cells, options.runs, options.seed, options.rule_version, options.jobs
    ):
        print(format_result(result), flush=True)
        flagged_count += bool(result.list_flags())
        cpu_seconds += result.cpu_seconds
    print(f"{flagged_count} of {len(cells)} cells flagged, in {cpu_seconds:.0f} CPU-seconds")
    return 1 if flagged_count else 0


if __name__ == "__main__":
    sys.exit(main())
