"""The speed benchmark still runs. It checks each load's work itself, and exits if any is wrong."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.speed.catalogue import FEATURES

SMALLEST = "--rounds 1 --seconds 0.01 --scale 0.001 --tests 10 --outcomes 20 --requests 20"


def run_benchmark(arguments):
    command = [sys.executable, "-m", "benchmarks.speed", *f"{arguments} {SMALLEST}".split()]
    return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True, timeout=300)


@pytest.mark.skipif(
    not shutil.which("wrk") and os.environ.get("CI") != "true", reason="Install wrk."
)
def test_every_part_runs_at_its_smallest_size():
    with ThreadPoolExecutor() as pool:
        features, loads, sizes = pool.map(
            run_benchmark, ["features --through HTTP", "peers requests", "size soak --copies 1"]
        )
    assert all(f"| {each.name} |" in features for each in FEATURES if "HTTP" in each.interfaces)
    assert all(f"| {target}: m" in loads for target in (8, 2, 0.5, 10))
    assert all(f"| {target}: m" in sizes for target in (1.5, 200))
